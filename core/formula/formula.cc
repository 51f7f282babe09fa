#include "core/formula/formula.h"

#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/formula/tokens.h"

namespace leadline {
namespace {

using Kind = FormulaNode::Kind;

struct Operator {
  std::string_view symbol;
  Kind kind;
};

constexpr Operator kOr[] = {{"or", Kind::kOr}};
constexpr Operator kAnd[] = {{"and", Kind::kAnd}};
constexpr Operator kComparisons[] = {{"==", Kind::kEqual},         {"=", Kind::kEqual},
                                     {"!=", Kind::kNotEqual},      {"<", Kind::kLess},
                                     {"<=", Kind::kLessOrEqual},   {">", Kind::kGreater},
                                     {">=", Kind::kGreaterOrEqual}};
constexpr Operator kSums[] = {{"+", Kind::kAdd}, {"-", Kind::kSubtract}};
constexpr Operator kProducts[] = {{"*", Kind::kMultiply}, {"/", Kind::kDivide}};

// Recursive descent. Each rule returns the index of its node.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  absl::StatusOr<Formula> Parse() && {
    RETURN_IF_ERROR(Either().status());
    if (Peek().kind != Token::Kind::kEnd) {
      return Expected("an operator");
    }
    return std::move(formula_);
  }

 private:
  using Node = absl::StatusOr<int>;
  using Rule = Node (Parser::*)();

  Node Either() { return LeftToRight(kOr, &Parser::Both); }
  Node Both() { return LeftToRight(kAnd, &Parser::Negation); }
  Node Sum() { return LeftToRight(kSums, &Parser::Product); }
  Node Product() { return LeftToRight(kProducts, &Parser::Signed); }

  Node LeftToRight(std::span<const Operator> operators, Rule operand) {
    ASSIGN_OR_RETURN(int left, (this->*operand)());
    while (const std::optional<Kind> kind = TakeOneOf(operators)) {
      const Token& symbol = Last();
      ASSIGN_OR_RETURN(const int right, (this->*operand)());
      ASSIGN_OR_RETURN(left, Add(*kind, symbol, {left, right}));
    }
    return left;
  }

  Node Negation() { return Take("not") ? Prefix(Kind::kNot, &Parser::Negation) : Comparison(); }

  Node Comparison() {
    ASSIGN_OR_RETURN(int left, Sum());
    if (Sees("in") || (Sees("not") && Sees("in", 1))) {
      return Membership(left);
    }
    std::optional<int> chain;
    while (const std::optional<Kind> kind = TakeOneOf(kComparisons)) {
      const Token& symbol = Last();
      ASSIGN_OR_RETURN(const int right, Sum());
      ASSIGN_OR_RETURN(int link, Add(*kind, symbol, {left, right}));
      if (chain) {
        ASSIGN_OR_RETURN(link, Add(Kind::kAnd, symbol, {*chain, link}));
      }
      chain = link;
      left = right;
    }
    return chain.value_or(left);
  }

  Node Membership(int value) {
    const Token& symbol = Peek();
    const bool negated = Take("not");
    Take("in");
    if (!Take("[") && !Take("(")) {
      return Expected("a list such as [\"a\", \"b\"]");
    }
    ASSIGN_OR_RETURN(const int list, Items(Kind::kList, Last(), Last().text == "[" ? "]" : ")"));
    ASSIGN_OR_RETURN(const int member, Add(Kind::kIn, symbol, {value, list}));
    return negated ? Add(Kind::kNot, symbol, {member}) : member;
  }

  Node Signed() {
    if (Take("-")) {
      return Prefix(Kind::kNegate, &Parser::Signed);
    }
    if (Take("+")) {
      return Nested(&Parser::Signed);
    }
    ASSIGN_OR_RETURN(const int base, Operand());
    if (!Take("^")) {
      return base;
    }
    const Token& symbol = Last();
    ASSIGN_OR_RETURN(const int exponent, Nested(&Parser::Signed));
    return Add(Kind::kPower, symbol, {base, exponent});
  }

  Node Operand() {
    const Token& token = Peek();
    if (Take("(")) {
      ASSIGN_OR_RETURN(const int inner, Nested(&Parser::Either));
      return Take(")") ? Node(inner) : Expected("an operator or \")\"");
    }
    if (Take("[")) {
      return Items(Kind::kList, token, "]");
    }
    if (token.kind == Token::Kind::kSymbol || token.kind == Token::Kind::kEnd) {
      return Expected("a number, a name or \"(\"");
    }
    ++next_;
    if (token.kind == Token::Kind::kName) {
      return Take("(") ? Items(Kind::kCall, token, ")") : Add(Kind::kName, token, {});
    }
    return Add(token.kind == Token::Kind::kNumber ? Kind::kNumber : Kind::kText, token, {});
  }

