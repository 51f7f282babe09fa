#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "core/kernel_machine/packed_points.h"

namespace leadline::kernel_machine {

// Rows of the kernel matrix of some points, made when they are needed. Once it is full, those that
// have gone unused for longest make way. One thread may use it at a time.
class KernelCache {
 public:
  // It holds at least so many rows, whatever its budget.
  static constexpr Index kMostAtOnce = 128;

  // `points` must outlive it.
  KernelCache(const PackedPoints& points, int64_t bytes);
  // For the `chosen` points of another, whose rows it copies from where it can. All must outlive
  // it.
  KernelCache(const PackedPoints& points, int64_t bytes, const KernelCache& whole,
              std::span<const int32_t> chosen);

  // The most that one of that budget uses.
  static int64_t Bytes(int64_t points, int64_t bytes);

  [[nodiscard]] const PackedPoints& points() const { return points_; }
  [[nodiscard]] int64_t budget() const { return budget_; }
  [[nodiscard]] bool Has(int32_t point) const { return slots_[point] != recent_.end(); }

  // The rows of up to kMostAtOnce different points. They last until the next call.
  std::vector<const float*> Fetch(std::span<const int32_t> chosen);

  // sums += each chosen point's row times its coefficient. There are at most kMostAtOnce.
  void AddRows(std::span<const int32_t> chosen, std::span<const double> coefficients,
               Eigen::Ref<Vector> sums);

 private:
  struct Slot {
    int32_t point;
    float* row;
  };

  float* MakeRoomFor(int32_t point);

  const PackedPoints& points_;
  const int64_t budget_;
  const KernelCache* whole_ = nullptr;
  std::span<const int32_t> in_whole_;
  // A column for each slot. Memory that is never touched is never taken.
  Eigen::MatrixXf rows_;
  // The most recently used comes first.
  std::list<Slot> recent_;
  std::vector<std::list<Slot>::iterator> slots_;
};

}  // namespace leadline::kernel_machine
