#include "core/campaign/candidate_columns.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/outputs.h"

namespace leadline::campaign {
namespace {

struct Cells {
  std::set<double> numbers;
  std::set<std::string> texts;
};

void Span(const Cells& cells, v1::Parameter& parameter) {
  if (!cells.texts.empty()) {
    parameter.mutable_levels()->Add(cells.texts.begin(), cells.texts.end());
  } else if (cells.numbers.size() > 1) {
    parameter.set_low(*cells.numbers.begin());
    parameter.set_high(*cells.numbers.rbegin());
  } else {
    parameter.add_values(cells.numbers.empty() ? 0 : *cells.numbers.begin());
  }
}

absl::Status DropOutputColumns(v1::CampaignDefinition& definition) {
  ASSIGN_OR_RETURN(const std::vector<std::string> outputs, DeclaredOutputs(definition));
  const auto is_output = [&](const v1::Value& value) {
    return std::ranges::any_of(outputs, [&](const std::string& output) {
      return absl::EqualsIgnoreCase(output, value.name());
    });
  };
  for (v1::Point& candidate : *definition.mutable_candidates()) {
    auto& values = *candidate.mutable_values();
    values.erase(std::remove_if(values.begin(), values.end(), is_output), values.end());
  }
  return absl::OkStatus();
}

}  // namespace

bool HasDomain(const v1::Parameter& parameter) {
  return parameter.low() != 0 || parameter.high() != 0 || !parameter.values().empty() ||
         !parameter.levels().empty();
}

bool LeavesParametersToCandidates(const v1::CampaignDefinition& definition) {
  return std::ranges::all_of(definition.parameters(), [](const v1::Parameter& parameter) {
    return parameter.context() || !HasDomain(parameter);
  });
}

absl::StatusOr<std::vector<std::string>> DeclaredOutputs(const v1::CampaignDefinition& definition) {
  ASSIGN_OR_RETURN(const std::vector<Output> outputs, CompileOutputs(definition));
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &Output::name);
  return names;
}

absl::Status InferParameters(v1::CampaignDefinition& definition) {
  RETURN_IF_ERROR(DropOutputColumns(definition));
  std::map<std::string, Cells> columns;
  std::vector<std::string> names;
  for (const v1::Point& candidate : definition.candidates()) {
    for (const v1::Value& value : candidate.values()) {
      const auto [column, fresh] = columns.try_emplace(value.name());
      if (fresh) {
        names.push_back(value.name());
      }
      if (!value.text().empty()) {
        column->second.texts.insert(value.text());
      } else if (std::isfinite(value.number())) {
        column->second.numbers.insert(value.number());
      }
    }
  }
  auto& parameters = *definition.mutable_parameters();
  google::protobuf::RepeatedPtrField<v1::Parameter> listed;
  listed.Swap(&parameters);
  for (const std::string& name : names) {
    v1::Parameter& parameter = *parameters.Add();
    if (const auto given = std::ranges::find(listed, name, &v1::Parameter::name);
        given != listed.end()) {
      parameter = *given;
      listed.erase(given);
    }
    parameter.set_name(name);
    if (!HasDomain(parameter)) {
      Span(columns[name], parameter);
    }
  }
  for (const v1::Parameter& parameter : listed) {
    if (!HasDomain(parameter)) {
      return InvalidArgument("candidates: there is no column %s%s", Quoted(parameter.name()),
                             DidYouMean(parameter.name(), names));
    }
    *parameters.Add() = parameter;
  }
  return absl::OkStatus();
}

}  // namespace leadline::campaign
