#include "core/gp/inducing_fit.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/stage.h"
#include "core/base/status.h"
#include "core/gp/partition.h"
#include "core/numeric/blas.h"

namespace leadline {
namespace {

// A variance below this share of the prior's is lost in rounding.
constexpr double kRounding = 1e-10;

Index Candidates(Index rows, Index most) { return std::min(rows, most + 3000); }

// A pass deals the blocks into so many runs, each with sums of its own.
Index Runs(Index points) { return std::clamp<Index>((16 << 20) / (points * points), 2, 16); }

// Each is the row, among some at random, that those before it say least about: a pivoted Cholesky
// factorisation (Burt, Rasmussen and van der Wilk, 2020). It stops once they explain all but a
// little of the noise, so their covariance matrix is never singular.
absl::StatusOr<std::vector<Index>> ChooseInducingRows(const Kernel& kernel, const Vector& values,
                                                      const Observations& data, Index most,
                                                      const Context& context) {
  constexpr double kShareOfNoise = 1e-4;
  constexpr Index kRowsPerTask = 512;
  std::vector<Index> rows(data.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::shuffle(rows.begin(), rows.end(), context.Stream("inducing").engine());
  rows.resize(Candidates(data.size(), most));
  const Matrix x = data.Rows(rows).x;
  Vector left = kernel.Diagonal(values, x);
  const double least =
      std::max(kRounding * left.maxCoeff(), kShareOfNoise * values[values.size() - 1]);
  Matrix features(x.rows(), std::min(most, x.rows()));
  std::vector<Index> chosen;
  for (Index j = 0, pivot = 0; j < features.cols(); ++j) {
    RETURN_IF_ERROR(context.Check());
    const double variance = left.maxCoeff(&pivot);
    const bool useful = variance > least;
    if (useful || j == 0) {
      chosen.push_back(rows[pivot]);
    }
    if (!useful) {
      break;
    }
    const Vector earlier = features.row(pivot).head(j);
    ParallelBlocks(x.rows(), kRowsPerTask, [&](Index first, Index count) {
      auto feature = features.block(first, j, count, 1);
      kernel.Evaluate(values, x.middleRows(first, count), x.middleRows(pivot, 1), feature);
      feature -= features.block(first, 0, count, j) * earlier;
      feature /= std::sqrt(variance);
    });
    left -= features.col(j).cwiseAbs2();
    left[pivot] = 0;
  }
  return chosen;
}

// Gives `visit` each block, whitened, with its whitened readings. A run's blocks come in order.
absl::Status ForEachWhitened(
    const InducingBasis& basis, const Context& context,
    absl::FunctionRef<void(Index run, Index block, const InducingBasis::Whitened&, const Vector&)>
        visit) {
  const Index blocks = std::ssize(basis.blocks());
  std::vector<absl::Status> ends(Runs(basis.points().rows()));
  std::atomic<Index> done = 0;
  const auto run_through = [&](Index run) -> absl::Status {
    for (Index block = run; block < blocks; block += std::ssize(ends)) {
      RETURN_IF_ERROR(context.Step(1.0 * done++ / blocks, NAN));
      const Observations rows = basis.Rows(block);
      ASSIGN_OR_RETURN(const InducingBasis::Whitened whitened, basis.Whiten(rows));
      Matrix readings = rows.y;
      whitened.factor.SolveLowerInPlace(readings);
      visit(run, block, whitened, readings);
    }
    return absl::OkStatus();
  };
  ParallelFor(ends.size(), [&](Index run) { ends[run] = run_through(run); });
  for (const absl::Status& end : ends) {
    RETURN_IF_ERROR(end);
  }
  return absl::OkStatus();
}

struct Sums {
  // The lower triangle of A.
  Matrix precision;
  // F' inverse(D) y.
  Vector projection;
  // Of D.
  double log_determinant = 0;
};

absl::StatusOr<Sums> SumBlocks(const InducingBasis& basis, const Context& context) {
  const Index m = basis.points().rows();
  std::vector<Sums> runs(std::min(Runs(m), std::ssize(basis.blocks())),
                         {Matrix::Zero(m, m), Vector::Zero(m)});
  const auto add = [&](Index run, Index, const InducingBasis::Whitened& block, const Vector& y) {
    MultiplyByOwnTranspose(block.features, runs[run].precision, 1, 1);
    runs[run].projection += block.features * y;
    runs[run].log_determinant += block.factor.LogDeterminant();
  };
  RETURN_IF_ERROR(ForEachWhitened(basis, context, add));
  Sums& total = runs[0];
  for (size_t run = 1; run < runs.size(); ++run) {
    total.precision += runs[run].precision;
    total.projection += runs[run].projection;
    total.log_determinant += runs[run].log_determinant;
  }
  total.precision.diagonal().array() += 1;
  return std::move(total);
}

// With C the readings' covariance and `weights` the block's part of inverse(C) y, a row that is
// left out misses by its weight over the root of its diagonal entry of inverse(C).
std::vector<double> MissesIn(const InducingBasis::Whitened& block, const Vector& weights,
                             const Cholesky& precision, Index first, Index stride) {
  const Index count = (weights.size() - first + stride - 1) / stride;
  Matrix picks = Matrix::Zero(count, weights.size());
  for (Index i = 0; i < count; ++i) {
    picks(i, first + i * stride) = 1;
  }
  block.factor.SolveRowsInPlace(picks);
  Matrix through(count, block.features.rows());
  Multiply(picks, block.features, Transposed::kRight, through);
  precision.SolveRowsInPlace(through);
  const Vector diagonal = picks.rowwise().squaredNorm() - through.rowwise().squaredNorm();
  std::vector<double> misses;
  for (Index i = 0; i < count; ++i) {
    if (diagonal[i] > 0) {
      misses.push_back(weights[first + i * stride] / std::sqrt(diagonal[i]));
    }
  }
  return misses;
}

Vector SolveUpper(const Cholesky& factor, const Vector& b) {
  return factor.lower().transpose().triangularView<Eigen::Upper>().solve(b);
}

}  // namespace

int64_t InducingWorkNumbers(int64_t rows, int64_t inputs, int64_t most) {
  const int64_t m = std::min(rows, most);
  const int64_t choosing = Candidates(rows, most) * (m + inputs);
  const int64_t run = m * m + kMostBlockRows * (3 * m + 3 * kMostBlockRows + inputs);
  return std::max(choosing, Runs(m) * run + 4 * m * m) + 4 * rows;
}

absl::StatusOr<InducingFit> FitInducing(const Kernel& kernel, const Vector& values,
                                        const Observations& data, Index most,
                                        const Context& context) {
  // Enough to find the width of a 95% interval to about 1%.
  constexpr Index kRowsLeftOut = 8000;
  InducingFit fit;
  state::GpInducing& state = fit.state;
  ASSIGN_OR_RETURN(const std::vector<Index> chosen,
                   ChooseInducingRows(kernel, values, data, most, context));
  state.mutable_rows()->Add(chosen.begin(), chosen.end());
  *state.mutable_partition() = PartitionRows(data.x, Relevance(kernel, values, data.x.cols()));
  const double least_noise = values[values.size() - 1] + data.known_noise.minCoeff();
  const double prior = kernel.Diagonal(values, data.Rows(chosen).x).maxCoeff();
  state.set_jitter(std::max(kRounding * prior / 100 - least_noise, 0.0));
  state.set_std_factor(1);
  ASSIGN_OR_RETURN(const InducingBasis basis,
                   InducingBasis::Of(kernel, values, data, state, context));

  const Index m = std::ssize(chosen);
  ASSIGN_OR_RETURN(const Sums sums, SumBlocks(basis, StageOf(context, 0, 2)));
  for (Index j = 0; j < m; ++j) {
    state.mutable_precision()->Add(&sums.precision(j, j), &sums.precision(j, j) + m - j);
  }
  ASSIGN_OR_RETURN(const Cholesky precision, Cholesky::Of(sums.precision, context));
  const Vector w = precision.Solve(sums.projection);

  state.mutable_row_weights()->Resize(data.size(), 0);
  state.mutable_inducing_weights()->Resize(m * basis.blocks().size(), 0);
  auto row_weights = Vector::Map(state.mutable_row_weights()->mutable_data(), data.size());
  auto inducing_weights =
      Matrix::Map(state.mutable_inducing_weights()->mutable_data(), m, basis.blocks().size());
  const Index stride = 1 + data.size() / kRowsLeftOut;
  std::vector<std::vector<double>> misses(basis.blocks().size());
  const auto weigh = [&](Index, Index b, const InducingBasis::Whitened& block, const Vector& y) {
    const Vector rest = y - block.features.transpose() * w;
    const Vector weights = SolveUpper(block.factor, rest);
    row_weights(basis.blocks()[b]) = weights;
    inducing_weights.col(b) = SolveUpper(basis.factor(), w - block.features * rest);
    // Each block starts at another place, since the table may be sorted.
    if (const Index first = b % stride; first < weights.size()) {
      misses[b] = MissesIn(block, weights, precision, first, stride);
    }
  };
  RETURN_IF_ERROR(ForEachWhitened(basis, StageOf(context, 1, 2), weigh));
  for (const std::vector<double>& some : misses) {
    fit.misses.insert(fit.misses.end(), some.begin(), some.end());
  }
  state.set_log_marginal_likelihood(-0.5 * (data.y.dot(row_weights) + sums.log_determinant +
                                            precision.LogDeterminant() +
                                            data.size() * std::log(2 * std::numbers::pi)));
  return fit;
}

}  // namespace leadline
