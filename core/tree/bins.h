// The inputs as one byte each, for boosting.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/tree/training_set.h"

namespace leadline::tree {

// A category's bin is its group. A number's is 0 for a gap, and otherwise 1 more than the count of
// thresholds below it.
struct Bins {
  static constexpr int kGap = 0;
  // The histograms of this many inputs fit the nearest cache.
  static constexpr int kMostInBlock = 8;
  using Codes = std::array<uint8_t, kMostInBlock>;

  // Consecutive inputs, whose bins for a row lie side by side.
  struct Block {
    int first;
    int inputs;
    std::vector<Codes> rows{};
  };

  const TrainingSet* set = nullptr;
  std::vector<Block> blocks{};
  // For each input.
  std::vector<int32_t> block_of{};
  std::vector<int32_t> sizes{};
  std::vector<std::vector<double>> thresholds{};

  // Cuts each numeric input into at most `most` intervals with about equally many rows.
  static absl::StatusOr<Bins> Of(const TrainingSet& set, int most, const Context& context);
  static int64_t Blocks(int64_t inputs);
};

}  // namespace leadline::tree
