#include "server/campaigns/sheet_points.h"

#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/candidate_columns.h"
#include "core/data/cell.h"
#include "server/campaigns/limits.h"
#include "server/campaigns/matching.h"

namespace leadline::server {
namespace {

void AddSetting(const std::string& name, const Column& column,
                const std::vector<campaign::Values*>& points) {
  for (size_t row = 0; row < points.size(); ++row) {
    if (column.is_text() ? column.text(row).empty() : std::isnan(column.numbers[row])) {
      continue;
    }
    v1::Value& value = *points[row]->Add();
    value.set_name(name);
    if (column.is_text()) {
      value.set_text(std::string(column.text(row)));
    } else {
      value.set_number(column.numbers[row]);
    }
  }
}

// A spreadsheet saves the levels "007" and "1.0" as 7 and 1.
void RestoreLevels(const v1::Parameter& parameter, Column& column) {
  const std::set<std::string> levels(parameter.levels().begin(), parameter.levels().end());
  for (std::string& shown : column.levels) {
    if (levels.contains(shown) || !PlainNumber(shown, '.')) {
      continue;
    }
    const auto same = [&](const std::string& level) { return SameText(shown, level); };
    if (std::ranges::count_if(levels, same) != 1) {
      return;  // The sheet is refused for this one.
    }
    shown = *std::ranges::find_if(levels, same);
  }
}

std::vector<campaign::Values*> AddPoints(const CsvFile& file, Entries<v1::Point>& points) {
  std::vector<campaign::Values*> added(file.table.rows());
  std::ranges::generate(added, [&] { return points.Add()->mutable_values(); });
  return added;
}

absl::Status ReadAllColumns(CsvFile& file, const std::vector<Role>& roles,
                            const std::vector<campaign::Values*>& points) {
  for (size_t i = 0; i < roles.size(); ++i) {
    const Column& text = file.table.columns()[i];
    if (roles[i].kind != Role::kUnknown) {
      continue;
    }
    ASSIGN_OR_RETURN(const Column typed, ReadAs(v1::COLUMN_TYPE_UNSPECIFIED, text, file.spelling,
                                                file.lines, file.notes));
    AddSetting(text.name, typed.is_text() ? text : typed, points);
  }
  return absl::OkStatus();
}

// Here a row's line is still known, which it is not when the optimiser checks the points.
absl::Status CheckNoGaps(const CsvFile& file, const std::vector<campaign::Values*>& points) {
  const auto fullest = std::ranges::max_element(points, {}, &campaign::Values::size);
  for (size_t row = 0; row < points.size(); ++row) {
    for (int i = 0; points[row]->size() < (*fullest)->size(); ++i) {
      if (const std::string& name = (*fullest)->Get(i).name(); !FindNamed(*points[row], name)) {
        return InvalidArgument("line %d, column %s: the cell is blank; give it a value",
                               file.lines[row], Quoted(name));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CsvFile> ReadSheet(const v1::Sheet& sheet) {
  v1::FileFormat format;
  format.set_decimal_mark(sheet.decimal_mark());
  ASSIGN_OR_RETURN(CsvFile file,
                   ReadCsv(sheet.content(), format,
                           {.most_bytes = kMostSheetBytes, .other_columns = v1::COLUMN_TYPE_TEXT}));
  file.spelling.has_format = false;
  const int64_t columns = std::ssize(file.table.columns());
  if (columns > kMostSheetColumns || columns * file.table.rows() > kMostSheetCells) {
    return InvalidArgument(
        "the sheet has %d rows of %d columns; the limits are %d columns and %d cells",
        file.table.rows(), columns, kMostSheetColumns, kMostSheetCells);
  }
  return file;
}

absl::Status ReadSettings(CsvFile& file, const std::vector<Role>& roles,
                          const v1::CampaignDefinition& definition,
                          const std::vector<campaign::Values*>& points) {
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i].kind != Role::kParameter) {
      continue;
    }
    Column column = file.table.columns()[i];
    const v1::Parameter& parameter = *FindNamed(definition.parameters(), roles[i].name);
    if (parameter.levels().empty()) {
      ASSIGN_OR_RETURN(column, file.Numbers(column));
    } else {
      RestoreLevels(parameter, column);
    }
    AddSetting(roles[i].name, column, points);
  }
  return absl::OkStatus();
}

absl::Status CheckEveryParameter(const CsvFile& file, const std::vector<Role>& roles,
                                 const v1::CampaignDefinition& definition) {
  for (const v1::Parameter& parameter : definition.parameters()) {
    if (std::ranges::find(roles, Role{Role::kParameter, parameter.name()}) == roles.end() &&
        FindNamed(definition.past_values(), parameter.name()) == nullptr) {
      return NoColumn(file, parameter.name());
    }
  }
  return absl::OkStatus();
}

absl::Status NoColumn(const CsvFile& file, const std::string& name) {
  std::vector<std::string> headers;
  for (const Column& column : file.table.columns()) {
    headers.push_back(column.name);
  }
  return InvalidArgument("the sheet has no column %s%s", Quoted(name), DidYouMean(name, headers));
}

absl::StatusOr<Entries<v1::Point>> ReadPoints(const v1::Sheet& sheet,
                                              const v1::CampaignDefinition& definition) {
  ASSIGN_OR_RETURN(CsvFile file, ReadSheet(sheet));
  if (file.table.rows() == 0) {
    return InvalidArgument("the sheet has no rows below its header; add some");
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> outputs, campaign::DeclaredOutputs(definition));
  ASSIGN_OR_RETURN(const std::vector<Role> roles, Headers(definition, outputs).Assign(file));
  RETURN_IF_ERROR(CheckEveryParameter(file, roles, definition));
  Entries<v1::Point> points;
  const std::vector<campaign::Values*> values = AddPoints(file, points);
  RETURN_IF_ERROR(definition.parameters().empty() ? ReadAllColumns(file, roles, values)
                                                  : ReadSettings(file, roles, definition, values));
  RETURN_IF_ERROR(CheckNoGaps(file, values));
  return points;
}

absl::Status ReadCandidates(const v1::Sheet& sheet, v1::CampaignDefinition& definition) {
  if (std::ranges::any_of(definition.candidates(), &v1::Point::ByteSizeLong)) {
    return InvalidArgument("they are given both as a sheet and in the definition; give one");
  }
  // A context input takes its value from each ask.
  const bool inferred = campaign::LeavesParametersToCandidates(definition);
  v1::CampaignDefinition columns = definition;
  EraseIf(*columns.mutable_parameters(),
          [&](const v1::Parameter& parameter) { return inferred || parameter.context(); });
  ASSIGN_OR_RETURN(*definition.mutable_candidates(), ReadPoints(sheet, columns));
  return absl::OkStatus();
}

}  // namespace leadline::server
