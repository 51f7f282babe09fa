// The parameters of a hidden Markov model, and the densities of readings under them.
#pragma once

#include <vector>

#include "core/markov/chain.h"
#include "core/markov/sequences.h"
#include "core/numeric/multinormal.h"

namespace leadline::markov {

// Viterbi keeps a state in a byte.
inline constexpr Index kMostHiddenStates = 200;
inline constexpr Index kMostGaussians = 1000;
inline constexpr Index kMostFullGaussians = 100;
inline constexpr Index kMostSymbols = 10'000;

// Given the state, the categorical readings are independent of one another and of the Gaussian
// ones. Each matrix has a row for each state, in the data's units.
struct Hmm {
  Chain chain;
  // The chances of each categorical reading's symbols, side by side.
  Matrix symbols;
  Matrix means;
  // Variances, or if `full` a covariance matrix.
  Matrix spreads;
  bool full = false;

  [[nodiscard]] Index states() const { return chain.states(); }
  // The column of `spreads` that holds a reading's variance.
  [[nodiscard]] Index VarianceAt(Index reading) const {
    return full ? reading * (means.cols() + 1) : reading;
  }
  [[nodiscard]] Matrix Variances() const;
  // The same model, with its states in another order.
  [[nodiscard]] Hmm Reordered(const std::vector<Index>& order) const;

  // Checks `state`, which is untrusted.
  static absl::StatusOr<Hmm> Load(const state::Markov& state, const Layout& layout);
  [[nodiscard]] state::Markov Save(const Layout& layout) const;
};

// Refuses more readings than a model can have.
absl::Status CheckSize(const Layout& layout, bool full);

// States are handled four at a time.
inline Index Padded(Index states) { return (states + 3) / 4 * 4; }

// A copy with Padded() rows, of which the extra ones repeat the last.
Matrix PadRows(const Matrix& by_state);

class Emissions {
 public:
  // Fails unless the variances are positive, and the covariances positive definite.
  static absl::StatusOr<Emissions> Of(const Hmm& hmm);

  // The log of each symbol's chance, as a padded column. A last column of zeros is for gaps.
  [[nodiscard]] const Matrix& log_symbols() const { return log_symbols_; }

  // Fills a padded column for each step from `begin` on. Gaps are left out, and with full
  // covariances so are the other Gaussian readings of their step.
  void LogDensities(const Steps& steps, Index begin, MatrixView logs) const;
  // The Gaussian readings of one step.
  void Draw(Index state, Random& random, Vector& readings) const;

 private:
  void AddIndependent(const Steps& steps, Index begin, MatrixView logs) const;
  void AddCorrelated(const Steps& steps, Index begin, MatrixView logs) const;

  Matrix log_symbols_;
  Matrix means_;
  Matrix deviations_;
  // The density of a reading at its state's mean, or with `correlations_` its share of that.
  Matrix log_peaks_;
  // Of the standardised readings, so that their units do not matter.
  std::vector<Multinormal> correlations_;
};

}  // namespace leadline::markov
