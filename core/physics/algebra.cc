#include "core/physics/algebra.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"

namespace leadline::physics {
namespace {

// Whole powers up to this are multiplied out, which is many times quicker than pow.
constexpr int kLargestWholePower = 8;

uint32_t Bit(Op op) { return 1U << static_cast<unsigned>(op); }

std::optional<Expr> SimplerPower(Expr base, Expr exponent) {
  for (int power = 0; power <= kLargestWholePower; ++power) {
    if (exponent.Is(power)) {
      Expr product = base.graph->Constant(1);
      for (int i = 0; i < power; ++i) {
        product = product * base;
      }
      return product;
    }
  }
  return std::nullopt;
}

std::optional<Expr> Simpler(Op op, Expr a, Expr b) {
  switch (op) {
    case Op::kAdd:
      return a.Is(0) ? b : b.Is(0) ? std::optional(a) : std::nullopt;
    case Op::kSubtract:
      return a.id == b.id ? a.graph->Constant(0) : b.Is(0) ? std::optional(a) : std::nullopt;
    case Op::kMultiply:
      return a.Is(0) || b.Is(1) ? a : b.Is(0) || a.Is(1) ? std::optional(b) : std::nullopt;
    case Op::kDivide:
      return a.Is(0) || b.Is(1) ? std::optional(a) : std::nullopt;
    case Op::kPower:
      return SimplerPower(a, b);
    default:
      return std::nullopt;
  }
}

// The derivative of y = op(a, b), from those of its operands.
Expr ChainRule(Expr y, Expr da, Expr db) {
  Graph& graph = *y.graph;
  const Node node = y.node();
  const Expr a = {&graph, node.a};
  const Expr b = {&graph, node.b};
  if (da.Is(0) && db.Is(0)) {
    return da;
  }
  switch (node.op) {
    case Op::kAdd:
      return da + db;
    case Op::kSubtract:
      return da - db;
    case Op::kMultiply:
      return da * b + a * db;
    case Op::kDivide:
      return (da - y * db) / b;
    case Op::kPower:
      return b * graph.Apply(Op::kPower, a, b + -1) * da + y * Apply(Op::kLog, a) * db;
    case Op::kSqrt:
      return da / (2 * y);
    case Op::kExp:
      return y * da;
    case Op::kLog:
      return da / a;
    case Op::kSin:
      return Apply(Op::kCos, a) * da;
    case Op::kCos:
      return Apply(Op::kSin, a) * (-1 * da);
    case Op::kSinh:
      return Apply(Op::kCosh, a) * da;
    case Op::kCosh:
      return Apply(Op::kSinh, a) * da;
    case Op::kTanh:
      return (1 - y * y) * da;
    case Op::kAtan:
      return da / (a * a + 1);
    case Op::kErf:
      return 2 * std::numbers::inv_sqrtpi * Apply(Op::kExp, 0 - a * a) * da;
    default:
      return graph.Constant(0);
  }
}

// Works out an expression for each part of `root`, from those for its operands. It does not
// recurse, because derivatives of a long formula are very deep.
Expr Fold(Expr root, absl::FunctionRef<Expr(Expr)> of_leaf,
          absl::FunctionRef<Expr(Expr, Expr, Expr)> of_operation) {
  if (root.graph->size() >= Graph::kMostNodes) {
    return {root.graph};
  }
  absl::flat_hash_map<int, Expr> done;
  for (const Expr part : PartsOf({&root, 1})) {
    const Node node = part.node();
    const Expr result =
        node.is_leaf() ? of_leaf(part) : of_operation(part, done.at(node.a), done.at(node.b));
    done.emplace(part.id, result);
  }
  return done.at(root.id);
}

}  // namespace

double Compute(Op op, double a, double b) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return a / b;
    case Op::kPower:
      return std::pow(a, b);
    case Op::kLess:
      return a < b ? 1 : 0;
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kExp:
      return std::exp(a);
    case Op::kLog:
      return std::log(a);
    case Op::kSin:
      return std::sin(a);
    case Op::kCos:
      return std::cos(a);
    case Op::kSinh:
      return std::sinh(a);
    case Op::kCosh:
      return std::cosh(a);
    case Op::kTanh:
      return std::tanh(a);
    case Op::kAtan:
      return std::atan(a);
    default:
      return std::erf(a);
  }
}

Node Expr::node() const { return graph->nodes_[id]; }

bool Expr::Is(double constant) const {
  return graph->nodes_[id].op == Op::kConstant && graph->nodes_[id].constant == constant;
}

bool Expr::Uses(Op op) const { return (graph->uses_[id] & Bit(op)) != 0; }

Graph::Graph(std::vector<double> widths) : widths_(std::move(widths)) { Constant(0); }

Expr Graph::Constant(double value) { return Intern({.constant = value}); }

Expr Graph::Apply(Op op, Expr a, Expr b) {
  if (nodes_[a.id].op == Op::kConstant && nodes_[b.id].op == Op::kConstant) {
    return Constant(Compute(op, nodes_[a.id].constant, nodes_[b.id].constant));
  }
  if (const std::optional<Expr> simpler = Simpler(op, a, b)) {
    return *simpler;
  }
  if ((op == Op::kAdd || op == Op::kMultiply) && a.id > b.id) {
    std::swap(a, b);
  }
  return Intern({.op = op, .a = a.id, .b = b.id});
}

