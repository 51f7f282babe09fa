// Symbolic arithmetic and differentiation, in which equations and trial functions are combined.
// Equal expressions are one node, so whatever several derivatives share is computed once.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace leadline::physics {

inline constexpr int kMostVariables = 4;
inline constexpr int kMostOrder = 4;

// How many times a function is differentiated by each variable.
using Orders = std::array<uint8_t, kMostVariables>;
inline int Total(const Orders& orders) { return orders[0] + orders[1] + orders[2] + orders[3]; }

// The values at which some variables are held.
using Site = std::array<double, kMostVariables>;
inline constexpr double kFree = std::numeric_limits<double>::infinity();
inline constexpr Site kAnywhere = {kFree, kFree, kFree, kFree};

// Models store these numbers.
enum class Op {
  kConstant = 0,
  // A column of the points: a variable or, after those, a measurement.
  kCoordinate = 1,
  kParameter = 2,
  // A derivative of a field.
  kField = 3,
  // A derivative of one of the network's outputs by its own inputs, which run from -1 to 1.
  kNetwork = 4,
  kAdd = 5,
  kSubtract = 6,
  kMultiply = 7,
  kDivide = 8,
  kPower = 9,
  // 1 or 0. Every kink and jump is made from it.
  kLess = 10,
  kSqrt = 11,
  kExp = 12,
  kLog = 13,
  kSin = 14,
  kCos = 15,
  kSinh = 16,
  kCosh = 17,
  kTanh = 18,
  kAtan = 19,
  kErf = 20,
};
inline constexpr Op kLastOp = Op::kErf;

// A sole operand is both `a` and `b`.
double Compute(Op op, double a, double b);

struct Node {
  Op op = Op::kConstant;
  int a = 0;
  int b = 0;
  double constant = 0;
  // Which coordinate, parameter or field.
  int index = 0;
  Orders orders = {};
  Site site = kAnywhere;

  [[nodiscard]] bool is_leaf() const { return op < Op::kAdd; }
  bool operator==(const Node&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Node& n) {
    return Hash::combine(std::move(hash), n.op, n.a, n.b, n.constant, n.index, n.orders, n.site);
  }
};

class Graph;

// A handle to a node. Arithmetic on it adds to its graph, which one thread may do at a time.
struct Expr {
  Graph* graph = nullptr;
  int id = 0;

  [[nodiscard]] Node node() const;
  [[nodiscard]] bool Is(double constant) const;
  // Whether it is made with that operation, or that kind of leaf.
  [[nodiscard]] bool Uses(Op op) const;
};

class Graph {
 public:
  static constexpr int kMostNodes = 50'000;

  // The width of each variable's interval.
  explicit Graph(std::vector<double> widths);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Expr Constant(double value);
  Expr Leaf(const Node& leaf) { return Intern(leaf); }
  // Folds constants, and drops what is multiplied by 0.
  Expr Apply(Op op, Expr a, Expr b);

  // Fails once the graph has grown too large, after which its expressions mean nothing.
  [[nodiscard]] absl::Status status() const;
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] double width(int variable) const { return widths_[variable]; }

 private:
  friend struct Expr;

  Expr Intern(const Node& node);

  std::vector<double> widths_;
  std::vector<Node> nodes_;
  // For each node, a bit for each operation beneath it.
  std::vector<uint32_t> uses_;
  absl::flat_hash_map<Node, int> ids_;
};

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
inline Expr operator+(Expr a, double b) { return a + a.graph->Constant(b); }
inline Expr operator-(double a, Expr b) { return b.graph->Constant(a) - b; }
inline Expr operator*(double a, Expr b) { return b.graph->Constant(a) * b; }
inline Expr Apply(Op op, Expr a) { return a.graph->Apply(op, a, a); }
inline Expr Less(Expr a, Expr b) { return a.graph->Apply(Op::kLess, a, b); }
Expr Abs(Expr a);
Expr Min(Expr a, Expr b);
Expr Max(Expr a, Expr b);

// Each node that `roots` are made of, after its operands.
std::vector<Expr> PartsOf(std::span<const Expr> roots);
// Those that are leaves of one kind.
std::vector<Expr> LeavesOf(Expr root, Op op);
// The same as a list of their own, in which `a` and `b` are places. `places` gets the roots'.
std::vector<Node> Flatten(std::span<const Expr> roots, std::vector<int>& places);

// With each leaf replaced by what `replacement` gives for it.
Expr Replace(Expr root, absl::FunctionRef<Expr(Expr leaf)> replacement);
// With the variables held at `site`.
Expr At(Expr root, const Site& site);

Expr Derivative(Expr root, int variable);
Expr Derivative(Expr root, const Orders& orders);
// With every other leaf held still.
Expr Partial(Expr root, Expr leaf);

}  // namespace leadline::physics
