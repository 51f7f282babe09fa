#include "core/campaign/surrogate/outliers.h"

#include <algorithm>
#include <cmath>

#include "core/campaign/surrogate/output_warp.h"

namespace leadline::campaign {
namespace {

// As a root mean square over the inputs, on the unit scale.
constexpr double kBeside = 0.1;
// One neighbour's word is enough only if it is practically a replicate.
constexpr double kSamePlace = 0.01;

double Distance(const Inputs& inputs, const Vector& a, const Vector& b) {
  double sum = 0;
  for (Index j = 0; j < a.size(); ++j) {
    const double square = (a[j] - b[j]) * (a[j] - b[j]);
    sum += inputs[j].categorical ? std::min(square, 1.0) : square;
  }
  return std::sqrt(sum / static_cast<double>(a.size()));
}

}  // namespace

std::vector<Index> ContradictedRows(const Inputs& inputs, const Observations& observations) {
  const OutputRange range(observations.values);
  std::vector<Index> rows;
  for (Index i = 0; i < observations.size(); ++i) {
    int doubt = 0;
    for (Index other = 0; range.Wild(observations.values[i]) && other < observations.size();
         ++other) {
      const double distance =
          Distance(inputs, observations.points.row(i), observations.points.row(other));
      doubt += other == i ? 0 : distance < kSamePlace ? 2 : distance < kBeside ? 1 : 0;
    }
    if (doubt >= 2) {
      rows.push_back(i);
    }
  }
  return rows;
}

}  // namespace leadline::campaign
