#pragma once

#include "core/base/context.h"
#include "core/data/design.h"

namespace leadline {

struct RadialCenters {
  // Rows of the design, all different.
  Matrix rows;
  // A width at which neighbouring bumps overlap smoothly.
  double width = 1;
};

// Up to `count` of the table's rows, spread out by k-means++.
absl::StatusOr<RadialCenters> ChooseCenters(const Design& design, const Table& table, int count,
                                            const Context& context);

// From each of `rows` to `point`.
void SquaredDistances(const ConstMatrixView& rows,
                      const Eigen::Ref<const Eigen::RowVectorXd, 0, Eigen::InnerStride<>>& point,
                      Eigen::Ref<Vector> out);

}  // namespace leadline
