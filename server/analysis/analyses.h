#pragma once

#include "leadline/v1/analysis.pb.h"
#include "server/jobs/jobs.h"

namespace leadline::v1 {
class GramRequest;
class GramResponse;
}  // namespace leadline::v1

namespace leadline::server {

// AnalysisService without gRPC, but for CrossValidate, which is a job. A study reserves its memory
// and then runs as long work, a few at a time, for as long as its caller waits.
class Analyses {
 public:
  Analyses(Store& store, Datasets& datasets, Registry& registry, Jobs& jobs, Machine& machine,
           Clock clock)
      : store_(store),
        datasets_(datasets),
        registry_(registry),
        jobs_(jobs),
        machine_(machine),
        clock_(std::move(clock)) {}

  absl::StatusOr<v1::SplitResponse> Split(const v1::SplitRequest& request,
                                          const Cancelled& cancelled);
  absl::StatusOr<v1::Comparison> GetComparison(const v1::GetComparisonRequest& request);
  absl::StatusOr<v1::EvaluateResponse> Evaluate(const v1::EvaluateRequest& request,
                                                const Cancelled& cancelled);
  absl::StatusOr<v1::ImportanceResponse> PermutationImportance(const v1::ImportanceRequest& request,
                                                               const Cancelled& cancelled);
  absl::StatusOr<v1::SensitivityResponse> Sensitivity(const v1::SensitivityRequest& request,
                                                      const Cancelled& cancelled);
  absl::StatusOr<v1::ShapleyResponse> Shapley(const v1::ShapleyRequest& request,
                                              const Cancelled& cancelled);
  absl::StatusOr<v1::CalibrateResponse> Calibrate(const v1::CalibrateRequest& request,
                                                  const Cancelled& cancelled);
  // KernelMachineService's, which is run in the same way.
  absl::StatusOr<v1::GramResponse> Gram(const v1::GramRequest& request, const Cancelled& cancelled);

 private:
  struct Opened;

  template <typename Request>
  absl::StatusOr<Opened> Open(const Request& request, const Cancelled& cancelled);
  template <typename Response, typename Request>
  absl::StatusOr<Response> Study(const Request& request, int64_t seed, const Cancelled& cancelled);
  absl::Status RunInTurn(const Cancelled& cancelled, Machine::Work work);

  Store& store_;
  Datasets& datasets_;
  Registry& registry_;
  Jobs& jobs_;
  Machine& machine_;
  const Clock clock_;
  Gate running_{4};
};

}  // namespace leadline::server
