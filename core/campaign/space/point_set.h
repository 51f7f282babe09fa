#pragma once

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "core/campaign/space/axis.h"

namespace leadline::campaign {

// A set of points, in which those that differ only by rounding are the same. The axes must outlive
// it.
class PointSet {
 public:
  // With `in_any_context`, points that differ only in their context inputs are the same too.
  explicit PointSet(const Axes& axes, bool in_any_context = false)
      : axes_(&axes), in_any_context_(in_any_context) {}

  // Returns whether the point is new.
  bool Insert(const Point& point) { return keys_.insert(Key(point)).second; }
  [[nodiscard]] bool Contains(const Point& point) const { return keys_.contains(Key(point)); }

 private:
  [[nodiscard]] uint64_t Key(const Point& point) const;

  const Axes* axes_;
  bool in_any_context_;
  absl::flat_hash_set<uint64_t> keys_;
};

}  // namespace leadline::campaign