Expr Graph::Intern(const Node& node) {
  if (size() >= kMostNodes) {
    return {this};
  }
  // NaN is not equal to itself, so it cannot be a key.
  const int id = std::isnan(node.constant) ? size() : ids_.try_emplace(node, size()).first->second;
  if (id == size()) {
    nodes_.push_back(node);
    uses_.push_back(Bit(node.op) | (node.is_leaf() ? 0 : uses_[node.a] | uses_[node.b]));
  }
  return {this, id};
}

absl::Status Graph::status() const {
  return size() < kMostNodes
             ? absl::OkStatus()
             : InvalidArgument(
                   "the formulas and their derivatives take more than %d operations; simplify "
                   "them, or set enforce to soft",
                   kMostNodes);
}

Expr operator+(Expr a, Expr b) { return a.graph->Apply(Op::kAdd, a, b); }
Expr operator-(Expr a, Expr b) { return a.graph->Apply(Op::kSubtract, a, b); }
Expr operator*(Expr a, Expr b) { return a.graph->Apply(Op::kMultiply, a, b); }
Expr operator/(Expr a, Expr b) { return a.graph->Apply(Op::kDivide, a, b); }

Expr Abs(Expr a) { return a * (1 - 2 * Less(a, a.graph->Constant(0))); }
Expr Min(Expr a, Expr b) { return Less(a, b) * a + (1 - Less(a, b)) * b; }
Expr Max(Expr a, Expr b) { return Less(a, b) * b + (1 - Less(a, b)) * a; }

std::vector<Expr> PartsOf(std::span<const Expr> roots) {
  std::vector<Expr> parts;
  absl::flat_hash_set<int> seen;
  for (std::vector<Expr> waiting(roots.begin(), roots.end()); !waiting.empty();) {
    const Expr part = waiting.back();
    waiting.pop_back();
    if (!seen.insert(part.id).second) {
      continue;
    }
    parts.push_back(part);
    if (const Node node = part.node(); !node.is_leaf()) {
      waiting.push_back({part.graph, node.a});
      waiting.push_back({part.graph, node.b});
    }
  }
  std::ranges::sort(parts, {}, &Expr::id);
  return parts;
}

std::vector<Expr> LeavesOf(Expr root, Op op) {
  std::vector<Expr> leaves = PartsOf({&root, 1});
  std::erase_if(leaves, [&](Expr part) { return part.node().op != op; });
  return leaves;
}

std::vector<Node> Flatten(std::span<const Expr> roots, std::vector<int>& places) {
  const std::vector<Expr> parts = PartsOf(roots);
  const auto place = [&](int id) {
    return static_cast<int>(std::ranges::lower_bound(parts, id, {}, &Expr::id) - parts.begin());
  };
  std::vector<Node> nodes;
  nodes.reserve(parts.size());
  for (const Expr part : parts) {
    Node& node = nodes.emplace_back(part.node());
    node.a = place(node.a);
    node.b = place(node.b);
  }
  places.resize(roots.size());
  std::ranges::transform(roots, places.begin(), place, &Expr::id);
  return nodes;
}

Expr Replace(Expr root, absl::FunctionRef<Expr(Expr)> replacement) {
  return Fold(root, replacement,
              [](Expr y, Expr a, Expr b) { return y.graph->Apply(y.node().op, a, b); });
}

Expr At(Expr root, const Site& site) {
  return Replace(root, [&](Expr leaf) {
    Node node = leaf.node();
    if (node.op == Op::kCoordinate && node.index < kMostVariables && site[node.index] != kFree) {
      return leaf.graph->Constant(site[node.index]);
    }
    if (node.op != Op::kField && node.op != Op::kNetwork) {
      return leaf;
    }
    for (int v = 0; v < kMostVariables; ++v) {
      node.site[v] = node.site[v] == kFree ? site[v] : node.site[v];
    }
    return leaf.graph->Leaf(node);
  });
}

Expr Derivative(Expr root, int variable) {
  Graph& graph = *root.graph;
  const auto of_leaf = [&](Expr leaf) {
    Node node = leaf.node();
    if ((node.op != Op::kField && node.op != Op::kNetwork) || node.site[variable] != kFree) {
      return graph.Constant(node.op == Op::kCoordinate && node.index == variable ? 1 : 0);
    }
    ++node.orders[variable];
    return (node.op == Op::kField ? 1 : 2 / graph.width(variable)) * graph.Leaf(node);
  };
  return Fold(root, of_leaf, ChainRule);
}

Expr Derivative(Expr root, const Orders& orders) {
  for (int variable = 0; variable < kMostVariables; ++variable) {
    for (int i = 0; i < orders[variable]; ++i) {
      root = Derivative(root, variable);
    }
  }
  return root;
}

Expr Partial(Expr root, Expr leaf) {
  return Fold(
      root, [&](Expr other) { return root.graph->Constant(other.id == leaf.id ? 1 : 0); },
      ChainRule);
}

}  // namespace leadline::physics
