#include "server/campaigns/sheet_headers.h"

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/limits.h"
#include "server/campaigns/matching.h"

namespace leadline::server {
namespace {

// These mark a label or a reading whose own name would mean something else.
const std::string kLabelMark = " (label)";
const std::string kReadingMark = " (reading)";

// For each of Export's own columns, a second header for when a parameter or output has the first.
const std::multimap<Role::Kind, std::string> kOwnHeaders = {
    {Role::kTrialId, "trial_id"},  {Role::kTrialId, "leadline_trial_id"},
    {Role::kCampaign, "campaign"}, {Role::kCampaign, "leadline_campaign"},
    {Role::kOutcome, "outcome"},   {Role::kOutcome, "leadline_outcome"}};

bool TakeSuffix(std::string& text, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (text.ends_with(suffix)) {
      text.resize(text.size() - suffix.size());
      return true;
    }
  }
  return false;
}

// "yield2" is left alone, since it may be another product's yield.
int TakeReplicate(std::string& loose) {
  const size_t digits = loose.find_last_not_of("0123456789") + 1;
  std::string rest = loose.substr(0, digits);
  int replicate = 0;
  if (!absl::SimpleAtoi(loose.substr(digits), &replicate) || replicate < 1 ||
      replicate > kMostResultEntries || !TakeSuffix(rest, {"#", "replicate", "rep"})) {
    return 1;
  }
  loose = rest;
  return replicate;
}

}  // namespace

Headers::Headers(const v1::CampaignDefinition& definition,
                 const std::vector<std::string>& outputs) {
  for (const v1::Parameter& parameter : definition.parameters()) {
    Know({Role::kParameter, parameter.name()}, parameter.unit());
  }
  for (const std::string& output : outputs) {
    const v1::Objective* objective = FindNamed(definition.objectives(), output);
    Know({Role::kReading, output}, objective != nullptr ? objective->unit() : "");
  }
  for (const auto& [kind, header] : kOwnHeaders) {
    loose_.emplace(LooseName(header), Role{kind});
  }
}

Headers::Headers(const campaign::Snapshot& snapshot)
    : Headers(campaign::ResolvedDefinition(*snapshot.problem),
              campaign::OutputNames(*snapshot.problem)) {
  std::set<Role> carried;
  for (const auto& trial : snapshot.trials) {
    for (const v1::Reading& reading : trial->result().readings()) {
      carried.insert({Role::kReading, reading.name()});
    }
    for (const v1::Label& label : trial->result().labels()) {
      carried.insert({Role::kLabel, label.name()});
    }
  }
  const Headers own = *this;
  for (const Role& role : carried) {
    if (const Match match = own.Read(role.name);
        match.role.kind == Role::kUnknown || !match.other_unit.empty()) {
      Know(role, "");
    } else if (role.kind == Role::kReading && match.role != role) {
      loose_.emplace(LooseName(role.name + kReadingMark), role);
    }
  }
}

void Headers::Know(const Role& role, const std::string& unit) {
  exact_.emplace(role.name, role);
  loose_.emplace(LooseName(role.name), role);
  if (!unit.empty()) {
    units_[role.name] = unit;
    loose_.emplace(LooseName(role.name + unit), role);
    loose_.emplace(LooseName(role.name + "/" + unit), role);
  }
}

std::string Headers::UnitOf(const std::string& name) const {
  const auto found = units_.find(name);
  return found == units_.end() ? "" : found->second;
}

Role Headers::Find(const std::string& loose) const {
  if (const auto found = loose_.find(loose); found != loose_.end()) {
    return found->second;
  }
  std::string stem = loose;
  const bool error =
      TakeSuffix(stem, {"stderr", "error", "err", "stdev", "std", "sd", "sem", "se", "±"});
  const int replicate = TakeReplicate(stem);
  const auto found = loose_.find(stem);
  if (found == loose_.end() || found->second.kind != Role::kReading) {
    return {};
  }
  return {error ? Role::kError : Role::kReading, found->second.name, replicate};
}

Headers::Match Headers::Read(const std::string& header) const {
  if (const auto found = exact_.find(header); found != exact_.end()) {
    return {found->second};
  }
  if (std::string name = header; TakeSuffix(name, {kLabelMark})) {
    return {{Role::kLabel, name}};
  }
  const std::string loose = LooseName(header);
  std::string unbracketed = loose;
  std::erase_if(unbracketed, [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
  for (const std::string& spelling : {loose, unbracketed}) {
    if (const Role role = Find(spelling); role.kind != Role::kUnknown) {
      return {role};
    }
  }
  const size_t open = header.find_last_of("([");
  const size_t close = header.find_first_of(")]", open);
  if (close == std::string::npos) {
    return {};
  }
  const Role role = Find(LooseName(header.substr(0, open) + header.substr(close + 1)));
  const std::string unit = header.substr(open + 1, close - open - 1);
  const bool named = role.kind >= Role::kParameter && role.kind <= Role::kError;
  return named ? Match{role, SameUnit(unit, UnitOf(role.name)) ? "" : unit} : Match{};
}

absl::StatusOr<std::vector<Role>> Headers::Assign(CsvFile& file) const {
  const std::vector<Column>& columns = file.table.columns();
  std::vector<Role> roles(columns.size());
  // The column that has each role, and whether its header left no doubt.
  std::map<Role, std::pair<const Column*, bool>> taken;
  for (const bool sure : {true, false}) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string& header = columns[i].name;
      const auto [role, other_unit] = Read(header);
      if (role.kind == Role::kUnknown || other_unit.empty() != sure) {
        continue;
      }
      const auto [owner, fresh] = taken.emplace(role, std::pair(&columns[i], sure));
      if (!fresh && owner->second.second != sure) {
        continue;
      }
      if (!fresh) {
        return InvalidArgument("columns %s and %s mean the same; delete or rename one",
                               Quoted(owner->second.first->name), Quoted(header));
      }
      if (!sure && !UnitOf(role.name).empty()) {
        return InvalidArgument("column %s is in %s, but the campaign has %s in %s; convert it",
                               Quoted(header), Quoted(other_unit), Quoted(role.name),
                               Quoted(UnitOf(role.name)));
      }
      if (!sure) {
        file.notes.push_back(
            absl::StrFormat("column %s was read as %s", Quoted(header), Quoted(role.name)));
      }
      roles[i] = role;
    }
  }
  return roles;
}

Role Headers::RoleOf(const std::string& header) const {
  const auto [role, other_unit] = Read(header);
  return other_unit.empty() || UnitOf(role.name).empty() ? role : Role{};
}

std::string Headers::Write(const Role& role) const {
  std::vector<std::string> spellings;
  for (auto [own, end] = kOwnHeaders.equal_range(role.kind); own != end; ++own) {
    spellings.push_back(own->second);
  }
  const std::string suffix = (role.replicate > 1 ? absl::StrFormat(" #%d", role.replicate) : "") +
                             (role.kind == Role::kError ? " error" : "");
  const std::string name = role.name + suffix;
  if (const std::string unit = UnitOf(role.name);
      !unit.empty() && !role.name.ends_with(unit + ")")) {
    spellings.push_back(absl::StrFormat("%s (%s)", name, unit));
  }
  spellings.push_back(name);
  spellings.push_back(role.name + (role.kind == Role::kLabel ? kLabelMark : kReadingMark) + suffix);
  const auto found = std::ranges::find_if(spellings, [&](const std::string& spelling) {
    const Role read = Read(spelling).role;
    return read == role || (role.kind == Role::kLabel && read.kind == Role::kUnknown);
  });
  return found == spellings.end() ? "" : *found;
}

}  // namespace leadline::server
