#include "core/formula/formula.h"

#include "core/base/random.h"
#include "core/base/spelling.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

using ::testing::HasSubstr;

std::string Prefixed(const Formula& formula, const FormulaNode& node) {
  std::string text = node.kind == FormulaNode::Kind::kAnd ? "and" : node.text;
  for (const int child : node.children) {
    text += " " + Prefixed(formula, formula.nodes[child]);
  }
  return node.children.empty() ? text : "(" + text + ")";
}

std::string Parsed(const std::string& source) {
  const auto formula = ParseFormula(source);
  return formula.ok() ? Prefixed(*formula, formula->root()) : ErrorOf(formula);
}

std::string Repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) {
    result += text;
  }
  return result;
}

TEST(Formula, FollowsTheUsualPrecedence) {
  EXPECT_EQ(Parsed("a - b - c * -d / 2"), "(- (- a b) (/ (* c (- d)) 2))");
  EXPECT_EQ(Parsed("-a ** b ^ -c"), "(- (^ a (^ b (- c))))");
  EXPECT_EQ(Parsed("not a = 1 or b > 2 AND c != 'x'"), "(or (not (= a 1)) (and (> b 2) (!= c x)))");
  EXPECT_EQ(Parsed("1 <= a < .5e1"), "(and (<= 1 a) (< a .5e1))");
}

TEST(Formula, ReadsCallsListsAndOddNames) {
  EXPECT_EQ(Parsed("f(x, k=[1, 2], j=g())"), "(f x (k ([ 1 2)) (j g))");
  EXPECT_EQ(Parsed("base in ['it''s', “b”]"), "(in base ([ it's b))");
  EXPECT_EQ(Parsed("`Temp (°C)`×2≤größe−In"), "(<= (* Temp (°C) 2) (- größe In))");
  EXPECT_EQ(ParseFormula("a not in [1]")->root().kind, FormulaNode::Kind::kNot);
  EXPECT_EQ(ParseFormula("2.5e-3")->root().number, 0.0025);
  for (const std::string name : {"x1", "a b", "and", "2x", "a`b", "`a`", ""}) {
    EXPECT_EQ(ParseFormula(FormulaName(name))->root().text, name);
  }
}

TEST(Formula, ErrorsGiveThePositionInCharacters) {
  EXPECT_THAT(Parsed("größe + * 2"), HasSubstr("at character 9: expected a number"));
  EXPECT_THAT(Parsed("2 x"), HasSubstr("write * to multiply"));
  EXPECT_THAT(Parsed("(a + b"), HasSubstr("at character 7: expected an operator or \")\""));
  EXPECT_THAT(Parsed("a == 'b"), HasSubstr("at character 6: this ' is never closed"));
  EXPECT_THAT(Parsed("a && b"), HasSubstr("write and, or, not"));
  EXPECT_THAT(Parsed("1e999"), HasSubstr("not a number"));
  EXPECT_THAT(Parsed(""), HasSubstr("found the end"));
}

TEST(Formula, HasLimitsAboveWhatPeopleWrite) {
  EXPECT_OK(ParseFormula(Repeated("0.5 * x + ", 900) + "1 <= 3"));
  EXPECT_THAT(Parsed(Repeated("x+", 3000) + "1"), HasSubstr("more than 4000 parts"));
  EXPECT_THAT(Parsed(Repeated("1<(", 40) + "x" + Repeated(")<2", 40)), HasSubstr("4000 parts"));
  EXPECT_THAT(Parsed(Repeated(" ", 70000)), HasSubstr("the limit is 65536"));
  for (const char* opening : {"(", "-", "+", "not ", "[", "f(", "2^"}) {
    EXPECT_THAT(Parsed(Repeated(opening, 5000)), HasSubstr("nested more than 50 deep"));
  }
}

TEST(Formula, RandomTextParsesOrGivesAPosition) {
  const std::vector<std::string> pieces = {"a", "1", "(", ")", "[",   "]",     ",",    "=",
                                           "-", "^", "'", "`", " in", " not ", "\xC3", "."};
  Random random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string source;
    for (int length = random.Below(8); length > 0; --length) {
      source += pieces[random.Below(pieces.size())];
    }
    EXPECT_THAT(ErrorOf(ParseFormula(source)), testing::AnyOf("OK", HasSubstr("at character")));
  }
}

TEST(Spelling, SuggestsACloseNameOrListsThem) {
  const std::vector<std::string> known = {"Temp (°C)", "yield", "flow_rate"};
  EXPECT_EQ(DidYouMean("yeild", known), "; did you mean \"yield\"?");
  EXPECT_EQ(DidYouMean("Flow Rate", known), "; did you mean \"flow_rate\"?");
  EXPECT_EQ(DidYouMean("temp", known), "; did you mean \"Temp (°C)\"?");
  EXPECT_EQ(DidYouMean("x", known), "; the choices are \"Temp (°C)\", \"yield\", \"flow_rate\"");
}

}  // namespace
}  // namespace leadline
