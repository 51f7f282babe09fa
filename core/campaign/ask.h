#pragma once

#include <optional>

#include "core/campaign/history.h"

namespace leadline::campaign {

// What one Suggest call lays on the points of its batch, beyond the definition. The history must
// outlive it.
class Ask {
 public:
  // Checks the fixed values and the context.
  static absl::StatusOr<Ask> From(const History& history, const v1::SuggestRequest& request);

  // Where the next point may lie: with the fixed values, the batch's shared ones, and within the
  // limits on moves.
  [[nodiscard]] Region Next() const;
  // The same, with no limits on moves.
  [[nodiscard]] const Region& Unmoved() const { return region_; }
  void Took(const Point& point);

  // Whether the region is smaller than the definition's for a reason other than the context.
  [[nodiscard]] bool narrowed() const { return narrowed_; }
  // Whether the fixed values leave nothing to choose.
  [[nodiscard]] bool names_point() const { return names_point_; }
  [[nodiscard]] bool limits_moves() const { return limits_moves_; }
  // A point as it would be if it were run in the present context.
  [[nodiscard]] Point InContext(Point point) const;

 private:
  explicit Ask(const Problem& problem) : region_(problem.Everywhere()) {}

  Region region_;
  std::optional<Point> last_;
  bool narrowed_ = false;
  bool names_point_ = false;
  bool limits_moves_ = false;
};

}  // namespace leadline::campaign
