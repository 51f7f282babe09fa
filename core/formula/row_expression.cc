#include "core/formula/row_expression.h"

#include <algorithm>
#include <cmath>

namespace leadline {
namespace {

using Op = Expression::Op;

bool IsSquare(const Expression& expression, const Expression::Node& node) {
  if (node.op != Op::kPower) {
    return false;
  }
  const Expression::Node& power = expression.node(node.children.back());
  return power.op == Op::kConstant && power.constant == 2;
}

}  // namespace

RowExpression::RowExpression(const Expression& expression, Index columns, const Vector& shared)
    : expression_(expression), x_(Vector::Zero(columns + shared.size())) {
  // So that all the nodes' values fit the cache.
  constexpr Index kNumbers = 16384;
  const int nodes = expression.root() + 1;
  x_.tail(shared.size()) = shared;
  expression.Evaluate(x_, 0, scalars_);
  partials_.resize(std::clamp<Index>(kNumbers / nodes, 8, 120));
  values_ =
      Eigen::ArrayXd::Map(scalars_.of.data(), nodes).transpose().replicate(partials_.size(), 1);
  for (int index = 0; index < nodes; ++index) {
    const Expression::Node& node = expression.node(index);
    const auto any_child = [&](const std::vector<bool>& marked) {
      return std::ranges::any_of(node.children, [&](int child) { return marked[child]; });
    };
    by_row_.push_back((node.variable >= 0 && node.variable < columns) || any_child(by_row_));
    by_shared_.push_back(node.variable >= columns || any_child(by_shared_));
  }
}

Vector RowExpression::Evaluate(const ConstMatrixView& rows) {
  Vector result(rows.rows());
  for (Index at = 0; at < rows.rows(); at += values_.rows()) {
    const Index count = std::min(values_.rows(), rows.rows() - at);
    Forward(rows.middleRows(at, count));
    result.segment(at, count) = values_.col(expression_.root()).head(count);
  }
  return result;
}

double RowExpression::Sum(const ConstMatrixView& rows, const Eigen::Ref<const Vector>& weights,
                          Eigen::Ref<Vector> gradient) {
  const int root = expression_.root();
  adjoints_.setZero(values_.rows(), values_.cols());
  double sum = 0;
  for (Index at = 0; at < rows.rows(); at += values_.rows()) {
    const Index count = std::min(values_.rows(), rows.rows() - at);
    Forward(rows.middleRows(at, count));
    sum += weights.segment(at, count).dot(values_.col(root).head(count).matrix());
    adjoints_.col(root).head(count) += weights.segment(at, count).array();
    for (int index = root; index >= 0; --index) {
      if (by_row_[index] && by_shared_[index]) {
        Backward(index, count);
      }
    }
  }
  // The shared nodes' adjoints have added up over all the rows.
  Vector whole = Vector::Zero(x_.size());
  for (int index = 0; index <= root; ++index) {
    if (const double scale = by_row_[index] ? 0 : adjoints_.col(index).sum(); scale != 0) {
      expression_.AddGradient(index, scalars_, scale, whole);
    }
  }
  gradient += whole.tail(gradient.size());
  return sum;
}

void RowExpression::Forward(const ConstMatrixView& rows) {
  const auto of = [&](int index) { return values_.col(index).head(rows.rows()); };
  for (int index = 0; index < values_.cols(); ++index) {
    if (!by_row_[index]) {
      continue;
    }
    const Expression::Node& node = expression_.node(index);
    const std::vector<int>& children = node.children;
    switch (IsSquare(expression_, node) ? Op::kMultiply : node.op) {
      case Op::kVariable:
        of(index) = rows.col(node.variable);
        break;
      case Op::kSum:
        of(index).setZero();
        for (const int child : children) {
          of(index) += of(child);
        }
        break;
      case Op::kNegate:
        of(index) = -of(children[0]);
        break;
      case Op::kMultiply:
        of(index) = of(children[0]) * of(children[node.op == Op::kPower ? 0 : 1]);
        break;
      case Op::kDivide:
        of(index) = of(children[0]) / of(children[1]);
        break;
      case Op::kExp:
        of(index) = of(children[0]).exp();
        break;
      case Op::kLog:
        of(index) = of(children[0]).log();
        break;
      default:
        ForwardRowByRow(index, rows);
    }
  }
}

void RowExpression::ForwardRowByRow(int index, const ConstMatrixView& rows) {
  const Expression::Node& node = expression_.node(index);
  for (Index row = 0; row < rows.rows(); ++row) {
    if (node.variable >= 0) {
      x_[node.variable] = rows(row, node.variable);
    }
    for (const int child : node.children) {
      scalars_.of[child] = values_(row, child);
    }
    expression_.EvaluateNode(index, x_, 0, scalars_);
    values_(row, index) = scalars_.of[index];
  }
}

void RowExpression::Backward(int index, Index rows) {
  const std::vector<int>& children = expression_.node(index).children;
  const auto own = adjoints_.col(index).head(rows);
  auto partials = partials_.head(rows);
  for (int place = 0; place < std::ssize(children); ++place) {
    if (!by_shared_[children[place]]) {
      continue;
    }
    auto theirs = adjoints_.col(children[place]).head(rows);
    if (expression_.node(index).op == Op::kSum) {
      theirs += own;
      continue;
    }
    Differentiate(index, place, rows);
    if (!std::isnan((own * partials).sum())) {
      theirs += own * partials;
    } else {
      // A factor of 0 ends the chain, even where another is infinite.
      theirs += (own == 0 || partials == 0).select(0, own * partials);
    }
  }
  adjoints_.col(index).setZero();
}

void RowExpression::Differentiate(int index, int place, Index rows) {
  const Expression::Node& node = expression_.node(index);
  const auto result = values_.col(index).head(rows);
  const auto a = values_.col(node.children.front()).head(rows);
  const auto b = values_.col(node.children.back()).head(rows);
  auto partials = partials_.head(rows);
  if (node.op == Op::kNegate) {
    partials.setConstant(-1);
  } else if (node.op == Op::kMultiply) {
    partials = place == 0 ? b : a;
  } else if (node.op == Op::kExp) {
    partials = result;
  } else if (IsSquare(expression_, node)) {
    partials = 2 * a;
  } else if (node.op == Op::kLog || (node.op == Op::kDivide && place == 0)) {
    partials = b.inverse();
  } else if (node.op == Op::kDivide) {
    partials = -result / b;
  } else if (node.op == Op::kMin || node.op == Op::kMax) {
    // The first child that has the result's value takes all of its slope.
    partials = (values_.col(node.children[place]).head(rows) == result).cast<double>();
    for (int earlier = 0; earlier < place; ++earlier) {
      partials *= (values_.col(node.children[earlier]).head(rows) != result).cast<double>();
    }
  } else {
    for (Index row = 0; row < rows; ++row) {
      const auto [by_a, by_b] = Expression::Partials(node.op, a[row], b[row], result[row]);
      partials[row] = place == 0 ? by_a : by_b;
    }
  }
}

}  // namespace leadline
