#include "core/kernel_machine/kernel_cache.h"

#include <algorithm>
#include <array>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"

namespace leadline::kernel_machine {
namespace {

int64_t Capacity(int64_t points, int64_t bytes) {
  const int64_t row_bytes = sizeof(float) * (points + PackedPoints::kPanel);
  return std::min(points, std::max<int64_t>(bytes / row_bytes, KernelCache::kMostAtOnce));
}

}  // namespace

KernelCache::KernelCache(const PackedPoints& points, int64_t bytes)
    : points_(points),
      budget_(bytes),
      rows_(points.padded(), Capacity(points.count(), bytes)),
      slots_(points.count(), recent_.end()) {
  AdviseHugePages(rows_.data(), rows_.size() * sizeof(float));
}

KernelCache::KernelCache(const PackedPoints& points, int64_t bytes, const KernelCache& whole,
                         std::span<const int32_t> chosen)
    : KernelCache(points, bytes) {
  whole_ = &whole;
  in_whole_ = chosen;
}

int64_t KernelCache::Bytes(int64_t points, int64_t bytes) {
  constexpr int64_t kBookkeeping = 64;
  return Capacity(points, bytes) * (points + PackedPoints::kPanel) * sizeof(float) +
         kBookkeeping * points;
}

float* KernelCache::MakeRoomFor(int32_t point) {
  if (recent_.size() < rows_.cols()) {
    recent_.push_front({point, rows_.col(recent_.size()).data()});
  } else {
    slots_[recent_.back().point] = recent_.end();
    recent_.splice(recent_.begin(), recent_, std::prev(recent_.end()));
    recent_.front().point = point;
  }
  slots_[point] = recent_.begin();
  return recent_.front().row;
}

std::vector<const float*> KernelCache::Fetch(std::span<const int32_t> chosen) {
  for (const int32_t point : chosen) {
    if (Has(point)) {
      recent_.splice(recent_.begin(), recent_, slots_[point]);
    }
  }
  std::vector<const float*> rows;
  rows.reserve(chosen.size());
  std::vector<int32_t> missing;
  std::vector<float*> places;
  std::vector<std::pair<const float*, float*>> copies;
  for (const int32_t point : chosen) {
    if (!Has(point) && whole_ != nullptr && whole_->Has(in_whole_[point])) {
      copies.emplace_back(whole_->slots_[in_whole_[point]]->row, MakeRoomFor(point));
    } else if (!Has(point)) {
      missing.push_back(point);
      places.push_back(MakeRoomFor(point));
    }
    rows.push_back(slots_[point]->row);
  }
  if (!copies.empty()) {
    ParallelFor(copies.size(), [&](Index i) {
      std::ranges::transform(in_whole_, copies[i].second,
                             [from = copies[i].first](int32_t at) { return from[at]; });
    });
  }
  if (!missing.empty()) {
    ParallelBlocks(points_.padded(), points_.run(), [&](Index begin, Index size) {
      points_.Compare(points_, missing, begin, size, places);
    });
  }
  return rows;
}

void KernelCache::AddRows(std::span<const int32_t> chosen, std::span<const double> coefficients,
                          Eigen::Ref<Vector> sums) {
  // The sums of a run stay in the first-level cache.
  constexpr Index kRun = 2048;
  constexpr Index kLeastSharedWork = 1 << 16;
  const std::vector<const float*> rows = Fetch(chosen);
  const auto add = [&](Index begin, Index size) {
    double* __restrict out = sums.data();
    size_t r = 0;
    for (; r + 4 <= rows.size(); r += 4) {
      const std::array four = {rows[r], rows[r + 1], rows[r + 2], rows[r + 3]};
      const std::array by = {coefficients[r], coefficients[r + 1], coefficients[r + 2],
                             coefficients[r + 3]};
      for (Index i = begin; i < begin + size; ++i) {
        out[i] += by[0] * four[0][i] + by[1] * four[1][i] + by[2] * four[2][i] + by[3] * four[3][i];
      }
    }
    for (; r < rows.size(); ++r) {
      const double by = coefficients[r];
      for (Index i = begin; i < begin + size; ++i) {
        out[i] += by * rows[r][i];
      }
    }
  };
  ParallelBlocks(sums.size(), sums.size() * rows.size() < kLeastSharedWork ? sums.size() : kRun,
                 add);
}

}  // namespace leadline::kernel_machine
