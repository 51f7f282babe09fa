#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/kernel/kernel.h"

namespace leadline::kernel_machine {

// Points laid out so that a kernel's values among them come quickly, in single precision. A plain
// kernel is worked out in registers, from differences, so nothing is lost to cancellation. Any
// other goes through Kernel::Evaluate.
class PackedPoints {
 public:
  // Values are made for so many points at a time.
  static constexpr Index kPanel = 16;

  // A row for each point.
  PackedPoints(const Kernel& kernel, const Vector& values, const ConstMatrixView& points);
  // Other points, to compare with those of `like`.
  PackedPoints(const PackedPoints& like, const ConstMatrixView& points);
  [[nodiscard]] PackedPoints Subset(std::span<const int32_t> chosen) const;

  [[nodiscard]] Index count() const { return count_; }
  // The count, in whole panels.
  [[nodiscard]] Index padded() const { return (count_ + kPanel - 1) / kPanel * kPanel; }
  // How many points stay in the cache while many are compared with them. It is whole panels.
  [[nodiscard]] Index run() const;

  // out[r][j] = k(others[chosen[r]], this[j]), for `size` points j from `begin`, on this thread.
  // Both numbers are whole panels. A value does not depend on those made with it.
  void Compare(const PackedPoints& others, std::span<const int32_t> chosen, Index begin, Index size,
               std::span<float* const> out) const;

  // The largest k(x, x). It may not be finite.
  [[nodiscard]] double LargestValue() const;

 private:
  struct Formula;

  PackedPoints() = default;
  void Pack(const ConstMatrixView& points);
  void FillPanels();
  void Finish(float other_reciprocal, Index begin, Index size, float* measures) const;

  std::shared_ptr<const Formula> formula_;
  Index count_ = 0;
  // For a plain kernel: a column for each point, a column for each panel with its points side by
  // side, and for a cosine the reciprocal of each point's length.
  Eigen::MatrixXf by_point_;
  Eigen::MatrixXf by_panel_;
  Eigen::ArrayXf reciprocals_;
  // For any other.
  Matrix points_;
};

}  // namespace leadline::kernel_machine
