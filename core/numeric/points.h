#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Weighted points, each stored in one piece. They never change.
class Points {
 public:
  // Fills `block` with a row for each point from `begin` on.
  using Fill = absl::FunctionRef<void(Index begin, MatrixView block)>;

  // With no `weights`, each has weight 1.
  Points(Index width, Index count, Fill fill, const Vector& weights = {});
  explicit Points(const Matrix& rows);
  // A copy of some of another's points, with new weights.
  Points(const Points& all, std::span<const Index> chosen, Vector weights);

  [[nodiscard]] Index count() const { return values_.cols(); }
  [[nodiscard]] Index width() const { return values_.rows(); }
  [[nodiscard]] auto operator[](Index i) const { return values_.col(i); }
  [[nodiscard]] const Vector& weights() const { return weights_; }
  [[nodiscard]] const Vector& squared_norms() const { return squared_norms_; }

  // About `size` points whose weighted sums of squares estimate those of all. Far points are
  // likelier to be kept, so small remote clusters survive (Bachem, Lucic and Krause, 2018).
  [[nodiscard]] Points Coreset(Index size, Random random) const;

 private:
  Points(Index width, Index count);

  Matrix values_;
  Vector weights_;
  Vector squared_norms_;
};

// Cuts points into runs for parallel work that keeps `tally_size` sums for each run. Every run but
// the last is a multiple of this many points.
inline constexpr Index kPointsPerBlock = 192;
Index PointsPerTask(Index count, Index tally_size);

// Calls body(task, begin, count) in parallel on blocks of points, until cancelled. The blocks of
// one task, which has `per_task` points, come in order.
absl::Status ForEachBlock(Index count, Index per_task, const Context& context,
                          absl::FunctionRef<void(Index task, Index begin, Index count)> body);

}  // namespace leadline
