// Distances from points to centres. They are screened in single precision, as |c|² - 2 x·c, which
// is twice as quick; wherever its rounding could matter, they are taken again from differences in
// double precision. So the answers hold at any scale or offset.
#pragma once

#include <cstdint>

#include "core/numeric/points.h"

namespace leadline {

// Centres, as the columns of a matrix that must outlive this.
class Centres {
 public:
  explicit Centres(const Matrix& exact);

 private:
  friend class NearestCentres;

  const Matrix& exact_;
  // A column for each group of centres: their squared norms, then -2 times each coordinate.
  Eigen::MatrixXf groups_;
  double largest_norm_;
};

class NearestCentres {
 public:
  // How many centres are compared with the points at a time.
  static constexpr int kGroup = 4;

  // `points` must outlive it.
  explicit NearestCentres(const Points& points);

  [[nodiscard]] const Points& points() const { return points_; }

  // Each takes `count` points from `begin`, which is a multiple of kPointsPerBlock.
  // The index of each one's nearest centre; of several, the first.
  void Find(const Centres& centres, Index begin, Index count, int32_t* nearest) const;
  // Squared distances to within a thousandth, with a row for each point.
  void Measure(const Centres& centres, Index begin, MatrixView distances) const;

 private:
  // The most by which a screened distance from a point is wrong, or NaN if it may have overflowed.
  [[nodiscard]] double Slack(const Centres& centres, Index point) const;

  const Points& points_;
  // A column for each tile of points, a coordinate at a time.
  Eigen::MatrixXf tiles_;
  Vector norms_;
};

}  // namespace leadline
