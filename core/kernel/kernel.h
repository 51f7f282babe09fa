// Covariance functions written as formulas, such as rbf() + periodic(period=1) * linear().
// docs/gp.md defines each term.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/encoder.h"
#include "core/kernel/plain.h"
#include "core/numeric/matrix.h"

namespace leadline {

class Term;

// In the units of the encoded inputs. A fixed one has low = typical = high; any other is positive.
struct Hyperparameter {
  enum class Role { kOther, kLengthscale, kPeriod };

  double typical = 1;
  double low = 1;
  double high = 1;
  Role role = Role::kOther;
  // Which input it belongs to, if to one.
  int input = -1;
  // In the user's units it is origin + unit * value.
  double unit = 1;
  double origin = 0;

  [[nodiscard]] bool fixed() const { return low == high; }
};

// A kernel's structure. Its hyperparameters' values are passed in, in the order of parameters(), so
// threads can share it. Points are the rows of an Encoder's matrix.
class Kernel {
 public:
  // The side of a block whose temporaries stay in the first-level cache.
  static constexpr Index kTile = 64;

  // `variance` is the typical size of the kernel's values.
  static absl::StatusOr<Kernel> Parse(std::string_view formula,
                                      const std::vector<EncodedInput>& inputs, double variance);

  [[nodiscard]] const std::vector<Hyperparameter>& parameters() const { return parameters_; }

  // Whether the hyperparameters could have these values.
  [[nodiscard]] bool Allows(const Vector& values) const;

  // Whether every matrix of its values is positive semidefinite.
  [[nodiscard]] bool semidefinite() const { return semidefinite_; }
  // Fails unless so, saying that `method` needs it.
  [[nodiscard]] absl::Status RequireSemidefinite(const std::string& method) const;

  [[nodiscard]] std::optional<PlainKernel> Plain(const Vector& values) const;

  // out(i, j) = k(a.row(i), b.row(j)), on this thread.
  void Evaluate(const Vector& values, const ConstMatrixView& a, const ConstMatrixView& b,
                MatrixView out) const;
  // k(a.row(i), a.row(i)).
  [[nodiscard]] Vector Diagonal(const Vector& values, const ConstMatrixView& a) const;

  // Adds the gradient of the sum of weights(i, j) * k(a.row(i), b.row(j)) with respect to the
  // logarithms of the values. Call it a tile at a time.
  void AddGradient(const Vector& values, const ConstMatrixView& a, const ConstMatrixView& b,
                   const Matrix& weights, Vector& gradient) const;

  // The formula with every hyperparameter written in, in the user's units.
  [[nodiscard]] std::string Spelled(const Vector& values) const;

 private:
  friend class KernelBuilder;

  std::shared_ptr<const Term> root_;
  std::vector<Hyperparameter> parameters_;
  bool semidefinite_ = true;
  // The formula's text before each parameter, and after the last. None lies within a list.
  std::vector<std::string> between_;
};

}  // namespace leadline
