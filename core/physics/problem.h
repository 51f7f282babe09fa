// A problem as its options state it: equations and conditions in fields, over a domain.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/physics/binder.h"
#include "core/physics/domain.h"
#include "leadline/v1/physics.pb.h"

namespace leadline::physics {

inline constexpr int kMostFields = 16;
inline constexpr int kMostUnknowns = 32;

// An equation or a condition.
struct Statement {
  std::string text;
  // How an error about it begins: "option conditions: item 2".
  std::string origin;
  // Its left side less its right.
  Expr residual;
  Place place{};
};

struct Unknown {
  std::string name;
  // In terms of its parameter, which starts at 0 and is of unit scale.
  Expr value;
};

// u = a + b * network.
struct Trial {
  Expr a;
  Expr b;
};

struct Problem {
  std::unique_ptr<Graph> graph;
  Domain domain;
  std::vector<std::string> fields;
  std::vector<Unknown> unknowns;
  std::vector<Statement> equations;
  std::vector<Statement> conditions;
  // For each field, the user's own trial function and scale.
  std::vector<std::optional<Trial>> trials;
  std::vector<std::optional<double>> scales;

  // A name that is among the data's `columns` is taken to be a field, if it means nothing else.
  static absl::StatusOr<Problem> Of(const v1::PinnOptions& options,
                                    const std::vector<std::string>& columns);

  [[nodiscard]] std::optional<Expr> FindField(const std::string& name) const {
    return Scope{*graph, domain, {}, fields}.FindField(name);
  }
  // The variable whose conditions are all at its low end, if the problem can be solved for any
  // shorter span of it; otherwise -1.
  [[nodiscard]] int Time() const;
  // The most times that the equations differentiate a field by a variable.
  [[nodiscard]] int OrderIn(int field, int variable) const;
};

}  // namespace leadline::physics
