#include "core/cluster/silhouette.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline {
namespace {

constexpr Index kMostPoints = 2000;

// Of point i, given every point's label and weight, and its distance from i.
double Silhouette(Index i, const std::vector<int32_t>& labels, Index clusters,
                  const Vector& weights, const Vector& distances) {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(clusters);
  Eigen::ArrayXd totals = Eigen::ArrayXd::Zero(clusters);
  for (Index j = 0; j < distances.size(); ++j) {
    if (j != i) {
      sums[labels[j]] += weights[j] * distances[j];
      totals[labels[j]] += weights[j];
    }
  }
  Eigen::ArrayXd means = (totals > 0).select(sums / totals, INFINITY);
  const double own = std::exchange(means[labels[i]], INFINITY);
  const double other = means.minCoeff();
  const double score = (other - own) / std::max(own, other);
  // A point that is alone in its cluster scores 0.
  return std::isfinite(score) ? score : 0;
}

}  // namespace

absl::StatusOr<std::vector<double>> Silhouettes(const Points& points,
                                                const std::vector<Clustering>& clusterings,
                                                const Context& context) {
  std::vector<Index> all(points.count());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Index> chosen(std::min(points.count(), kMostPoints));
  std::ranges::sample(all, chosen.begin(), std::ssize(chosen),
                      context.Stream("silhouette").engine());
  const Points sample(points, chosen, points.weights()(chosen));
  std::vector<std::vector<int32_t>> labels(clusterings.size());
  for (size_t c = 0; c < clusterings.size(); ++c) {
    for (const Index i : chosen) {
      labels[c].push_back(clusterings[c].labels[i]);
    }
  }
  Matrix scores(clusterings.size(), sample.count());
  ParallelFor(sample.count(), [&](Index i) {
    if (!context.Check().ok()) {
      return;
    }
    Vector distances(sample.count());
    for (Index j = 0; j < sample.count(); ++j) {
      distances[j] = (sample[j] - sample[i]).squaredNorm();
    }
    distances = distances.cwiseSqrt();
    for (Index c = 0; c < scores.rows(); ++c) {
      scores(c, i) =
          Silhouette(i, labels[c], clusterings[c].centres.cols(), sample.weights(), distances);
    }
  });
  RETURN_IF_ERROR(context.Check());
  std::vector<double> means(clusterings.size(), NAN);
  for (Index c = 0; c < scores.rows(); ++c) {
    if (clusterings[c].centres.cols() > 1) {
      means[c] = scores.row(c).dot(sample.weights()) / sample.weights().sum();
    }
  }
  return means;
}

}  // namespace leadline
