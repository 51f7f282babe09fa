// What the three learners do alike, before and after growing their trees.
#pragma once

#include <vector>

#include "core/base/status.h"
#include "core/model/learner.h"
#include "core/tree/errors.h"
#include "core/tree/training_set.h"
#include "core/tree/tree_model.h"

namespace leadline::tree {

// A node as it is saved, walked and serialised, with its part of the leaves' classes.
inline constexpr int64_t kStoredNodeBytes = 88;

// A table's size, as is known before it is read.
struct Extent {
  int64_t rows = 0;
  int64_t inputs = 0;
  // The most categories that one split can list.
  int64_t categories = 0;
  // Those of a TrainingSet, and of the errors and the report.
  int64_t bytes = 0;

  static absl::StatusOr<Extent> Of(const TrainingData& data);

  // The most nodes in a tree of that many rows.
  static int64_t Nodes(int64_t rows, int max_depth, int min_leaf_rows);
};

// A state with no trees yet.
state::Trees EmptyState(const TrainingSet& set);

// Gives a classifier the LikeliestDoubt, if any rows were held out.
void SetDoubt(std::span<const Weighted> chances, state::Trees& state, v1::Report& report);

// Adds the set's warnings to the report, and each column's share of the inputs' `gains`.
absl::StatusOr<Fitted> Finish(const TrainingSet& set, const std::vector<double>& gains,
                              state::Trees state, Ensemble ensemble, v1::Report report);

template <typename Options>
class FamilyLearner : public TypedLearner<Options, state::Trees> {
  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Trees& state) const final {
    return ModelBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Trees state, const Context& /*context*/) const final {
    ASSIGN_OR_RETURN(Ensemble ensemble, Ensemble::Of(state));
    return MakeModel(std::move(state), std::move(ensemble));
  }
};

}  // namespace leadline::tree
