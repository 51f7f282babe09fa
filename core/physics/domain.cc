#include "core/physics/domain.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/numeric/sobol.h"
#include "core/physics/program.h"

namespace leadline::physics {
namespace {

// As shares of the box.
constexpr double kSlack = 1e-6;
constexpr double kChord = 0.15;

template <typename Test>
std::vector<Index> RowsWhere(Index rows, Test test) {
  std::vector<Index> found;
  for (Index row = 0; row < rows; ++row) {
    if (test(row)) {
      found.push_back(row);
    }
  }
  return found;
}

Matrix Inside(const Matrix& points, const std::optional<Expr>& level) {
  if (!level) {
    return points;
  }
  const Vector levels = Evaluate(*level, points);
  return points(RowsWhere(points.rows(), [&](Index row) { return levels[row] <= 0; }), Eigen::all);
}

bool InBox(const Domain& domain, const Matrix& points, Index row) {
  const auto point = points.row(row).head(domain.size()).transpose().array();
  const auto slack = kSlack * (domain.high - domain.low).array();
  return (point >= domain.low.array() - slack && point <= domain.high.array() + slack).all();
}

// From the unit cube to the box, or to its slice at a site.
Matrix Stretched(const Domain& domain, const Site& site, Matrix unit) {
  for (int v = 0; v < domain.size(); ++v) {
    if (site[v] == kFree) {
      unit.col(v) = domain.low[v] + (domain.high[v] - domain.low[v]) * unit.col(v).array();
    } else {
      unit.col(v).setConstant(site[v]);
    }
  }
  return unit;
}

// Where short chords, laid at random about those points, cross the edge. By Crofton's formula the
// crossings are spread evenly over it.
Matrix Crossings(const Domain& domain, const Site& site, const Matrix& unit, Random& random) {
  const Matrix middles = (1 + kChord) * unit.array() - kChord / 2;
  Matrix halves = Matrix::NullaryExpr(unit.rows(), unit.cols(), [&] { return random.Normal(); });
  halves = kChord / 2 * halves.rowwise().normalized().eval();
  Matrix inner = Stretched(domain, site, middles - halves);
  Matrix outer = Stretched(domain, site, middles + halves);
  const Vector at_inner = Evaluate(*domain.level, inner);
  const Vector at_outer = Evaluate(*domain.level, outer);
  const std::vector<Index> crossing =
      RowsWhere(unit.rows(), [&](Index row) { return at_inner[row] <= 0 && at_outer[row] > 0; });
  inner = inner(crossing, Eigen::all).eval();
  outer = outer(crossing, Eigen::all).eval();
  for (int halving = 0; halving < std::numeric_limits<double>::digits; ++halving) {
    const Matrix middle = (inner + outer) / 2;
    const Vector levels = Evaluate(*domain.level, middle);
    for (Index row = 0; row < middle.rows(); ++row) {
      (levels[row] <= 0 ? inner : outer).row(row) = middle.row(row);
    }
  }
  return inner(RowsWhere(inner.rows(), [&](Index row) { return InBox(domain, inner, row); }),
               Eigen::all);
}

}  // namespace

std::vector<double> Domain::Widths() const {
  const Vector widths = high - low;
  return {widths.begin(), widths.end()};
}

int Domain::Find(const std::string& name) const {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

absl::Status Domain::Check() const {
  if (names.empty() || size() > kMostVariables) {
    return InvalidArgument("it has %d variables; give 1 to %d, each with its low and high end",
                           size(), kMostVariables);
  }
  for (int v = 0; v < size(); ++v) {
    if (names[v].empty() || Find(names[v]) != v) {
      return InvalidArgument("item %d: give each variable a name of its own", v + 1);
    }
    // The fourth power of a width, and of its reciprocal, must be far from overflow.
    constexpr double kWidest = 1e50;
    const double width = high[v] - low[v];
    if (const bool usable = width >= 1 / kWidest && width <= kWidest; !usable) {
      return InvalidArgument("%s runs from %s to %s; put the high end %g to %g above the low one",
                             Quoted(names[v]), NumberText(low[v]), NumberText(high[v]), 1 / kWidest,
                             kWidest);
    }
  }
  return absl::OkStatus();
}

int Domain::Dimensions(const Place& place) const {
  const auto free = std::count(place.site.begin(), place.site.begin() + size(), kFree);
  return std::max(static_cast<int>(free) - (place.on_edge ? 1 : 0), 0);
}

absl::StatusOr<Matrix> Domain::Draw(const Place& place, Index count, Random& random) const {
  // Enough to find the two ends of a cut interval, or a few more.
  constexpr Index kForIsolatedPoints = 16;
  constexpr Index kLeastBatch = 1024;
  constexpr int kMostBatches = 100;
  if (Dimensions(place) == 0) {
    count = place.on_edge ? kForIsolatedPoints : 1;
  }
  const Index batch = level || place.where ? std::max(count, kLeastBatch) : count;
  const Random scramble(random.Bits());
  Matrix points(count, size());
  Index found = 0;
  for (int i = 0; i < kMostBatches && found < count; ++i) {
    const Matrix unit = ScrambledSobol(i * batch, batch, size(), scramble);
    const Matrix more = Inside(place.on_edge ? Crossings(*this, place.site, unit, random)
                                             : Inside(Stretched(*this, place.site, unit), level),
                               place.where);
    const Index taken = std::min(more.rows(), count - found);
    points.middleRows(found, taken) = more.topRows(taken);
    found += taken;
  }
  if (found == 0) {
    return InvalidArgument(
        "it holds at no point of the domain; check the inequalities, and the domain's ends");
  }
  return Matrix(points.topRows(found));
}

std::vector<Index> Domain::RowsInside(const Matrix& points) const {
  // A point on the edge may be rounded to outside it, but then a point beside it is within.
  Vector least = level ? Evaluate(*level, points) : Vector::Zero(points.rows());
  for (int v = 0; level && v < size(); ++v) {
    for (const double side : {-kSlack, kSlack}) {
      Matrix beside = points;
      beside.col(v).array() += side * (high[v] - low[v]);
      least = least.cwiseMin(Evaluate(*level, beside));
    }
  }
  return RowsWhere(points.rows(),
                   [&](Index row) { return least[row] <= 0 && InBox(*this, points, row); });
}

}  // namespace leadline::physics
