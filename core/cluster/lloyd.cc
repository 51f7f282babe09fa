#include "core/cluster/lloyd.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/seeding.h"

namespace leadline {
namespace {

constexpr int32_t kNoCluster = -1;

// Sums over the points of each cluster. Offsets are from its centre, so none is lost to rounding.
struct Tally {
  Matrix offsets;
  Vector weights;
  Eigen::VectorXi counts;
  double inertia = 0;
  Index changes = 0;

  explicit Tally(const Matrix& centres)
      : offsets(Matrix::Zero(centres.rows(), centres.cols())),
        weights(Vector::Zero(centres.cols())),
        counts(Eigen::VectorXi::Zero(centres.cols())) {}

  // A sign of -1 takes the point out.
  void Add(const Points& points, Index i, const Matrix& centres, int32_t cluster, int sign) {
    const double weight = sign * points.weights()[i];
    offsets.col(cluster) += weight * (points[i] - centres.col(cluster));
    inertia += weight * (points[i] - centres.col(cluster)).squaredNorm();
    weights[cluster] += weight;
    counts[cluster] += sign;
  }

  void operator+=(const Tally& other) {
    offsets += other.offsets;
    weights += other.weights;
    counts += other.counts;
    inertia += other.inertia;
    changes += other.changes;
  }
};

// Gives each point to its nearest centre. Unless `afresh`, only those that move touch the tally.
absl::Status Assign(const NearestCentres& search, bool afresh, const Context& context,
                    Clustering& state, Tally& tally) {
  const Points& points = search.points();
  const Centres centres(state.centres);
  const Index per_task = PointsPerTask(points.count(), state.centres.size());
  std::vector<Tally> parts((points.count() - 1) / per_task + 1, Tally(state.centres));
  RETURN_IF_ERROR(
      ForEachBlock(points.count(), per_task, context, [&](Index task, Index at, Index n) {
        std::array<int32_t, kPointsPerBlock> nearest{};
        search.Find(centres, at, n, nearest.data());
        for (Index i = at; i < at + n; ++i) {
          const int32_t now = nearest[i - at];
          const int32_t before = state.labels[i];
          if (now == before && !afresh) {
            continue;
          }
          if (!afresh) {
            parts[task].Add(points, i, state.centres, before, -1);
          }
          parts[task].Add(points, i, state.centres, now, 1);
          parts[task].changes += now == before ? 0 : 1;
          state.labels[i] = now;
        }
      }));
  if (afresh) {
    tally = Tally(state.centres);
  }
  tally.changes = 0;
  for (const Tally& part : parts) {
    tally += part;
  }
  return absl::OkStatus();
}

// Moves each centre to its points' mean, and returns what that takes off the inertia.
double MoveCentres(Clustering& state, Tally& tally) {
  double gain = 0;
  for (Index c = 0; c < state.centres.cols(); ++c) {
    if (tally.counts[c] > 0) {
      const Vector shift = tally.offsets.col(c) / tally.weights[c];
      state.centres.col(c) += shift;
      gain += tally.weights[c] * shift.squaredNorm();
    }
  }
  tally.offsets.setZero();
  tally.inertia = std::max(tally.inertia - gain, 0.0);
  return gain;
}

// Puts each centre that has no points on one of those that lie furthest from theirs.
void ReviveEmptyClusters(const Points& points, const Tally& tally, Clustering& state) {
  Vector squares(points.count());
  for (Index i = 0; i < points.count(); ++i) {
    squares[i] = (points[i] - state.centres.col(state.labels[i])).squaredNorm();
  }
  for (Index c = 0; c < state.centres.cols(); ++c) {
    if (Index furthest = 0; tally.counts[c] == 0 && squares.maxCoeff(&furthest) > 0) {
      state.centres.col(c) = points[furthest];
      squares[furthest] = 0;
    }
  }
}

}  // namespace

absl::StatusOr<Clustering> RunLloyd(const NearestCentres& search, Matrix centres,
                                    const LloydLimits& limits, const Context& context) {
  const Points& points = search.points();
  // Taking a heavy point out of a sum would leave only rounding of the light ones.
  constexpr double kWidestWeights = 1e6;
  const bool uneven = points.weights().maxCoeff() > kWidestWeights * points.weights().minCoeff();
  Clustering state = {std::move(centres), std::vector<int32_t>(points.count(), kNoCluster)};
  Tally tally(state.centres);
  bool afresh = true;
  while (!state.converged && std::ssize(state.losses) < limits.passes) {
    RETURN_IF_ERROR(Assign(search, afresh || uneven, context, state, tally));
    const double gain = MoveCentres(state, tally);
    afresh = tally.counts.minCoeff() == 0;
    if (afresh) {
      ReviveEmptyClusters(points, tally, state);
    }
    state.converged = tally.changes == 0 || (!afresh && gain <= limits.tolerance * tally.inertia);
    state.losses.push_back(tally.inertia);
    RETURN_IF_ERROR(context.Step(1.0 * state.losses.size() / limits.passes, tally.inertia));
  }
  RETURN_IF_ERROR(Assign(search, /*afresh=*/true, context, state, tally));
  state.inertia = tally.inertia;
  return state;
}

absl::StatusOr<std::vector<Clustering>> RunStarts(const NearestCentres& search, int clusters,
                                                  int starts, const LloydLimits& limits,
                                                  const Context& context) {
  const Context quiet = {.seed = context.seed, .cancelled = context.cancelled};
  std::vector<Clustering> clusterings(starts);
  std::vector<absl::Status> statuses(starts);
  const auto run = [&](Index start) -> absl::Status {
    ASSIGN_OR_RETURN(Matrix seeds,
                     SeedPlusPlus(search, clusters, quiet.Stream("seeding", start), quiet));
    ASSIGN_OR_RETURN(clusterings[start], RunLloyd(search, std::move(seeds), limits, quiet));
    return absl::OkStatus();
  };
  for (int first = 0; first < starts; first += kStartsAtOnce) {
    ParallelFor(std::min(kStartsAtOnce, starts - first),
                [&](Index i) { statuses[first + i] = run(first + i); });
  }
  for (const absl::Status& status : statuses) {
    RETURN_IF_ERROR(status);
  }
  std::ranges::stable_sort(clusterings, {}, &Clustering::inertia);
  return clusterings;
}

}  // namespace leadline
