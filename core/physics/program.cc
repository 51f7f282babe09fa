#include "core/physics/program.h"

#include <algorithm>
#include <cmath>

namespace leadline::physics {

Program::Program(std::span<const Expr> outputs) {
  nodes_ = Flatten(outputs, outputs_);
  const int size = static_cast<int>(nodes_.size());
  std::vector<bool> varies(size);
  std::vector<bool> wanted(size);
  for (const int output : outputs_) {
    wanted[output] = true;
  }
  for (int place = 0; place < size; ++place) {
    const Node& node = nodes_[place];
    varies[place] = node.is_leaf() ? node.op >= Op::kParameter : varies[node.a] || varies[node.b];
    if (varies[place] && !node.is_leaf()) {
      wanted[node.a] = true;
      wanted[node.b] = true;
    }
  }
  for (int place = 0; place < size; ++place) {
    (varies[place] ? varying_ : fixed_).push_back(place);
    if (!varies[place] && wanted[place]) {
      (nodes_[place].op == Op::kConstant ? varying_ : kept_).push_back(place);
    }
  }
}

void Program::Execute(int place, Index count, Registers& registers) const {
  const Node& node = nodes_[place];
  auto result = registers.col(place).array();
  const auto a = registers.col(node.a).array();
  const auto b = registers.col(node.b).array();
  switch (node.op) {
    case Op::kConstant:
      result = node.constant;
      break;
    case Op::kAdd:
      result = a + b;
      break;
    case Op::kSubtract:
      result = a - b;
      break;
    case Op::kMultiply:
      result = a * b;
      break;
    case Op::kDivide:
      result = a / b;
      break;
    default:
      for (Index i = 0; i < count; ++i) {
        result[i] = Compute(node.op, a[i], b[i]);
      }
  }
}

Points Program::Prepare(Matrix coordinates) const {
  const Index size = coordinates.rows();
  Points points = {std::move(coordinates), Matrix(size, kept())};
  Registers registers = Registers::Zero(kBlock, static_cast<Index>(nodes_.size()));
  for (Index begin = 0; begin < size; begin += kBlock) {
    const Index count = std::min(kBlock, size - begin);
    for (const int place : fixed_) {
      if (const Node& node = nodes_[place]; node.op == Op::kCoordinate) {
        registers.col(place).head(count) = points.coordinates.col(node.index).segment(begin, count);
      } else {
        Execute(place, count, registers);
      }
    }
    for (Index k = 0; k < kept(); ++k) {
      points.kept.col(k).segment(begin, count) = registers.col(kept_[k]).head(count);
    }
  }
  return points;
}

void Program::Run(const Points& points, Index begin, Index count, const double* parameters,
                  Registers& registers) const {
  for (Index k = 0; k < kept(); ++k) {
    std::copy_n(&points.kept(begin, k), count, registers.col(kept_[k]).data());
  }
  for (const int place : varying_) {
    if (const Node& node = nodes_[place]; node.op == Op::kParameter) {
      registers.col(place).setConstant(parameters[node.index]);
    } else if (node.op != Op::kNetwork) {
      Execute(place, count, registers);
    }
  }
}

Vector Evaluate(Expr expression, const Matrix& coordinates, const Vector& parameters) {
  const Program program({&expression, 1});
  Registers registers = Registers::Zero(kBlock, static_cast<Index>(program.nodes().size()));
  Vector values(coordinates.rows());
  constexpr Index kAtOnce = 32 * kBlock;
  for (Index first = 0; first < values.size(); first += kAtOnce) {
    const Points points =
        program.Prepare(coordinates.middleRows(first, std::min(kAtOnce, values.size() - first)));
    for (Index begin = 0; begin < points.size(); begin += kBlock) {
      const Index count = std::min(kBlock, points.size() - begin);
      program.Run(points, begin, count, parameters.data(), registers);
      values.segment(first + begin, count) = registers.col(program.outputs()[0]).head(count);
    }
  }
  return values;
}

double Rms(const Eigen::Ref<const Vector>& values) {
  return values.size() == 0 ? 0 : values.stableNorm() / std::sqrt(values.size());
}

}  // namespace leadline::physics
