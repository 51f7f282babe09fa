// The one parser for everything that users write as a formula. From loosest to tightest:
//
//   or;  and;  not;  == = != < <= > >= in, not in;  + -;  * /;  unary -;  ^ ** (right to left)
//
// Operands are numbers, names, `any other name`, 'texts' or "texts", calls with positional and
// keyword arguments, and [lists]. What the names mean is up to the caller.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace leadline {

struct FormulaNode {
  enum class Kind {
    // No children.
    kNumber,
    kName,
    kText,
    // Any number of children. A call's keyword arguments follow its positional ones.
    kCall,
    kList,
    // One child. kKeyword is `text`=child, among a call's arguments.
    kKeyword,
    kNegate,
    kNot,
    // Two children. `a <= b <= c` becomes `a <= b and b <= c`, with b shared.
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kPower,
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kAnd,
    kOr,
    // A value and a kList. `a not in b` becomes `not (a in b)`.
    kIn,
  };

  Kind kind = Kind::kNumber;
  // Of the operand or operator in the source, in characters from 1.
  int position = 0;
  double number = 0;
  // The name, the text, the function called or the keyword.
  std::string text;
  // Indexes into Formula::nodes.
  std::vector<int> children;
};

struct Formula {
  static constexpr int kMostBytes = 65536;
  // A shared node counts each time it is used, so this bounds the time and depth of any walk.
  static constexpr int kMostNodes = 4000;
  static constexpr int kMostNesting = 50;

  // Children come before their parents, so the last node is the root.
  std::vector<FormulaNode> nodes;

  [[nodiscard]] const FormulaNode& root() const { return nodes.back(); }
  [[nodiscard]] const FormulaNode& child(const FormulaNode& node, int i) const {
    return nodes[node.children[i]];
  }
};

absl::StatusOr<Formula> ParseFormula(std::string_view source);

// "at character 7: `message`", for errors found in parsing or afterwards.
absl::Status FormulaError(int position, std::string_view message);

// A name as a formula must spell it: in backticks, unless it is a plain word.
std::string FormulaName(std::string_view name);

}  // namespace leadline
