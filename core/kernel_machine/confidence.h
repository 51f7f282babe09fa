// A margin is no probability. Machines fitted without some rows show what their margins are worth
// on those rows, and the machine fitted to all the rows is taken to be like them (Platt, 1999).
#pragma once

#include <cstdint>
#include <vector>

#include "core/base/context.h"
#include "core/kernel_machine/state.pb.h"
#include "core/model/learner.h"
#include "core/numeric/matrix.h"

namespace leadline::kernel_machine {

// Rows dealt into five folds, each with its share of every class. A large table has enough rows to
// hold out in the first one or two, and the rest are not used.
struct Folds {
  static constexpr int kMost = 5;

  // How many are used.
  int count = 0;
  // The fold that holds out each row, or -1.
  std::vector<int8_t> of_row;

  static Folds Of(const TrainingData& data, Random random);
};

// Fits `slope` and `offsets` to held-out margins, which have a row for each label. `unit` is the
// size of a confident margin. The slope is positive and few rows leave the offsets near 0, so on a
// small table the likeliest class is still the machine's own choice.
absl::Status FitProbabilities(const Matrix& margins, const std::vector<int32_t>& labels,
                              const Vector& weights, double unit, const Context& context,
                              state::KernelMachine& state);

// A row of probabilities for each row of margins.
Matrix Probabilities(Matrix margins, const state::KernelMachine& state);

}  // namespace leadline::kernel_machine
