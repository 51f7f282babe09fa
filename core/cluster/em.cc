#include "core/cluster/em.h"

#include <cmath>

#include "core/base/status.h"
#include "core/numeric/gram.h"

namespace leadline {
namespace {

// Weighted sums, with a column for each component. Numbers are taken from the component's old
// mean, so that little cancels when the new one is subtracted.
struct Moments {
  Vector weights;
  Matrix offsets;
  Matrix squares;
  Matrix indicators;
  double log_likelihood = 0;

  Moments(const ColumnKinds& kinds, const Mixture& old)
      : weights(Vector::Zero(old.components())),
        offsets(Matrix::Zero(std::ssize(kinds.numeric), old.components())),
        squares(Matrix::Zero(offsets.rows() * (old.full ? offsets.rows() : 1), old.components())),
        indicators(Matrix::Zero(std::ssize(kinds.indicators), old.components())) {}

  void operator+=(const Moments& other) {
    weights += other.weights;
    offsets += other.offsets;
    squares += other.squares;
    indicators += other.indicators;
    log_likelihood += other.log_likelihood;
  }
};

// What one task works with.
struct Workspace {
  PointBlock block;
  Matrix chances;
  Vector log_densities;
  Vector weights;
};

void AddComponent(const ColumnKinds& kinds, const Mixture& old, Index c, Workspace& work,
                  Moments& moments) {
  PointBlock& block = work.block;
  work.weights = work.chances.col(c).cwiseProduct(block.weights);
  moments.weights[c] += work.weights.sum();
  for (Index k = 0; k < block.indicators.cols(); ++k) {
    moments.indicators(k, c) += block.indicators.col(k).dot(work.weights);
  }
  const Index size = block.numeric.cols();
  if (!old.full) {
    for (Index k = 0; k < size; ++k) {
      const auto centred = block.numeric.col(k).array() - old.means(kinds.numeric[k], c);
      moments.offsets(k, c) += (centred * work.weights.array()).sum();
      moments.squares(k, c) += (centred.square() * work.weights.array()).sum();
    }
    return;
  }
  work.weights = work.weights.cwiseSqrt();
  for (Index k = 0; k < size; ++k) {
    block.scratch.col(k) =
        (block.numeric.col(k).array() - old.means(kinds.numeric[k], c)) * work.weights.array();
    moments.offsets(k, c) += block.scratch.col(k).dot(work.weights);
  }
  auto scatter = Matrix::Map(moments.squares.col(c).data(), size, size);
  AddGram(block.scratch, scatter);
}

// The E step. `share` fills in the workspace's chances and log densities for a block of points.
absl::StatusOr<Moments> Gather(const Points& points, const ColumnKinds& kinds, const Mixture& old,
                               bool likelihood_only, const Context& context,
                               absl::FunctionRef<void(Index at, Index n, Workspace&)> share) {
  Moments total(kinds, old);
  const Index per_task = PointsPerTask(points.count(), total.squares.size() + old.means.size());
  std::vector<Moments> parts((points.count() - 1) / per_task + 1, total);
  std::vector<Workspace> workspaces(parts.size());
  RETURN_IF_ERROR(
      ForEachBlock(points.count(), per_task, context, [&](Index task, Index at, Index n) {
        Workspace& work = workspaces[task];
        work.block.Take(points, kinds, at, n);
        share(at, n, work);
        parts[task].log_likelihood += work.log_densities.dot(work.block.weights);
        for (Index c = 0; c < old.components() && !likelihood_only; ++c) {
          AddComponent(kinds, old, c, work, parts[task]);
        }
        if (at + n == std::min((task + 1) * per_task, points.count())) {
          work = {};
        }
      }));
  for (const Moments& part : parts) {
    total += part;
  }
  total.log_likelihood /= points.weights().sum();
  return total;
}

// The M step.
void Maximise(const ColumnKinds& kinds, const Moments& moments, double ridge, Mixture& mixture) {
  // A component that has lost all its points keeps a finite logarithm.
  constexpr double kLeastWeight = 1e-150;
  const Vector weights = moments.weights.cwiseMax(kLeastWeight);
  const Index size = moments.offsets.rows();
  mixture.shares = weights / weights.sum();
  mixture.spreads.resizeLike(moments.squares);
  for (Index c = 0; c < mixture.components(); ++c) {
    const Vector shift = moments.offsets.col(c) / weights[c];
    for (Index k = 0; k < size; ++k) {
      mixture.means(kinds.numeric[k], c) += shift[k];
    }
    for (Index k = 0; k < moments.indicators.rows(); ++k) {
      mixture.means(kinds.indicators[k], c) =
          (moments.indicators(k, c) / weights[c] + ridge) / (1 + ridge * kinds.choices[k]);
    }
    auto spread = mixture.spreads.col(c);
    spread = moments.squares.col(c) / weights[c];
    if (mixture.full) {
      auto covariance = Matrix::Map(spread.data(), size, size);
      covariance -= shift.lazyProduct(shift.transpose());
      covariance.diagonal() = covariance.diagonal().array().max(0) + ridge;
      covariance.triangularView<Eigen::StrictlyUpper>() = covariance.transpose();
    } else {
      spread = (spread - shift.cwiseAbs2()).array().max(0) + ridge;
    }
  }
}

}  // namespace

absl::StatusOr<Mixture> MixtureOf(const Points& points, const ColumnKinds& kinds,
                                  const Clustering& clustering, const EmSettings& settings,
                                  const Context& context) {
  Mixture mixture = {Vector(clustering.centres.cols()), clustering.centres, {}, settings.full};
  const auto by_label = [&](Index at, Index n, Workspace& work) {
    work.log_densities.setZero(work.block.weights.size());
    work.chances.setZero(work.block.weights.size(), mixture.components());
    for (Index i = 0; i < n; ++i) {
      work.chances(i, clustering.labels[at + i]) = 1;
    }
  };
  ASSIGN_OR_RETURN(const Moments moments, Gather(points, kinds, mixture, false, context, by_label));
  Maximise(kinds, moments, settings.ridge, mixture);
  return mixture;
}

absl::StatusOr<MixtureFit> RunEm(const Points& points, const ColumnKinds& kinds, Mixture start,
                                 const EmSettings& settings, const Context& context) {
  MixtureFit fit = {std::move(start), -INFINITY};
  while (true) {
    const bool last = std::ssize(fit.losses) == settings.steps;
    ASSIGN_OR_RETURN(const auto density, MixtureDensity::Of(fit.mixture, kinds, context));
    const auto by_density = [&](Index /*at*/, Index /*n*/, Workspace& work) {
      density.Evaluate(work.block, work.chances, work.log_densities);
    };
    ASSIGN_OR_RETURN(const Moments moments,
                     Gather(points, kinds, fit.mixture, last, context, by_density));
    fit.converged = std::abs(moments.log_likelihood - fit.log_likelihood) < settings.tolerance;
    fit.log_likelihood = moments.log_likelihood;
    if (fit.converged || last) {
      return fit;
    }
    Maximise(kinds, moments, settings.ridge, fit.mixture);
    fit.losses.push_back(-fit.log_likelihood);
    RETURN_IF_ERROR(context.Step(1.0 * fit.losses.size() / settings.steps, -fit.log_likelihood));
  }
}

}  // namespace leadline
