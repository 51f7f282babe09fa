#include "core/generative/classes.h"

#include <algorithm>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/model/schema.h"
#include "core/numeric/draw_index.h"

namespace leadline::generative {

absl::StatusOr<Classes> Classes::Load(const state::RowClasses& state) {
  Classes classes;
  if (state.has_labels()) {
    ASSIGN_OR_RETURN(classes.schema_, SchemaOf({}, state.labels()));
  }
  if (state.shares_size() != classes.count()) {
    return absl::DataLossError("its shares do not fit its classes");
  }
  classes.shares_.assign(state.shares().begin(), state.shares().end());
  return classes;
}

absl::StatusOr<std::vector<int32_t>> Classes::Read(const Column& labels) const {
  if (labels.width() != 1) {
    return InvalidArgument("column %s has %d values in each row; give one class in each",
                           Quoted(labels.name), labels.width());
  }
  std::vector<int32_t> classes = LabelsOf(labels, schema_);
  const Index row =
      std::ranges::find_if(classes, [&](int32_t one) { return one > count(); }) - classes.begin();
  if (row == std::ssize(classes)) {
    return classes;
  }
  return InvalidArgument(
      "column %s, row %d: the model has no class %s; give one of %s, or a gap", Quoted(labels.name),
      row + 1,
      Quoted(labels.is_text() ? std::string(labels.text(row)) : NumberText(labels.numbers[row])),
      QuotedList(std::vector<std::string>(schema_.classes().begin(), schema_.classes().end())));
}

Column Classes::Write(std::span<const int32_t> classes) const {
  return ClassesOf({.name = name(), .numbers = {classes.begin(), classes.end()}}, schema_);
}

int32_t Classes::Draw(Random& random) const {
  return DrawIndex(Eigen::ArrayXd::Map(shares_.data(), count()), random);
}

}  // namespace leadline::generative
