// What the names in a problem's formulas mean.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formula/formula.h"
#include "core/physics/domain.h"

namespace leadline::physics {

// A name such as u_xt, taken apart.
struct Suffixed {
  std::string stem;
  Orders orders = {};
  // Its suffix is n, for the outward normal.
  bool normal = false;
};
// Each way to read `name`, with the whole of it as the stem first.
std::vector<Suffixed> WaysToRead(const std::string& name, const Domain& domain);

// "u", or "u_xxt".
std::string DerivativeName(const std::string& field, const Orders& orders, const Domain& domain);
// Those of the first and second order, and of the third and fourth in one variable.
std::vector<Orders> UsualDerivatives(int variables);

bool IsFunction(std::string_view name);

struct Scope {
  Graph& graph;
  const Domain& domain;
  // Both the known and the unknown.
  std::map<std::string, Expr> constants{};
  std::vector<std::string> fields{};
  // Fields may be given arguments, as in u(0, t), and have a normal derivative.
  bool in_condition = false;

  // The field or derivative of that name.
  [[nodiscard]] std::optional<Expr> FindField(const std::string& name) const;

  // Comparisons are the numbers 1 and 0.
  [[nodiscard]] absl::StatusOr<Expr> Bind(const Formula& formula, const FormulaNode& node) const;
  // Of inequalities joined by and, or and not: a number that is positive where they are false.
  [[nodiscard]] absl::StatusOr<Expr> Level(const Formula& formula, const FormulaNode& node) const;
};

}  // namespace leadline::physics
