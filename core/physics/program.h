// Expressions, evaluated a block of points at a time. What depends on the points alone is worked
// out once for each set of points, so a costly source term costs a training step nothing.
#pragma once

#include <span>
#include <vector>

#include "core/numeric/matrix.h"
#include "core/physics/algebra.h"

namespace leadline::physics {

// The derivatives of a small network at this many points stay in the first-level cache.
inline constexpr Index kBlock = 32;

// A row for each point.
struct Points {
  Matrix coordinates;
  // The values that one program keeps for them.
  Matrix kept;

  [[nodiscard]] Index size() const { return coordinates.rows(); }
};

// A column for each node of a program.
using Registers = Eigen::Matrix<double, kBlock, Eigen::Dynamic>;

// It holds nothing of its graph, and never changes.
class Program {
 public:
  Program() = default;
  // They must not use fields.
  explicit Program(std::span<const Expr> outputs);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  // The places of its outputs among the nodes.
  [[nodiscard]] const std::vector<int>& outputs() const { return outputs_; }
  [[nodiscard]] Index kept() const { return static_cast<Index>(kept_.size()); }

  [[nodiscard]] Points Prepare(Matrix coordinates) const;
  // Fills the registers, in which the caller has put the network's derivatives.
  void Run(const Points& points, Index begin, Index count, const double* parameters,
           Registers& registers) const;

 private:
  void Execute(int place, Index count, Registers& registers) const;

  std::vector<Node> nodes_;
  std::vector<int> outputs_;
  // The nodes that Prepare computes, those that it keeps, and those that Run computes.
  std::vector<int> fixed_;
  std::vector<int> kept_;
  std::vector<int> varying_;
};

// Of an expression in the coordinates and parameters alone.
Vector Evaluate(Expr expression, const Matrix& coordinates, const Vector& parameters = {});

// The root mean square, which neither overflows nor underflows.
double Rms(const Eigen::Ref<const Vector>& values);

}  // namespace leadline::physics
