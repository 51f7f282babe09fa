// Expressions in a network's derivatives, such as fields and residuals, and their gradients.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/physics/jets.h"
#include "core/physics/program.h"

namespace leadline::physics {

// A network over a box, whose ends become its inputs -1 and 1.
struct ScaledNetwork {
  Network network;
  Vector low;
  Vector high;
};

// One thread's memory.
template <typename T>
struct Workspace {
  Registers registers;
  // One for each site at which the network is read.
  std::vector<JetPass<T>> passes;
};

// It never changes, so threads may share it. A gradient has an entry for each of the network's
// weights, and then one for each unknown.
class Readout {
 public:
  explicit Readout(std::span<const Expr> outputs);
  // Of one output, which can be differentiated by the weights and the first `unknowns` parameters.
  static Readout WithGradient(Expr output, int unknowns);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] int64_t WorkspaceBytes(const Network& network) const;

  // A column for each output, in parallel. `x` holds the weights and then the parameters.
  [[nodiscard]] absl::StatusOr<Matrix> Values(const ScaledNetwork& scaled, const Vector& x,
                                              const ConstMatrixView& coordinates,
                                              const Context& context) const;

  // Returns the first output at up to kBlock points.
  template <typename T>
  const double* Forward(const ScaledNetwork& scaled, const T* weights, const double* parameters,
                        const Points& points, Index begin, Index count, Workspace<T>& work) const;
  // After that, adds the gradient of the sum of those outputs, each times its factor.
  template <typename T>
  void AddGradient(const Network& network, std::span<const double> factors, Workspace<T>& work,
                   T* gradient) const;
  // Or adds each one's gradient, times its factor, to a column of its own.
  void AddGradients(const Network& network, std::span<const double> factors,
                    Workspace<double>& work, MatrixView gradients) const;

 private:
  struct Reading {
    int place;
    int field;
    int channel;
    // Which of the program's network leaves it is.
    int leaf;
  };
  struct Visit {
    Site site;
    Jets jets;
    std::vector<Reading> readings;
  };

  template <typename T>
  void Backward(std::span<const double> factors, Workspace<T>& work, T* gradient) const;
  [[nodiscard]] const double* PartialBy(int unknown, const Registers& registers) const;

  // With a gradient, its outputs are the value, and its partials by each leaf and each unknown.
  Program program_;
  std::vector<Visit> visits_;
  int leaves_ = 0;
  int unknowns_ = 0;
};

}  // namespace leadline::physics
