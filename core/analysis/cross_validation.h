// k-fold cross-validation of several candidates on the same folds: candidates x folds fits. Each
// goes through FitPlan with its training rows alone, so no scaling or imputation can leak.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/analysis/standings.h"
#include "core/model/fit_plan.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::analysis {

struct CrossValidated {
  v1::Comparison comparison;
  // Fitted to all the rows, if that was asked for.
  std::optional<FitResult> winner;
};

inline bool Refits(const v1::CrossValidateRequest& request) {
  return request.refit() || !request.spec().name().empty();
}

// Like a FitPlan: making one finds the mistakes in a request, and running it does the work.
class CrossValidation {
 public:
  // The spec's data is ignored.
  static absl::StatusOr<CrossValidation> Of(const v1::CrossValidateRequest& request,
                                            std::shared_ptr<const Table> table,
                                            const Context& context);

  // The most bytes that Run will use, beside the table.
  [[nodiscard]] int64_t memory() const { return memory_; }

  // A candidate that fails in a fold is reported, and cannot win. It fails if none can.
  [[nodiscard]] absl::StatusOr<CrossValidated> Run(const Context& context) const;

 private:
  struct Candidate {
    std::string description;
    const Algorithm* algorithm = nullptr;
    std::shared_ptr<google::protobuf::Message> options;
    v1::FitSpec spec;
  };
  struct Fold;

  CrossValidation() = default;

  absl::StatusOr<TrainingData> Admit(const v1::Candidate& given, const v1::FitSpec& spec);
  absl::Status Deal(const TrainingData& roles, int64_t seed, Context context);
  void TakeFold(int index, Fold& fold) const;
  absl::Status Try(const Candidate& candidate, const Fold& fold, const Context& context,
                   Trial& trial) const;
  [[nodiscard]] absl::StatusOr<std::vector<Entrant>> TryAll(const Context& context) const;

  std::shared_ptr<const Table> table_;
  std::vector<Candidate> candidates_;
  v1::SplitBy by_;
  int folds_ = 0;
  std::string metric_;
  bool refit_ = false;
  Task task_ = Task::kNoTarget;
  // The rows that have a target and a weight, and the fold of each.
  std::vector<int64_t> rows_;
  std::vector<int32_t> parts_;
  Warnings warnings_;
  // How many fits go on at once.
  int lanes_ = 1;
  int64_t memory_ = 0;
};

}  // namespace leadline::analysis
