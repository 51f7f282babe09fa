// The distribution from which a variational autoencoder draws its codes.
//
// Training pulls the codes towards a standard normal, but they never fill it: there are holes, from
// which the decoder makes rows unlike any real one. So a mixture of
// normals is fitted to where they do lie (Ghosh et al., 2020).
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/generative/state.pb.h"
#include "core/numeric/matrix.h"

namespace leadline::generative {

inline constexpr Index kMostNormals = 64;
// With fewer rows to a normal, it would only copy them.
inline constexpr Index kRowsPerNormal = 20;

// Expectation-maximisation. Each column of `means` and `variances` is one row's normal distribution
// of codes, in random order. With none, it gives the standard normal. O(rows x components x 64) a
// pass.
absl::StatusOr<state::CodeMixture> FitCodeMixture(const Eigen::ArrayXXd& means,
                                                  const Eigen::ArrayXXd& variances,
                                                  const Context& context);

// A view of a saved mixture, which must outlive it.
class CodePrior {
 public:
  // Checks `state`, which is untrusted.
  static absl::Status Check(const state::CodeMixture& state, Index components);
  explicit CodePrior(const state::CodeMixture& state) : state_(state) {}

  void Draw(Random& random, std::span<float> code) const;
  // For each column, less the constant that every normal density of that many components has.
  [[nodiscard]] Eigen::ArrayXd LogDensities(const Eigen::ArrayXXd& codes) const;

 private:
  const state::CodeMixture& state_;
};

}  // namespace leadline::generative
