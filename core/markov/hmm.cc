#include "core/markov/hmm.h"

#include <cmath>
#include <limits>

#include "core/base/status.h"
#include "core/numeric/lanes.h"
#include "core/numeric/normal.h"

namespace leadline::markov {

Matrix Hmm::Variances() const {
  Matrix variances(states(), means.cols());
  for (Index j = 0; j < means.cols(); ++j) {
    variances.col(j) = spreads.col(VarianceAt(j));
  }
  return variances;
}

Hmm Hmm::Reordered(const std::vector<Index>& order) const {
  return {{chain.initial(order), chain.transitions(order, order)},
          symbols(order, Eigen::all),
          means(order, Eigen::all),
          spreads(order, Eigen::all),
          full};
}

absl::StatusOr<Hmm> Hmm::Load(const state::Markov& state, const Layout& layout) {
  RETURN_IF_ERROR(CheckSize(layout, state.full()));
  Hmm hmm;
  hmm.full = state.full();
  ASSIGN_OR_RETURN(hmm.chain, Chain::Load(state, kMostHiddenStates));
  const Index width = layout.width();
  const std::vector<Index>& offsets = layout.offsets();
  ASSIGN_OR_RETURN(hmm.symbols, Unlisted(state.emissions(), hmm.states(), offsets.back()));
  ASSIGN_OR_RETURN(hmm.means, Unlisted(state.means(), hmm.states(), width));
  ASSIGN_OR_RETURN(hmm.spreads,
                   Unlisted(state.spreads(), hmm.states(), hmm.full ? width * width : width));
  for (size_t i = 1; i < offsets.size(); ++i) {
    RETURN_IF_ERROR(
        CheckChances(hmm.symbols.middleCols(offsets[i - 1], offsets[i] - offsets[i - 1])));
  }
  return hmm;
}

state::Markov Hmm::Save(const Layout& layout) const {
  state::Markov state;
  *state.mutable_layout() = layout.state();
  chain.Save(state);
  *state.mutable_emissions() = Listed(symbols);
  *state.mutable_means() = Listed(means);
  *state.mutable_spreads() = Listed(spreads);
  state.set_full(full);
  return state;
}

absl::Status CheckSize(const Layout& layout, bool full) {
  if (layout.width() > kMostGaussians || layout.offsets().back() > kMostSymbols) {
    return InvalidArgument(
        "a step has %d Gaussian values and %d possible symbols, and the limits are %d and %d; name "
        "fewer columns in features",
        layout.width(), layout.offsets().back(), kMostGaussians, kMostSymbols);
  }
  if (full && layout.width() > kMostFullGaussians) {
    return InvalidArgument(
        "option covariance: \"full\" takes up to %d Gaussian readings, not %d; use \"diagonal\"",
        kMostFullGaussians, layout.width());
  }
  return absl::OkStatus();
}

Matrix PadRows(const Matrix& by_state) {
  const Index states = by_state.rows();
  Matrix padded(Padded(states), by_state.cols());
  padded.topRows(states) = by_state;
  padded.bottomRows(padded.rows() - states).rowwise() = by_state.row(states - 1);
  return padded;
}

absl::StatusOr<Emissions> Emissions::Of(const Hmm& hmm) {
  const Matrix variances = hmm.Variances();
  if ((variances.array() < std::numeric_limits<double>::min()).any()) {
    return InvalidArgument("a variance is %s; each must be above 0",
                           NumberText(variances.minCoeff()));
  }
  Emissions emissions;
  emissions.log_symbols_ = Matrix::Zero(Padded(hmm.states()), hmm.symbols.cols() + 1);
  emissions.log_symbols_.leftCols(hmm.symbols.cols()) = PadRows(hmm.symbols).array().log();
  emissions.means_ = PadRows(hmm.means);
  emissions.deviations_ = PadRows(variances).cwiseSqrt();
  emissions.log_peaks_ = (hmm.full ? 0 : LogNormalDensity(0)) - emissions.deviations_.array().log();
  const Index width = hmm.means.cols();
  for (Index state = 0; hmm.full && width > 0 && state < hmm.states(); ++state) {
    const Vector scales = emissions.deviations_.row(state).cwiseInverse();
    const Vector covariance = hmm.spreads.row(state);
    const Matrix correlation =
        scales.asDiagonal() * Matrix::Map(covariance.data(), width, width) * scales.asDiagonal();
    absl::StatusOr<Cholesky> factor = Cholesky::Of(correlation);
    if (!factor.ok() || !correlation.isApprox(correlation.transpose(), 1e-6)) {
      return InvalidArgument("the covariance of state %d must be symmetric and positive definite",
                             state);
    }
    emissions.correlations_.emplace_back(*std::move(factor));
  }
  return emissions;
}

void Emissions::AddIndependent(const Steps& steps, Index begin, MatrixView logs) const {
  const Index count = logs.cols();
  const Index stride = logs.outerStride();
  for (Index j = 0; j < means_.cols(); ++j) {
    const double* readings = steps.numbers.col(j).data() + begin;
    for (Index k = 0; k < logs.rows(); k += 4) {
      const auto mean = LoadLanes<FourDoubles>(&means_(k, j));
      const auto peak = LoadLanes<FourDoubles>(&log_peaks_(k, j));
      const FourDoubles scale = std::sqrt(0.5) / LoadLanes<FourDoubles>(&deviations_(k, j));
      double* sums = logs.data() + k;
      for (Index t = 0; t < count; ++t, sums += stride) {
        if (!std::isnan(readings[t])) {
          const FourDoubles z = (readings[t] - mean) * scale;
          StoreLanes(LoadLanes<FourDoubles>(sums) + (peak - z * z), sums);
        }
      }
    }
  }
}

void Emissions::AddCorrelated(const Steps& steps, Index begin, MatrixView logs) const {
  const auto readings = steps.numbers.middleRows(begin, logs.cols());
  const Vector totals = readings.rowwise().sum();
  const Index states = std::ssize(correlations_);
  Matrix standardised(readings.rows(), readings.cols());
  Vector own(readings.rows());
  for (Index k = 0; k < logs.rows(); ++k) {
    if (k < states) {
      for (Index j = 0; j < readings.cols(); ++j) {
        standardised.col(j) = (readings.col(j).array() - means_(k, j)) * (1 / deviations_(k, j));
      }
      own.setConstant(log_peaks_.row(k).sum());
      correlations_[k].AddLogDensities(standardised, own);
    }
    for (Index t = 0; t < logs.cols(); ++t) {
      if (!std::isnan(totals[t])) {
        // NaN comes of an overflow.
        logs(k, t) += std::isnan(own[t]) ? -INFINITY : own[t];
      }
    }
  }
}

void Emissions::LogDensities(const Steps& steps, Index begin, MatrixView logs) const {
  for (Index k = 0; k < logs.rows(); k += 4) {
    for (Index t = 0; t < logs.cols(); ++t) {
      FourDoubles sum = {};
      for (Index j = 0; j < steps.symbols.cols(); ++j) {
        sum += LoadLanes<FourDoubles>(&log_symbols_(k, steps.symbols(begin + t, j)));
      }
      StoreLanes(sum, &logs(k, t));
    }
  }
  if (correlations_.empty()) {
    AddIndependent(steps, begin, logs);
  } else {
    AddCorrelated(steps, begin, logs);
  }
}

void Emissions::Draw(Index state, Random& random, Vector& readings) const {
  if (correlations_.empty()) {
    readings.resize(means_.cols());
    std::generate(readings.begin(), readings.end(), [&] { return random.Normal(); });
  } else {
    readings = correlations_[state].Draw(random);
  }
  readings =
      means_.row(state).transpose() + readings.cwiseProduct(deviations_.row(state).transpose());
}

}  // namespace leadline::markov
