#include "core/physics/review.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace leadline::physics {

double Finding::relative() const {
  if (!residuals.allFinite() || !std::isfinite(size)) {
    return INFINITY;
  }
  return size == 0 ? 0 : Rms(residuals) / size;
}

Index TrainedPoints(const Part& part, const Domain& domain, Index points) {
  if (part.measured != nullptr) {
    return part.measured->points.rows();
  }
  // A few times as dense, along each direction, as the points within.
  constexpr double kDenser = 2;
  const int dimensions = domain.Dimensions(part.statement.place);
  const double share = static_cast<double>(dimensions) / domain.size();
  const double count = (part.statement.place.on_edge ? 4 : 1) * kDenser * std::pow(points, share);
  return std::min(static_cast<Index>(count), dimensions == domain.size() ? points : points / 4);
}

absl::StatusOr<std::vector<Finding>> Review(const Formulation& formulation, const Domain& domain,
                                            const ScaledNetwork& scaled, const Vector& x,
                                            Index points, double least_spread, Random& random,
                                            const Context& context) {
  constexpr Index kPointsForSpread = 512;
  ASSIGN_OR_RETURN(const Matrix inside, domain.Draw({}, kPointsForSpread, random));
  ASSIGN_OR_RETURN(const Matrix fields, formulation.fields.Values(scaled, x, inside, context));
  Vector with_spreads(x.size() + fields.cols());
  with_spreads.head(x.size()) = x;
  for (Index f = 0; f < fields.cols(); ++f) {
    const double spread = Rms((fields.col(f).array() - fields.col(f).mean()).matrix());
    with_spreads[x.size() + f] = std::max(spread, least_spread * formulation.spreads[f]);
  }
  std::vector<Finding> findings;
  for (const Part& part : formulation.parts) {
    Finding& finding = findings.emplace_back();
    if (part.measured != nullptr) {
      finding.points = part.measured->points;
    } else {
      const Index count = kJudgedPerTrained * TrainedPoints(part, domain, points);
      ASSIGN_OR_RETURN(finding.points, domain.Draw(part.statement.place, count, random));
    }
    ASSIGN_OR_RETURN(const Matrix values,
                     part.judged.Values(scaled, with_spreads, finding.points, context));
    finding.residuals = values.col(0);
    finding.size = values.col(1).mean();
  }
  return findings;
}

}  // namespace leadline::physics
