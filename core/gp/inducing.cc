#include "core/gp/inducing.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/gp/partition.h"
#include "core/numeric/blas.h"

namespace leadline {

absl::StatusOr<InducingBasis> InducingBasis::Of(const Kernel& kernel, Vector values,
                                                const Observations& data,
                                                const state::GpInducing& state,
                                                const Context& context) {
  InducingBasis basis;
  basis.blocks_ = BlocksOf(state.partition(), data.x);
  const auto is_row = [&](int32_t row) { return row >= 0 && row < data.size(); };
  if (basis.blocks_.empty() || state.rows().empty() || state.rows_size() > kMostInducingPoints ||
      !std::ranges::all_of(state.rows(), is_row) || !std::isfinite(state.jitter()) ||
      state.jitter() < 0) {
    return InvalidArgument("its inducing points or blocks are not valid");
  }
  basis.kernel_ = &kernel;
  basis.data_ = &data;
  basis.values_ = std::move(values);
  basis.noise_ = basis.values_[basis.values_.size() - 1] + state.jitter();
  basis.points_ = data.Rows({state.rows().begin(), state.rows().end()}).x;
  ASSIGN_OR_RETURN(basis.factor_,
                   Cholesky::Of(basis.Covariance(basis.points_, basis.points_), context));
  return basis;
}

Matrix InducingBasis::Covariance(const ConstMatrixView& a, const ConstMatrixView& b) const {
  Matrix covariance(a.rows(), b.rows());
  kernel_->Evaluate(values_, a, b, covariance);
  return covariance;
}

Vector InducingBasis::Variances(const ConstMatrixView& a) const {
  return kernel_->Diagonal(values_, a);
}

Matrix InducingBasis::Features(const ConstMatrixView& at) const {
  Matrix features = Covariance(at, points_);
  factor_.SolveRowsInPlace(features);
  return features;
}

absl::StatusOr<InducingBasis::Whitened> InducingBasis::Whiten(const Observations& block) const {
  const Matrix features = Features(block.x);
  Matrix remainder = Covariance(block.x, block.x);
  MultiplyByOwnTranspose(features, remainder, -1, 1);
  remainder.diagonal().array() += block.known_noise.array() + noise_;
  ASSIGN_OR_RETURN(Cholesky factor, Cholesky::Of(remainder));
  Whitened whitened{std::move(factor), features.transpose()};
  whitened.factor.SolveRowsInPlace(whitened.features);
  return whitened;
}

absl::StatusOr<InducingPosterior> InducingPosterior::Of(const Kernel& kernel, Vector values,
                                                        const Observations& data,
                                                        const state::GpInducing& state,
                                                        const Context& context) {
  InducingPosterior posterior;
  posterior.state_ = &state;
  ASSIGN_OR_RETURN(posterior.basis_,
                   InducingBasis::Of(kernel, std::move(values), data, state, context));
  const Index m = state.rows_size();
  if (state.precision_size() != m * (m + 1) / 2 || state.row_weights_size() != data.size() ||
      state.inducing_weights_size() != m * posterior.basis_.blocks().size() ||
      !std::isfinite(state.std_factor()) || state.std_factor() <= 0) {
    return InvalidArgument("its weights do not fit its inducing points and blocks");
  }
  Matrix precision(m, m);
  const double* next = state.precision().data();
  for (Index j = 0; j < m; next += m - j, ++j) {
    precision.col(j).tail(m - j) = Vector::Map(next, m - j);
  }
  ASSIGN_OR_RETURN(posterior.precision_, Cholesky::Of(precision, context));
  return posterior;
}

int64_t InducingPosterior::numbers() const {
  return 2 * precision_.lower().size() + basis_.points().size() + 2 * state_->row_weights_size();
}

absl::Status InducingPosterior::InBlock(int block, const Matrix& points,
                                        const std::vector<Index>& chosen, Detail detail,
                                        const Context& context, Moments& moments,
                                        Matrix& roots) const {
  constexpr Index kPointsTogether = 256;
  RETURN_IF_ERROR(context.Check());
  const Index m = basis_.points().rows();
  const Observations rows = basis_.Rows(block);
  const Vector row_weights =
      Vector::Map(state_->row_weights().data(), state_->row_weights_size())(basis_.blocks()[block]);
  const auto inducing_weights = Vector::Map(state_->inducing_weights().data() + block * m, m);
  InducingBasis::Whitened whitened;
  if (detail != Detail::kMean) {
    ASSIGN_OR_RETURN(whitened, basis_.Whiten(rows));
  }
  const Index together = detail == Detail::kCovariance ? std::ssize(chosen) : kPointsTogether;
  ParallelBlocks(chosen.size(), together, [&](Index first, Index count) {
    if (!context.Check().ok()) {
      return;
    }
    const std::vector<Index> some(chosen.begin() + first, chosen.begin() + first + count);
    const Matrix at = points(some, Eigen::seqN(0, points.cols()));
    Matrix broad = basis_.Covariance(at, basis_.points());
    Matrix local = basis_.Covariance(at, rows.x);
    moments.mean(some) = Vector(broad * inducing_weights + local * row_weights);
    if (detail == Detail::kMean) {
      return;
    }
    // The points' features, and the whitened covariance of their remainders with the rows'.
    basis_.factor().SolveRowsInPlace(broad);
    whitened.factor.SolveRowsInPlace(local);
    Multiply(broad, whitened.features, Transposed::kNeither, local, -1, 1);
    // How the points depend on w once the block's readings are known, in w's deviations.
    Matrix root = broad;
    Multiply(local, whitened.features, Transposed::kRight, root, -1, 1);
    precision_.SolveRowsInPlace(root);
    const Vector remainder =
        basis_.Variances(at) - broad.rowwise().squaredNorm() - local.rowwise().squaredNorm();
    moments.variance(some) = Vector(remainder.cwiseMax(0) + root.rowwise().squaredNorm());
    if (detail == Detail::kCovariance) {
      Matrix within = basis_.Covariance(at, at);
      Multiply(broad, broad, Transposed::kRight, within, -1, 1);
      Multiply(local, local, Transposed::kRight, within, -1, 1);
      moments.covariance(some, some) = within;
      roots(some, Eigen::seqN(0, m)) = root;
    }
  });
  return absl::OkStatus();
}

absl::StatusOr<Belief::Moments> InducingPosterior::At(const Matrix& points, Detail detail,
                                                      const Context& context) const {
  constexpr Index kColumnsTogether = 256;
  const Index count = points.rows();
  const Index joint = detail == Detail::kCovariance ? count : 0;
  std::vector<std::vector<Index>> in_block(basis_.blocks().size());
  for (Index row = 0; row < count; ++row) {
    in_block[BlockAt(state_->partition(), points, row)].push_back(row);
  }
  Moments moments{Vector(count), Vector::Zero(count), Matrix::Zero(joint, joint)};
  Matrix roots(joint, basis_.points().rows());
  std::vector<absl::Status> ends(in_block.size());
  ParallelFor(in_block.size(), [&](Index block) {
    if (!in_block[block].empty()) {
      ends[block] = InBlock(block, points, in_block[block], detail, context, moments, roots);
    }
  });
  for (const absl::Status& end : ends) {
    RETURN_IF_ERROR(end);
  }
  ParallelBlocks(joint, kColumnsTogether, [&](Index j, Index columns) {
    if (context.Check().ok()) {
      Multiply(roots.bottomRows(joint - j), roots.middleRows(j, columns), Transposed::kRight,
               moments.covariance.block(j, j, joint - j, columns), 1, 1);
    }
  });
  RETURN_IF_ERROR(context.Check());
  moments.covariance.triangularView<Eigen::StrictlyUpper>() = moments.covariance.transpose();
  moments.covariance.diagonal() = moments.variance.head(joint);
  moments.variance *= state_->std_factor() * state_->std_factor();
  moments.covariance *= state_->std_factor() * state_->std_factor();
  return moments;
}

}  // namespace leadline
