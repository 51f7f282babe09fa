#include "core/campaign/problem.h"
#include "tests/core/campaign/simulated_lab.h"
#include "tests/support/status_matchers.h"

namespace leadline::campaign {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kUsual =
    "objectives {name: 'y' goal: 'minimize'} parameters {name: 'x' high: 1} ";

TEST(Compile, MistakesNameTheFieldAndTheFix) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"parameters {name: 't' low: 5 high: 2}", "parameter \"t\": low (5) must be below high (2)"},
      {"parameters {name: 't' high: nan}", "parameter \"t\": high is nan"},
      {"parameters {name: 't' high: 1 log: true}", "log needs a low above 0"},
      {"parameters {name: 't' high: 1 step: 2}", "wider than the range"},
      {"parameters {name: 't' low: 0.5 high: 4 integer: true}", "whole low"},
      {"parameters {name: 't' high: 1 levels: 'a'}", "exactly one of"},
      {"parameters {name: 't' levels: ['a', 'a']}", "listed twice"},
      {"parameters {name: 't' levels: ['a', 'b'] properties {name: 'p' values: 1}}",
       "one for each of the 2"},
      {"parameters {name: 't' high: 9 step: 3 max_move: 1}", "could never move"},
      {"parameters {name: 'X' high: 1}", "has this name"},
      {"parameters {high: 1}", "give it a name"},
      {"objectives {name: 'z' goal: 'maximise'}", "did you mean \"maximize\"?"},
      {"objectives {name: 'z' goal: 'minimize' target: 3}", "set goal to \"target\""},
      {"effort: 'slow'", "effort is \"slow\""},
      {"budget: -1", "budget is -1"},
      {"rules: 'x + 1'", "not a condition"},
      {"rules: 'y < 1'", "unknown name \"y\""},
      {"rules: ['x > 0.5', 'x < 0.4', 'x < 2']",
       "obeys \"x < 0.4\" along with the rules before it"},
      {"parameters {name: 't' high: 1 step: 0.2} rules: 't == 0.5'",
       "no point within the bounds and steps"},
      {"limits: 'x < 1'", "move it to rules"},
      {"limits: 'a + b < 1'", "compares one output with a number"},
      {"limits: ['z > 2', 'z < 1']", "leave no room"},
      {"past_values {name: 'w'}", "past_values: there is no parameter \"w\""},
      {"candidates {values {name: 'x' text: 'big'}}", "candidate 1: \"x\" is the text \"big\""},
      {"candidates {values {name: 'x' number: 3}}", "none lies within"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(ErrorOf(Compile(Definition(kUsual + text))), HasSubstr(message)) << text;
  }
}

TEST(Compile, DropsBlankEntriesAndIsIdempotent) {
  ASSERT_OK_AND_ASSIGN(const auto plain, Compile(Definition(kUsual)));
  ASSERT_OK_AND_ASSIGN(
      const auto padded,
      Compile(Definition(std::string(kUsual) + "parameters {} objectives {} rules: '' limits: ' ' "
                                               "candidates {values {}} past_values {}")));
  ASSERT_OK_AND_ASSIGN(const auto again, Compile(plain->definition));
  EXPECT_EQ(padded->definition.DebugString(), plain->definition.DebugString());
  EXPECT_EQ(again->definition.DebugString(), plain->definition.DebugString());
}

TEST(Compile, TakesParametersFromCandidates) {
  ASSERT_OK_AND_ASSIGN(const auto problem, Compile(Definition(R"(
      objectives {name: 'y' goal: 'maximize'} limits: ['Y >= 3', '1 < ph < 2']
      candidates {values {name: 't' number: 7} values {name: 's' text: 'b'}}
      candidates {values {name: 's' text: 'a'} values {name: 't' number: -2}})")));
  EXPECT_EQ(problem->axes[0].low(), -2);
  EXPECT_EQ(problem->axes[0].high(), 7);
  EXPECT_THAT(problem->definition.parameters(1).levels(), ElementsAre("a", "b"));
  EXPECT_THAT(OutputNames(*problem), ElementsAre("y", "ph"));
  EXPECT_EQ(problem->outputs[0].high, -3);
}

TEST(Compile, ExpectsFineDetailOnlyWhereCandidatesCanShowIt) {
  v1::CampaignDefinition definition = Definition("objectives {name: 'y' goal: 'maximize'}");
  for (int i = 0; i < 7 * 3 * 5; ++i) {
    auto& candidate = *definition.add_candidates();
    for (const auto& [name, number] :
         Numbers{{"fine", i % 7}, {"coarse", i % 3}, {"part", i % 5}, {"rest", 4 - i % 5}}) {
      v1::Value& value = *candidate.add_values();
      value.set_name(name);
      value.set_number(number);
    }
  }
  ASSERT_OK_AND_ASSIGN(const auto problem, Compile(definition));
  const auto reach = [&](const char* name) {
    return problem->inputs[*FindAxis(problem->axes, name, 0)].reach;
  };
  EXPECT_LT(reach("fine"), 1);
  EXPECT_THAT((std::vector{reach("coarse"), reach("part"), reach("rest")}), testing::Each(1));
}

TEST(Axis, GridValuesAreTheDecimalsThatUsersWrite) {
  const auto values = [](const std::string& text) {
    const Axis axis(Definition("parameters {" + text + "}").parameters(0));
    std::vector<std::string> printed;
    printed.reserve(axis.count());
    for (int i = 0; i < axis.count(); ++i) {
      printed.push_back(NumberText(axis.At(i)));
    }
    return printed;
  };
  EXPECT_THAT(values("low: 0.1 high: 0.3 step: 0.1"), ElementsAre("0.1", "0.2", "0.3"));
  EXPECT_THAT(values("low: -0.3 high: 0.15 step: 0.1"),
              ElementsAre("-0.3", "-0.2", "-0.1", "0", "0.1"));
  EXPECT_THAT(values("low: 4e-7 high: 7e-7 step: 1e-7"),
              ElementsAre("4e-07", "5e-07", "6e-07", "7e-07"));
  EXPECT_THAT(values("low: 1 high: 3.5 integer: true"), ElementsAre("1", "2", "3"));
}

}  // namespace
}  // namespace leadline::campaign
