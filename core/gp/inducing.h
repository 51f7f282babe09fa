// The partially independent conditional approximation (Snelson and Ghahramani, 2007).
//
// The function is F w + r. F = K(x, z) inverse(L)' has a feature for each of m inducing points z,
// where L L' = K(z, z), and w is standard normal. The remainder r keeps the covariance K - F F'
// exactly within a block of neighbouring rows, and is independent between blocks. So the inducing
// points carry the broad shape, and the blocks the detail that is too fine for them.
//
// With D the block-diagonal covariance of r and the noise, w has posterior precision
// A = I + F' inverse(D) F. A pass over n rows takes n m^2 operations, and m^2 memory.
#pragma once

#include <vector>

#include "core/gp/posterior.h"
#include "core/gp/state.pb.h"

namespace leadline {

inline constexpr int kMostInducingPoints = 3000;

// What fitting and predicting share. Its arguments must outlive it.
class InducingBasis {
 public:
  // Checks the inducing rows, partition and jitter of `state`, which is untrusted.
  static absl::StatusOr<InducingBasis> Of(const Kernel& kernel, Vector values,
                                          const Observations& data, const state::GpInducing& state,
                                          const Context& context);

  [[nodiscard]] const Vector& values() const { return values_; }
  [[nodiscard]] const Matrix& points() const { return points_; }
  [[nodiscard]] const Cholesky& factor() const { return factor_; }
  [[nodiscard]] const std::vector<std::vector<Index>>& blocks() const { return blocks_; }
  [[nodiscard]] Observations Rows(Index block) const { return data_->Rows(blocks_[block]); }

  [[nodiscard]] Matrix Covariance(const ConstMatrixView& a, const ConstMatrixView& b) const;
  [[nodiscard]] Vector Variances(const ConstMatrixView& a) const;
  // The rows of F.
  [[nodiscard]] Matrix Features(const ConstMatrixView& at) const;

  struct Whitened {
    // R R' = D, in one block.
    Cholesky factor;
    // (inverse(R) F)'.
    Matrix features;
  };
  [[nodiscard]] absl::StatusOr<Whitened> Whiten(const Observations& block) const;

 private:
  const Kernel* kernel_ = nullptr;
  const Observations* data_ = nullptr;
  Vector values_;
  double noise_ = 0;
  Matrix points_;
  Cholesky factor_;
  std::vector<std::vector<Index>> blocks_;
};

class InducingPosterior final : public Belief {
 public:
  // Checks `state`, which is untrusted. The arguments must outlive the result.
  static absl::StatusOr<InducingPosterior> Of(const Kernel& kernel, Vector values,
                                              const Observations& data,
                                              const state::GpInducing& state,
                                              const Context& context);

  [[nodiscard]] const Vector& values() const override { return basis_.values(); }
  [[nodiscard]] double jitter() const override { return state_->jitter(); }
  [[nodiscard]] double LogMarginalLikelihood() const override {
    return state_->log_marginal_likelihood();
  }
  [[nodiscard]] int64_t numbers() const override;

  // For each point, the mean takes m operations. The rest take m^2, and as much again for each row
  // of the blocks in which the points fall.
  [[nodiscard]] absl::StatusOr<Moments> At(const Matrix& points, Detail detail,
                                           const Context& context) const override;

 private:
  InducingPosterior() = default;

  // Fills in the `chosen` points' moments, which all fall in one block. For a covariance it gives
  // only the remainder's, and a row of `roots` whose products are the rest.
  absl::Status InBlock(int block, const Matrix& points, const std::vector<Index>& chosen,
                       Detail detail, const Context& context, Moments& moments,
                       Matrix& roots) const;

  InducingBasis basis_;
  const state::GpInducing* state_ = nullptr;
  Cholesky precision_;
};

}  // namespace leadline
