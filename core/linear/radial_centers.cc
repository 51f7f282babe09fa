#include "core/linear/radial_centers.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/numeric/seeding.h"

namespace leadline {
namespace {

constexpr Index kMostCandidates = 4000;
// Narrower bumps leave ripples between them, and much wider ones are nearly collinear.
constexpr double kWidthInSpacings = 1.5;

// Evenly spaced rows of the design.
absl::StatusOr<Matrix> Candidates(const Design& design, const Table& table) {
  std::vector<int64_t> chosen(std::min<Index>(table.rows(), kMostCandidates));
  for (Index i = 0; i < chosen.size(); ++i) {
    chosen[i] = i * table.rows() / static_cast<Index>(chosen.size());
  }
  const Table some = table.Take(chosen);
  std::vector<std::string> unused;
  ASSIGN_OR_RETURN(const MatchedInputs matched, design.Match(some, unused));
  return design.Whole(matched);
}

double MeanSpacing(const Matrix& centers) {
  double total = 0;
  Vector distances(centers.rows());
  for (Index k = 0; k < centers.rows(); ++k) {
    SquaredDistances(centers, centers.row(k), distances);
    distances[k] = HUGE_VAL;
    total += std::sqrt(distances.minCoeff());
  }
  return total / centers.rows();
}

}  // namespace

void SquaredDistances(const ConstMatrixView& rows,
                      const Eigen::Ref<const Eigen::RowVectorXd, 0, Eigen::InnerStride<>>& point,
                      Eigen::Ref<Vector> out) {
  out.setZero();
  for (Index j = 0; j < rows.cols(); ++j) {
    out.array() += (rows.col(j).array() - point[j]).square();
  }
}

absl::StatusOr<RadialCenters> ChooseCenters(const Design& design, const Table& table, int count,
                                            const Context& context) {
  ASSIGN_OR_RETURN(const Matrix candidates, Candidates(design, table));
  const Points points(candidates);
  ASSIGN_OR_RETURN(const Matrix chosen, SeedPlusPlus(NearestCentres(points), count,
                                                     context.Stream("radial centres"), context));
  RadialCenters centers{chosen.transpose()};
  if (chosen.cols() > 1) {
    centers.width = kWidthInSpacings * MeanSpacing(centers.rows);
  }
  return centers;
}

}  // namespace leadline
