// Where equations and conditions hold, and how points are drawn there.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/numeric/matrix.h"
#include "core/physics/algebra.h"

namespace leadline::physics {

// A part of the domain: by default, all of it.
struct Place {
  Site site = kAnywhere;
  // It lies on the edge of the region.
  bool on_edge = false;
  // It holds only the points at which this is not positive.
  std::optional<Expr> where{};
};

struct Domain {
  std::vector<std::string> names;
  Vector low;
  Vector high;
  // Positive where the box is cut away.
  std::optional<Expr> level;

  [[nodiscard]] int size() const { return static_cast<int>(names.size()); }
  [[nodiscard]] std::vector<double> Widths() const;
  // -1 if there is no such variable.
  [[nodiscard]] int Find(const std::string& name) const;
  // Fails unless there are 1 to 4 variables, with different names and with room between their ends.
  [[nodiscard]] absl::Status Check() const;

  // How many directions a place extends in.
  [[nodiscard]] int Dimensions(const Place& place) const;
  // Evenly spread points, one to a row. A place that is a few points, or is very small, gives fewer
  // than `count`. Fails if there are none.
  [[nodiscard]] absl::StatusOr<Matrix> Draw(const Place& place, Index count, Random& random) const;
  // The rows that lie within it, to a millionth of its size.
  [[nodiscard]] std::vector<Index> RowsInside(const Matrix& points) const;
};

}  // namespace leadline::physics
