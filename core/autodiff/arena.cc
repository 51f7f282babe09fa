#include "core/autodiff/arena.h"

#include <algorithm>

namespace leadline::autodiff {

void* Arena::Take(size_t bytes) {
  constexpr size_t kFewestLines = 1024;
  // The odd line keeps equal arrays from competing for the same cache sets.
  const size_t lines = (bytes + sizeof(Line) - 1) / sizeof(Line) | 1U;
  if (used_ + lines > size_) {
    Grow(std::max({lines, taken_ / 2, kFewestLines}));
  }
  Line* start = blocks_.back().get() + used_;
  used_ += lines;
  taken_ += lines;
  return start;
}

void Arena::Reset() {
  if (blocks_.size() > 1) {
    blocks_.clear();
    Grow(taken_ + taken_ / 8);
  }
  used_ = 0;
  taken_ = 0;
}

void Arena::Grow(size_t lines) {
  blocks_.push_back(std::make_unique_for_overwrite<Line[]>(lines));
  size_ = lines;
  used_ = 0;
}

}  // namespace leadline::autodiff
