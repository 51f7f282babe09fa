// The training data as all three learners see it.
#pragma once

#include <bitset>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/context.h"
#include "core/data/inputs.h"
#include "core/model/learner.h"

namespace leadline::tree {

inline constexpr int kMostGroups = 256;
using GroupSet = std::bitset<kMostGroups>;

// The categories of an input, a gap among them, as the groups that a split can tell apart. Where
// there are many, the rare ones are pooled: a tree could otherwise learn a column of names by
// heart.
struct Groups {
  static constexpr int kPool = 0;

  // For each category.
  std::vector<uint8_t> of_category;
  // For each group; the pool's means nothing.
  std::vector<int32_t> category;

  static Groups Of(const InputValues& values, Index rows);

  // Given one side of a split and the groups in its node, the side that is to go right. Unknown
  // categories go left: so the pool does if it is there, and otherwise the heavier side.
  static GroupSet RightSide(const GroupSet& side, const GroupSet& present, bool side_is_heavier);
  [[nodiscard]] std::vector<int32_t> Categories(const GroupSet& groups) const;
};

struct TrainingSet {
  // Behind a pointer, because `matched` points into them.
  std::unique_ptr<InputSchemas> schemas;
  MatchedInputs matched;
  // For each input; empty for a number.
  std::vector<Groups> groups{};
  v1::ColumnSchema target{};
  int classes = 0;
  // A class's index, or a number in `unit`s. That is a power of two near their deviation.
  std::vector<double> targets{};
  double unit = 1;
  // Their mean is 1.
  std::vector<double> weights{};
  bool weighted = false;
  std::vector<std::string> warnings{};

  static absl::StatusOr<TrainingSet> Of(const TrainingData& data);

  [[nodiscard]] int rows() const { return matched.rows(); }
  [[nodiscard]] int inputs() const { return matched.inputs().size(); }
  [[nodiscard]] const InputValues& input(int index) const { return matched.inputs()[index]; }

  // How many inputs make up that share of them; at least one.
  [[nodiscard]] int InputsIn(double share) const;
  // The squared error of predicting that for the row, or 1 for a wrong class; times its weight.
  [[nodiscard]] double Error(int row, double predicted) const;
  // What a report makes of a mean of those errors.
  [[nodiscard]] std::string score_name() const { return classes > 0 ? "accuracy" : "rmse"; }
  [[nodiscard]] double Score(double error) const {
    return classes > 0 ? 1 - error : unit * std::sqrt(error);
  }
  // Each row's fold, at random, with every class spread evenly.
  [[nodiscard]] std::vector<int32_t> DealFolds(int folds, Random random) const;
};

// For each input, the index of the column that it is, or is one value of.
std::vector<int32_t> ColumnsOfInputs(const InputSchemas& schemas);

}  // namespace leadline::tree
