// The loss's derivatives, summed for each bin of each input, and the best split that they allow.
// Sums are in fixed point. They are then exact in any order, and so is a child's histogram when it
// is taken as its parent's less its sibling's.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/tree/bins.h"

namespace leadline::tree {

// Slopes, and then curvatures with the count of rows in their low bits. One instruction adds both.
using Sums = int64_t __attribute__((vector_size(16)));

// The spare entries keep different inputs' first bins out of the same cache sets.
using Histogram = std::array<Sums, kMostGroups + 4>;

// The units of one tree's Sums.
class FixedPoint {
 public:
  FixedPoint() = default;
  // Given the sums of the slopes' sizes and of the curvatures.
  FixedPoint(double slopes, double curvatures, int64_t rows, double l2);

  [[nodiscard]] Sums OfRow(double slope, double curvature) const {
    return Sums{static_cast<int64_t>(slope * per_slope_),
                static_cast<int64_t>(curvature * per_curvature_) | count_mask_} -
           Sums{0, count_mask_ - 1};
  }
  [[nodiscard]] int64_t Count(Sums sums) const { return sums[1] & count_mask_; }
  // The count is too small a part of it to matter, and keeps it above 0.
  [[nodiscard]] double Curvature(Sums sums) const { return sums[1] + l2_; }
  // Newton's step, and what a gain of 1 in these units is.
  [[nodiscard]] double Step(Sums sums) const {
    return -sums[0] / per_slope_ / (Curvature(sums) / per_curvature_);
  }
  [[nodiscard]] double gain_unit() const { return per_curvature_ / per_slope_ / per_slope_; }

 private:
  double per_slope_ = 1;
  double per_curvature_ = 1;
  double l2_ = 0;
  int64_t count_mask_ = 1;
};

// Replaces the histograms of a block's inputs. `sums` is in the order of `rows`.
void FillHistograms(const Bins& bins, const Bins::Block& block, std::span<const int32_t> rows,
                    const Sums* sums, Histogram* histograms);

struct BinSplit {
  int32_t input = -1;
  // In fixed-point units.
  double gain = 0;
  Sums left{};
  // For a number.
  int highest_left = 0;
  bool gaps_right = false;
  // For a category.
  GroupSet right{};

  [[nodiscard]] bool found() const { return input >= 0; }
};

// A node that is to be split.
struct BinSearch {
  const Bins* bins;
  const FixedPoint* units;
  Sums total;
  int64_t min_leaf_rows;

  // Replaces `best` if this input has a split that gains more.
  void Improve(int input, const Histogram& histogram, BinSplit& best) const;
};

}  // namespace leadline::tree
