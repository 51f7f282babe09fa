#include "core/kernel_machine/scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace leadline::kernel_machine {

int CountDecisions(Layout layout, int classes) {
  if (classes <= 2) {
    return classes == 1 ? 0 : 1;
  }
  return layout == state::KernelMachine::ONE_VS_ONE ? classes * (classes - 1) / 2 : classes;
}

Scorer::Scorer(const Decisions& decisions, Layout layout, int classes, const PackedPoints& points,
               const std::optional<PrimalFeatures>& primal)
    : decisions_(decisions),
      layout_(layout),
      classes_(classes),
      points_(points),
      primal_(primal),
      starts_(points.count() + 1) {
  for (const state::Decision& decision : decisions) {
    for (const int32_t point : decision.points()) {
      ++starts_[point + 1];
    }
  }
  for (int32_t point = 0; point < points.count(); ++point) {
    if (starts_[point + 1] > 0) {
      used_.push_back(point);
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  uses_.resize(starts_.back());
  std::vector<int64_t> next = starts_;
  for (int d = 0; d < decisions.size(); ++d) {
    for (int k = 0; k < decisions[d].points_size(); ++k) {
      uses_[next[decisions[d].points(k)]++] = {d, decisions[d].coefficients(k)};
    }
  }
}

Matrix Scorer::DualSums(const ConstMatrixView& at, const Context& context) const {
  constexpr size_t kTogether = 64;
  constexpr size_t kPointsPerCheck = 64 * kTogether;
  const PackedPoints queries(points_, at);
  // Whole panels, so that every row goes through the same arithmetic.
  const Index padded = queries.padded();
  Matrix sums = Matrix::Zero(padded, decisions_.size());
  Eigen::MatrixXf values(padded, kTogether);
  std::vector<float*> places(kTogether);
  for (size_t r = 0; r < kTogether; ++r) {
    places[r] = values.col(r).data();
  }
  for (size_t first = 0; first < used_.size(); first += kTogether) {
    if (first % kPointsPerCheck == 0 && !context.Check().ok()) {
      break;
    }
    const auto chosen = std::span(used_).subspan(first, std::min(kTogether, used_.size() - first));
    queries.Compare(points_, chosen, 0, padded, places);
    for (size_t r = 0; r < chosen.size(); ++r) {
      for (int64_t k = starts_[chosen[r]]; k < starts_[chosen[r] + 1]; ++k) {
        const auto [decision, coefficient] = uses_[k];
        double* out = sums.col(decision).data();
        for (Index i = 0; i < padded; ++i) {
          out[i] += coefficient * places[r][i];
        }
      }
    }
  }
  return sums.topRows(at.rows());
}

Matrix Scorer::PrimalSums(const ConstMatrixView& at) const {
  Matrix sums(at.rows(), decisions_.size());
  PrimalFeatures::Point features;
  for (Index row = 0; row < at.rows(); ++row) {
    primal_->Fill(at.data() + row, at.outerStride(), features);
    for (int d = 0; d < decisions_.size(); ++d) {
      sums(row, d) = features.Dot(decisions_[d].coefficients().data());
    }
  }
  return sums;
}

Matrix Scorer::Margins(const ConstMatrixView& at, const Context& context) const {
  if (classes_ == 1) {
    return Matrix::Zero(at.rows(), 1);
  }
  Matrix values = primal_ ? PrimalSums(at) : DualSums(at, context);
  for (int d = 0; d < decisions_.size(); ++d) {
    values.col(d).array() += decisions_[d].bias();
  }
  if (classes_ == 0 || (classes_ > 2 && layout_ != state::KernelMachine::ONE_VS_ONE)) {
    return values;
  }
  Matrix margins = Matrix::Constant(at.rows(), classes_, INFINITY);
  Index d = 0;
  for (int first = 1; first < classes_; ++first) {
    for (int second = 0; second < first; ++second, ++d) {
      margins.col(first) = margins.col(first).cwiseMin(values.col(d));
      margins.col(second) = margins.col(second).cwiseMin(-values.col(d));
    }
  }
  return margins;
}

}  // namespace leadline::kernel_machine
