#include "core/campaign/problem.h"

#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/candidate_scales.h"
#include "core/campaign/definition.h"
#include "core/campaign/space/point_set.h"
#include "core/campaign/space/repair.h"
#include "core/campaign/surrogate/level_gaps.h"

namespace leadline::campaign {
namespace {

absl::StatusOr<double> ReadValue(const Axis& axis, const v1::Value& value) {
  if (axis.categorical()) {
    const std::string text = value.text().empty() ? NumberText(value.number()) : value.text();
    if (const std::optional<int> level = axis.Level(text)) {
      return *level;
    }
    const auto& levels = axis.parameter().levels();
    return InvalidArgument("%s has no level %s%s", Quoted(axis.name()), Quoted(text),
                           DidYouMean(text, {levels.begin(), levels.end()}));
  }
  if (!value.text().empty()) {
    return InvalidArgument("%s is the text %s; give a number", Quoted(axis.name()),
                           Quoted(value.text()));
  }
  if (!std::isfinite(value.number())) {
    return InvalidArgument("%s is %g; give a finite number", Quoted(axis.name()), value.number());
  }
  return value.number();
}

absl::Status CompileCandidates(Problem& problem) {
  const Region region = problem.Everywhere();
  PointSet seen(problem.axes);
  bool any_allowed = false;
  for (int i = 0; i < problem.definition.candidates_size(); ++i) {
    const auto fail = [&](const absl::Status& status) {
      return Within(absl::StrFormat("candidate %d", i + 1), status);
    };
    absl::StatusOr<Point> point = problem.ReadSettings(problem.definition.candidates(i).values());
    if (!point.ok()) {
      return fail(point.status());
    }
    Point filled = *point;
    for (Index j = 0; j < filled.size(); ++j) {
      if (const Axis& axis = problem.axes[j]; axis.parameter().context()) {
        (*point)[j] = NAN;
        filled[j] = region.Across(j, 0.5);
      } else if (std::isnan(filled[j])) {
        return fail(InvalidArgument("%s has no value; give every parameter", Quoted(axis.name())));
      }
    }
    any_allowed = any_allowed || region.Allows(filled);
    if (seen.Insert(filled)) {
      problem.candidates.push_back(*std::move(point));
    }
  }
  return any_allowed ? absl::OkStatus()
                     : InvalidArgument("candidates: none lies within the bounds, steps and rules");
}

std::optional<Point> FindAllowedPoint(const Region& region) {
  // Some tenths of a second at most, for rules that cannot be met.
  constexpr double kMostListed = 1e5;
  const int draws = std::max(20, 2000 / std::max<int>(region.dimensions(), region.rules().size()));
  Random random(0, "witness");
  std::optional<Point> found;
  for (int i = 0; i < draws && !found; ++i) {
    found = Repair(region, region.Draw(random), random);
  }
  if (!found && region.size() * region.rules().size() <= kMostListed) {
    region.Enumerate([&](const Point& point) {
      found = point;
      return false;
    });
  }
  return found;
}

// Names the first rule that cannot be met along with those before it.
absl::Status ExplainImpossibleRules(const Problem& problem) {
  const auto& sources = problem.definition.rules();
  int possible = 0;
  for (int impossible = sources.size(); impossible - possible > 1;) {
    const int middle = (possible + impossible) / 2;
    ASSIGN_OR_RETURN(const Rules some,
                     Rules::Compile({sources.begin(), sources.begin() + middle}, problem.axes));
    (FindAllowedPoint(Region(problem.axes, some)) ? possible : impossible) = middle;
  }
  return InvalidArgument(
      "rules: no point within the bounds and steps was found that obeys %s%s; loosen it or widen "
      "the bounds",
      Quoted(sources[possible]), possible > 0 ? " along with the rules before it" : "");
}

}  // namespace

absl::StatusOr<Point> Problem::ReadSettings(const Values& values) const {
  Point point = Point::Constant(std::ssize(axes), NAN);
  for (int i = 0; i < values.size(); ++i) {
    const std::string& name = values[i].name();
    if (name.empty()) {
      continue;
    }
    const std::optional<int> j = FindAxis(axes, name, i);
    if (!j) {
      std::vector<std::string> names;
      for (const Axis& axis : axes) {
        names.push_back(axis.name());
      }
      return InvalidArgument("there is no parameter %s%s", Quoted(name), DidYouMean(name, names));
    }
    if (!std::isnan(point[*j])) {
      return InvalidArgument("%s is given twice; remove one", Quoted(name));
    }
    ASSIGN_OR_RETURN(point[*j], ReadValue(axes[*j], values[i]));
  }
  return point;
}

absl::StatusOr<Point> Problem::ReadPoint(const Values& values) const {
  ASSIGN_OR_RETURN(Point point, ReadSettings(values));
  point = point.array().isNaN().select(past_values, point);
  for (Index j = 0; j < point.size(); ++j) {
    if (std::isnan(point[j])) {
      return InvalidArgument("%s has no value; give every parameter", Quoted(axes[j].name()));
    }
  }
  return point;
}

Values Problem::WriteSettings(const Point& point) const {
  Values values;
  for (Index j = 0; j < point.size(); ++j) {
    if (std::isnan(point[j])) {
      continue;
    }
    v1::Value& value = *values.Add();
    value.set_name(axes[j].name());
    if (axes[j].categorical()) {
      value.set_text(axes[j].parameter().levels(static_cast<int>(point[j])));
    } else {
      value.set_number(point[j]);
    }
  }
  return values;
}

absl::StatusOr<std::shared_ptr<const Problem>> Compile(v1::CampaignDefinition definition) {
  auto problem = std::make_shared<Problem>();
  ASSIGN_OR_RETURN(problem->definition, ResolveDefinition(std::move(definition)));
  const v1::CampaignDefinition& resolved = problem->definition;
  for (const v1::Parameter& parameter : resolved.parameters()) {
    const Axis& axis = problem->axes.emplace_back(parameter);
    problem->inputs.push_back(
        {.categorical = axis.categorical(), .level_gaps = LevelGaps(parameter)});
  }
  ASSIGN_OR_RETURN(problem->outputs, CompileOutputs(resolved));
  ASSIGN_OR_RETURN(
      problem->rules,
      Rules::Compile({resolved.rules().begin(), resolved.rules().end()}, problem->axes));

  absl::StatusOr<Point> past_values = problem->ReadSettings(resolved.past_values());
  RETURN_IF_ERROR(Within("past_values", past_values.status()));
  problem->past_values = *std::move(past_values);

  if (!resolved.candidates().empty()) {
    RETURN_IF_ERROR(CompileCandidates(*problem));
    ScaleByCandidates(*problem);
  } else if (std::optional<Point> witness = FindAllowedPoint(problem->Everywhere())) {
    problem->witness = *std::move(witness);
  } else {
    return ExplainImpossibleRules(*problem);
  }
  return problem;
}

const v1::CampaignDefinition& ResolvedDefinition(const Problem& problem) {
  return problem.definition;
}

std::vector<std::string> OutputNames(const Problem& problem) {
  std::vector<std::string> names;
  names.reserve(problem.outputs.size());
  for (const Output& output : problem.outputs) {
    names.push_back(output.name);
  }
  return names;
}

absl::StatusOr<Values> CheckSettings(const Problem& problem, const Values& values, bool complete) {
  ASSIGN_OR_RETURN(const Point point,
                   complete ? problem.ReadPoint(values) : problem.ReadSettings(values));
  return problem.WriteSettings(point);
}

}  // namespace leadline::campaign