  // A list's items or a call's arguments, up to and including `close`.
  Node Items(Kind kind, const Token& token, std::string_view close) {
    std::vector<int> items;
    bool keywords = false;
    while (!Take(close)) {
      const Token& first = Peek();
      const bool keyword = kind == Kind::kCall && first.kind == Token::Kind::kName && Sees("=", 1);
      if (keywords && !keyword) {
        return Expected("another name=value, or \")\"");
      }
      keywords = keyword;
      next_ += keyword ? 2 : 0;
      ASSIGN_OR_RETURN(int item, Nested(&Parser::Either));
      if (keyword) {
        ASSIGN_OR_RETURN(item, Add(Kind::kKeyword, first, {item}));
      }
      items.push_back(item);
      if (!Take(",") && !Sees(close)) {
        return Expected("\",\" or " + Quoted(close));
      }
    }
    return Add(kind, token, std::move(items));
  }

  Node Prefix(Kind kind, Rule operand) {
    const Token& symbol = Last();
    ASSIGN_OR_RETURN(const int child, Nested(operand));
    return Add(kind, symbol, {child});
  }

  Node Nested(Rule rule) {
    if (++depth_ > Formula::kMostNesting) {
      return FormulaError(
          Peek().position,
          absl::StrFormat("the formula is nested more than %d deep", Formula::kMostNesting));
    }
    Node node = (this->*rule)();
    --depth_;
    return node;
  }

  Node Add(Kind kind, const Token& token, std::vector<int> children) {
    int size = 1;
    for (const int child : children) {
      size += sizes_[child];
    }
    if (size > Formula::kMostNodes) {
      return FormulaError(
          token.position,
          absl::StrFormat("the formula has more than %d parts; split it up", Formula::kMostNodes));
    }
    sizes_.push_back(size);
    formula_.nodes.push_back({kind, token.position, token.number, token.text, std::move(children)});
    return static_cast<int>(sizes_.size()) - 1;
  }

  [[nodiscard]] const Token& Peek() const { return tokens_[next_]; }
  [[nodiscard]] const Token& Last() const { return tokens_[next_ - 1]; }

  [[nodiscard]] bool Sees(std::string_view symbol, int ahead = 0) const {
    const Token& token = tokens_[next_ + ahead];
    return token.kind == Token::Kind::kSymbol && token.text == symbol;
  }

  bool Take(std::string_view symbol) {
    const bool seen = Sees(symbol);
    next_ += seen ? 1 : 0;
    return seen;
  }

  std::optional<Kind> TakeOneOf(std::span<const Operator> operators) {
    for (const Operator& candidate : operators) {
      if (Take(candidate.symbol)) {
        return candidate.kind;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] absl::Status Expected(const std::string& what) const {
    std::string found = Peek().kind == Token::Kind::kEnd ? "the end" : Quoted(Peek().text);
    if (next_ > 0 && Peek().kind == Token::Kind::kName && Last().kind != Token::Kind::kSymbol) {
      found += "; write * to multiply, or put a name that has spaces in `backticks`";
    }
    return FormulaError(Peek().position, "expected " + what + ", but found " + found);
  }

  const std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  Formula formula_;
  // For each node, how many a walk from it visits.
  std::vector<int> sizes_;
};

}  // namespace

absl::StatusOr<Formula> ParseFormula(std::string_view source) {
  if (source.size() > Formula::kMostBytes) {
    return InvalidArgument("the formula is %d bytes long, and the limit is %d", source.size(),
                           Formula::kMostBytes);
  }
  ASSIGN_OR_RETURN(std::vector<Token> tokens, Tokenize(source));
  return Parser(std::move(tokens)).Parse();
}

absl::Status FormulaError(int position, std::string_view message) {
  return InvalidArgument("at character %d: %s", position, std::string(message));
}

std::string FormulaName(std::string_view name) {
  std::string text(name);
  const auto tokens = Tokenize(name);
  if (tokens.ok() && tokens->front().kind == Token::Kind::kName && tokens->front().text == name) {
    return text;
  }
  return absl::StrFormat("`%s`", absl::StrReplaceAll(text, {{"`", "``"}}));
}

}  // namespace leadline
