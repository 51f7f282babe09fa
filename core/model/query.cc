#include "core/model/query.h"

#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"

namespace leadline {
namespace {

// The reply's columns, with their names and shapes but no values.
using Outline = std::vector<Column>;

absl::StatusOr<Outline> PredictionOutline(const Model& model, int64_t rows,
                                          const std::vector<std::string>& outputs) {
  std::vector<std::string> known;
  std::vector<std::string> defaults;
  for (const v1::OutputSchema& output : model.schema().outputs()) {
    known.push_back(output.name());
    if (output.by_default()) {
      defaults.push_back(output.name());
    }
  }
  Outline outline;
  for (const std::string& name : outputs.empty() ? defaults : outputs) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      return InvalidArgument("outputs: the model has no output %s%s", Quoted(name),
                             DidYouMean(name, known));
    }
    if (std::none_of(outline.begin(), outline.end(),
                     [&](const Column& c) { return c.name == name; })) {
      outline.push_back({.name = name, .shape = model.Shape(name, std::max<int64_t>(rows, 1))});
    }
  }
  return outline;
}

absl::StatusOr<Outline> SampleOutline(const Model& model, Draws& draws) {
  if (draws.count < 0) {
    return InvalidArgument("count is %d; ask for at least 1 draw", draws.count);
  }
  draws.count = std::max(draws.count, 1);
  Outline outline;
  for (const std::string& target : model.schema().targets()) {
    outline.push_back({.name = target, .shape = {draws.count}});
  }
  return outline;
}

absl::StatusOr<int64_t> Bytes(const Outline& outline, int64_t rows) {
  double bytes = 0;
  for (const Column& column : outline) {
    bytes += static_cast<double>(column.width()) * rows * sizeof(double);
  }
  if (bytes > kMostAnswerBytes) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the answer would take %.3g GiB, and the limit is %d; ask for fewer rows, outputs or draws",
        bytes / (1 << 30), kMostAnswerBytes >> 30));
  }
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<Answer> Checked(Reply reply) {
  for (const Column& column : reply.columns) {
    const auto wild = std::find_if_not(column.numbers.begin(), column.numbers.end(),
                                       [](double value) { return std::isfinite(value); });
    if (wild != column.numbers.end()) {
      return InvalidArgument(
          "row %d: the model's %s is not finite; the row lies too far outside the training data, "
          "or "
          "the model's options do not suit its scale",
          (wild - column.numbers.begin()) / column.width() + 1, Quoted(column.name));
    }
  }
  ASSIGN_OR_RETURN(Table table, Table::Of(std::move(reply.columns)));
  LimitWarnings(reply.warnings);
  return Answer{std::move(table), std::move(reply.warnings)};
}

}  // namespace

absl::StatusOr<Answer> Predict(const Model& model, const Table& table,
                               const std::vector<std::string>& outputs, const Context& context) {
  Reply reply;
  ASSIGN_OR_RETURN(reply.columns, PredictionOutline(model, table.rows(), outputs));
  RETURN_IF_ERROR(Bytes(reply.columns, table.rows()).status());
  RETURN_IF_ERROR(model.Predict(table, context, reply));
  return Checked(std::move(reply));
}

absl::StatusOr<Answer> Sample(const Model& model, const Table& table, Draws draws,
                              const Context& context) {
  Reply reply;
  ASSIGN_OR_RETURN(reply.columns, SampleOutline(model, draws));
  RETURN_IF_ERROR(Bytes(reply.columns, table.rows()).status());
  RETURN_IF_ERROR(model.Sample(table, draws, context, reply));
  return Checked(std::move(reply));
}

absl::StatusOr<int64_t> PredictionBytes(const Model& model, int64_t rows,
                                        const std::vector<std::string>& outputs) {
  ASSIGN_OR_RETURN(const Outline outline, PredictionOutline(model, rows, outputs));
  return Bytes(outline, rows);
}

absl::StatusOr<int64_t> SampleBytes(const Model& model, int64_t rows, Draws draws) {
  ASSIGN_OR_RETURN(const Outline outline, SampleOutline(model, draws));
  return Bytes(outline, rows);
}

}  // namespace leadline
