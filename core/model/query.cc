#include "core/model/query.h"

#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/model/options.h"
#include "core/model/schema.h"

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

bool HasTarget(const Model& model) { return !model.schema().targets().empty(); }

Outline SampleOutline(const Model& model, const Draws& draws) {
  Outline outline;
  for (const std::string& target : model.schema().targets()) {
    outline.push_back({.name = target, .shape = {draws.count}});
  }
  return outline;
}

absl::StatusOr<int64_t> Bytes(double numbers) {
  const double bytes = numbers * sizeof(double);
  if (bytes > kMostAnswerBytes) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the answer would take %.3g GiB, and the limit is %d; ask for fewer rows, outputs or draws",
        bytes / (1 << 30), kMostAnswerBytes >> 30));
  }
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<int64_t> Bytes(const Outline& outline, int64_t rows) {
  double width = 0;
  for (const Column& column : outline) {
    width += static_cast<double>(column.width());
  }
  return Bytes(width * rows);
}

absl::Status CheckFinite(const Reply& reply) {
  for (const Column& column : reply.columns) {
    const auto wild = std::find_if_not(column.numbers.begin(), column.numbers.end(),
                                       [](double value) { return std::isfinite(value); });
    if (wild != column.numbers.end()) {
      return InvalidArgument(
          "row %d: the model's %s is not finite; the row lies too far outside the training data, "
          "or the model's options do not suit its scale",
          (wild - column.numbers.begin()) / column.width() + 1, Quoted(column.name));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Answer> AnswerOf(Reply reply) {
  ASSIGN_OR_RETURN(Table table, Table::Of(std::move(reply.columns)));
  LimitWarnings(reply.warnings);
  return Answer{std::move(table), std::move(reply.warnings)};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Model>> Configure(std::shared_ptr<const Model> model,
                                                       v1::QueryOptions options) {
  if (options.ByteSizeLong() == 0) {
    return model;
  }
  RETURN_IF_ERROR(ResolveOptions(options));
  const auto& listed = model->schema().query_options();
  const std::vector<std::string> taken(listed.begin(), listed.end());
  std::vector<const google::protobuf::FieldDescriptor*> given;
  v1::QueryOptions::GetReflection()->ListFields(options, &given);
  for (const auto* option : given) {
    if (std::ranges::count(taken, option->name()) == 0) {
      return InvalidArgument("option %s: this model takes %s; leave it out", option->name(),
                             taken.empty() ? "no options at a call" : "only " + QuotedList(taken));
    }
  }
  return model->With(options);
}

absl::StatusOr<Reply> PredictIndexes(const Model& model, const Table& table,
                                     const std::vector<std::string>& outputs,
                                     const Context& context) {
  Reply reply;
  ASSIGN_OR_RETURN(reply.columns, PredictionOutline(model, table.rows(), outputs));
  RETURN_IF_ERROR(Bytes(reply.columns, table.rows()).status());
  RETURN_IF_ERROR(model.Predict(table, context, reply));
  RETURN_IF_ERROR(CheckFinite(reply));
  return reply;
}

absl::StatusOr<Answer> Predict(const Model& model, const Table& table,
                               const std::vector<std::string>& outputs, const Context& context) {
  ASSIGN_OR_RETURN(Reply reply, PredictIndexes(model, table, outputs, context));
  for (Column& column : reply.columns) {
    if (column.name == kPrediction && !model.schema().classes().empty()) {
      column = ClassesOf(std::move(column), model.schema());
    }
  }
  return AnswerOf(std::move(reply));
}

absl::StatusOr<Answer> Sample(const Model& model, const Table& table, Draws draws,
                              const Context& context) {
  RETURN_IF_ERROR(SampleBytes(model, table, draws).status());
  draws.count = std::max(draws.count, 1);
  Reply reply = {SampleOutline(model, draws)};
  if (!HasTarget(model) && table.rows() == 0) {
    ASSIGN_OR_RETURN(reply.columns, model.Generate(draws.count, context));
  } else if (!HasTarget(model)) {
    RETURN_IF_ERROR(model.GenerateFrom(table, draws.count, context, reply));
  } else if (table.columns().empty()) {
    return InvalidArgument("data: this model draws its target at given rows; give those rows");
  } else {
    RETURN_IF_ERROR(model.Sample(table, draws, context, reply));
  }
  RETURN_IF_ERROR(CheckFinite(reply));
  if (HasTarget(model) && model.schema().numeric_classes()) {
    reply.columns[0] = ClassesOf(std::move(reply.columns[0]), model.schema());
  }
  return AnswerOf(std::move(reply));
}

absl::StatusOr<int64_t> PredictionBytes(const Model& model, int64_t rows,
                                        const std::vector<std::string>& outputs) {
  ASSIGN_OR_RETURN(const Outline outline, PredictionOutline(model, rows, outputs));
  return Bytes(outline, rows);
}

absl::StatusOr<int64_t> SampleBytes(const Model& model, const Table& table, Draws draws) {
  if (draws.count < 0) {
    return InvalidArgument("count is %d; ask for at least 1 draw", draws.count);
  }
  draws.count = std::max(draws.count, 1);
  return HasTarget(model) ? Bytes(SampleOutline(model, draws), table.rows())
                          : Bytes(model.GeneratedNumbers(table, draws.count));
}

}  // namespace leadline
