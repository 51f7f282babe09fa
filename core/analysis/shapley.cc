#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/findings.h"
#include "core/analysis/quantity.h"
#include "core/analysis/studies.h"
#include "core/analysis/variations.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/model/schema.h"

namespace leadline::analysis {
namespace {

// A row for each of the subject's, and a column for each input.
struct Attribution {
  Matrix values;
  Matrix errors;
  std::vector<double> baselines;
};

absl::StatusOr<int> Samples(const v1::ShapleyRequest& request) {
  return CountOr("samples", request.samples(), 100, 2, 100'000);
}

// The output to which the model's own values add up, if they are what the request asks for.
std::optional<std::string> ExactOutput(const v1::ShapleyRequest& request, const Subject& subject) {
  const v1::ModelSchema& schema = subject.model.schema();
  std::string output = kPrediction;
  if (TaskOf(schema) == Task::kClassification) {
    output = HasOutput(schema, kScores) ? kScores : kProbabilities;
  }
  if (!HasOutput(schema, kShapley) || !HasOutput(schema, output) || request.samples() != 0 ||
      subject.background != nullptr ||
      (!request.of().output().empty() && request.of().output() != output)) {
    return std::nullopt;
  }
  const int64_t terms = OutputWidth(subject.model, kShapley) / OutputWidth(subject.model, output);
  const bool understood = terms == schema.inputs_size() + 1 || terms == InputWidth(schema) + 1;
  return understood ? std::optional(output) : std::nullopt;
}

// A tensor's value is the sum of its elements', if the model gives those apart.
absl::Status ReadExactValues(const Subject& subject, const Quantity& quantity,
                             const Context& context, Attribution& found) {
  const Model& model = subject.model;
  ASSIGN_OR_RETURN(const Variations inputs, Variations::Of(model.schema(), subject.table));
  const int64_t terms = OutputWidth(model, kShapley) / quantity.width;
  const bool by_element = terms > model.schema().inputs_size() + 1;
  const auto unchanged = [](int, int, int64_t, int64_t) { return std::optional<Column>(); };
  const auto read = [&](int /*variant*/, const Table& block, int64_t begin) -> absl::Status {
    ASSIGN_OR_RETURN(const Reply reply, PredictIndexes(model, block, {kShapley}, context));
    for (int64_t i = 0; i < block.rows(); ++i) {
      const double* next =
          &reply.columns[0].numbers[(i * quantity.width + quantity.elements[begin + i]) * terms];
      for (Index input = 0; input < found.values.cols(); ++input) {
        const int64_t count = by_element ? inputs.columns()[input]->width() : 1;
        found.values(begin + i, input) = std::accumulate(next, next + count, 0.0);
        next += count;
      }
      found.baselines[begin + i] = *next;
    }
    return absl::OkStatus();
  };
  return inputs.Visit(1, unchanged, context, read);
}

// A sample is a background row and an order of the inputs. It walks from that row to the explained
// one an input at a time, crediting each with its step, and then does so in the reverse order,
// which makes it exact for interactions of pairs. Every explained row meets the same samples.
class Sampler {
 public:
  static absl::StatusOr<Sampler> Of(const Subject& subject, const Quantity& quantity, int samples,
                                    const Context& context) {
    const Table& background = subject.background != nullptr ? *subject.background : subject.table;
    if (subject.background == nullptr && background.rows() == 1) {
      return InvalidArgument("background: one row needs others to be compared with; give some");
    }
    std::vector<int64_t> chosen(background.rows());
    std::iota(chosen.begin(), chosen.end(), 0);
    Random random = context.Stream("shapley");
    std::ranges::shuffle(chosen, random.engine());
    chosen.resize(std::min<int64_t>(samples, background.rows()));
    std::vector<int64_t> all(subject.table.rows());
    std::iota(all.begin(), all.end(), 0);

    Sampler sampler(subject.model, quantity, chosen.size());
    std::vector<Table> both(2);
    ASSIGN_OR_RETURN(both[1], sampler.InputsOf(subject.table, all));
    const auto read_background = [&]() -> absl::Status {
      ASSIGN_OR_RETURN(both[0], sampler.InputsOf(background, chosen));
      ASSIGN_OR_RETURN(sampler.starts_, quantity.Predict(subject.model, both[0], context));
      if (auto pool = Table::Concatenate(std::move(both)); pool.ok()) {
        sampler.pool_ = *std::move(pool);
        return absl::OkStatus();
      }
      return InvalidArgument("its columns differ in type from the data's; give both the same way");
    };
    RETURN_IF_ERROR(Within("background", read_background()));

    // Rounded up, so that every background row counts the same.
    sampler.places_.resize((samples + chosen.size() - 1) / chosen.size() * chosen.size());
    for (std::vector<int32_t>& places : sampler.places_) {
      places.resize(sampler.inputs_);
      std::iota(places.begin(), places.end(), 0);
      std::ranges::shuffle(places, random.engine());
    }
    return sampler;
  }

  absl::Status Explain(int64_t row, const Context& context, Attribution& found) const {
    const int64_t samples = places_.size();
    const int64_t element = quantity_.elements[row];
    const int64_t between = inputs_ - 1;
    const int64_t together =
        std::max<int64_t>(1, Variations::BlockRows(InputWidth(model_.schema())) / (2 * inputs_));
    Eigen::ArrayXd mean = Eigen::ArrayXd::Zero(inputs_);
    Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(inputs_);
    // Entry k of `onward` has the first k inputs from the row, and of `back` all but those.
    std::vector<double> onward(inputs_ + 1, quantity_.values[row]);
    std::vector<double> back = onward;
    double baseline = 0;
    std::vector<double> read;
    for (int64_t s = 0; s < samples; ++s) {
      if (s % together == 0 && between > 0) {
        RETURN_IF_ERROR(context.Check());
        ASSIGN_OR_RETURN(const Table walks, Walks(row, s, std::min(together, samples - s)));
        ASSIGN_OR_RETURN(read, quantity_.Predict(model_, walks, context));
      }
      onward.front() = back.back() = starts_[s % background_rows_ * quantity_.width + element];
      baseline += onward.front() / samples;
      for (int64_t k = 0, first = s % together * 2 * between; k < between; ++k) {
        onward[k + 1] = read[(first + k) * quantity_.width + element];
        back[k + 1] = read[(first + between + k) * quantity_.width + element];
      }
      for (Index input = 0; input < inputs_; ++input) {
        const int32_t place = places_[s][input];
        const double credit =
            ((onward[place + 1] - onward[place]) + (back[place] - back[place + 1])) / 2;
        const double shift = credit - mean[input];
        mean[input] += shift / (s + 1);
        squares[input] += shift * (credit - mean[input]);
      }
    }
    found.values.row(row) = mean;
    found.errors.row(row) = (squares / (samples - 1) / samples).sqrt();
    found.baselines[row] = baseline;
    return context.Check();
  }

 private:
  Sampler(const Model& model, const Quantity& quantity, int64_t background_rows)
      : model_(model),
        quantity_(quantity),
        inputs_(model.schema().inputs_size()),
        background_rows_(background_rows) {}

  [[nodiscard]] absl::StatusOr<Table> InputsOf(const Table& table,
                                               std::span<const int64_t> rows) const {
    std::vector<Column> columns;
    for (const v1::ColumnSchema& input : model_.schema().inputs()) {
      ASSIGN_OR_RETURN(const Column* column, table.Get(input.name()));
      columns.push_back(column->Take(rows));
      columns.back().name = input.name();
    }
    return Table::Of(std::move(columns));
  }

  // One input's cells along the walks of some samples. `cell` gives that of a row of the pool.
  template <typename Cell>
  auto Cells(Index input, int64_t row, int64_t first, int64_t count, Cell cell) const {
    const int64_t between = inputs_ - 1;
    const auto own = cell(background_rows_ + row);
    std::vector<std::remove_const_t<decltype(own)>> cells(2 * between * count, own);
    for (int64_t i = 0; i < count; ++i) {
      const auto other = cell((first + i) % background_rows_);
      const auto walk = cells.begin() + 2 * between * i;
      const int32_t place = places_[first + i][input];
      std::fill(walk, walk + place, other);
      std::fill(walk + between + place, walk + 2 * between, other);
    }
    return cells;
  }

  // The rows between the two ends of each sample's two walks.
  [[nodiscard]] absl::StatusOr<Table> Walks(int64_t row, int64_t first, int64_t count) const {
    std::vector<Column> columns;
    columns.reserve(inputs_);
    for (Index input = 0; input < inputs_; ++input) {
      const Column& column = pool_.columns()[input];
      if (column.is_text() || !column.shape.empty()) {
        columns.push_back(
            column.Take(Cells(input, row, first, count, [](int64_t from) { return from; })));
      } else {
        const auto number = [&](int64_t from) { return column.numbers[from]; };
        columns.push_back({column.name, column.type, Cells(input, row, first, count, number)});
      }
    }
    return Table::Of(std::move(columns));
  }

  const Model& model_;
  const Quantity& quantity_;
  Index inputs_;
  int64_t background_rows_;
  // The background's rows, and then the subject's.
  Table pool_;
  // The output at each of the background's rows.
  std::vector<double> starts_;
  // For each sample, where each input comes in its order.
  std::vector<std::vector<int32_t>> places_;
};

std::vector<Column> ByInput(const Matrix& values, const v1::ModelSchema& schema) {
  std::vector<Column> columns;
  columns.reserve(values.cols());
  for (Index input = 0; input < values.cols(); ++input) {
    columns.push_back(NumberColumn(schema.inputs(input).name(),
                                   {values.col(input).begin(), values.col(input).end()}));
  }
  return columns;
}

}  // namespace

absl::StatusOr<v1::ShapleyResponse> Study(const v1::ShapleyRequest& request, const Subject& subject,
                                          const Context& context) {
  const v1::ModelSchema& schema = subject.model.schema();
  Warnings warnings;
  ASSIGN_OR_RETURN(const int samples, Samples(request));
  ASSIGN_OR_RETURN(const std::vector<double> weights, RowWeights(subject));
  const std::optional<std::string> exact = ExactOutput(request, subject);
  v1::Quantity asked = request.of();
  asked.set_output(exact.value_or(asked.output()));
  ASSIGN_OR_RETURN(const Quantity quantity, Quantity::Of(asked, subject, context, warnings));

  const int64_t rows = subject.table.rows();
  Attribution found = {Matrix(rows, schema.inputs_size()), {}, std::vector<double>(rows)};
  if (exact) {
    RETURN_IF_ERROR(ReadExactValues(subject, quantity, context, found));
  } else {
    found.errors.resizeLike(found.values);
    ASSIGN_OR_RETURN(const Sampler sampler, Sampler::Of(subject, quantity, samples, context));
    RETURN_IF_ERROR(
        TryInParallel(rows, [&](int64_t row) { return sampler.Explain(row, context, found); }));
  }

  std::vector<Column> values = ByInput(found.values, schema);
  std::vector<std::string> names;
  Column importance = NumberColumn("importance", {});
  for (const Column& column : values) {
    names.push_back(column.name);
    importance.numbers.push_back(MeanSize(column.numbers, weights));
  }
  std::vector<Column> totals = {NumberColumn("baseline", std::move(found.baselines)),
                                NumberColumn("output", quantity.values)};
  if (quantity.of_class) {
    totals.push_back(ClassesOf(
        NumberColumn("class", {quantity.elements.begin(), quantity.elements.end()}), schema));
  }
  v1::ShapleyResponse response;
  response.set_exact(exact.has_value());
  response.set_output(quantity.output);
  *response.mutable_values() = Tabulate(std::move(values));
  *response.mutable_standard_errors() = Tabulate(ByInput(found.errors, schema));
  *response.mutable_rows() = Tabulate(std::move(totals));
  *response.mutable_inputs() = TabulateByRank({TextColumn("input", names), importance}, 1);
  AddWarnings(warnings, response);
  return response;
}

absl::StatusOr<int64_t> StudyBytes(const v1::ShapleyRequest& request, const Subject& subject) {
  const Model& model = subject.model;
  const int64_t inputs = model.schema().inputs_size();
  const int64_t width = InputWidth(model.schema());
  const int64_t rows = subject.table.rows();
  const bool exact = ExactOutput(request, subject).has_value();
  ASSIGN_OR_RETURN(const int64_t samples, Samples(request));
  ASSIGN_OR_RETURN(const int64_t reply, ReplyBytes(rows, (exact ? 1 : 2) * inputs + 3));
  const int64_t shared = QuantityBytes(request.of(), subject) + 3 * reply;
  if (exact) {
    return shared + sizeof(double) * std::min(rows, Variations::BlockRows(width)) *
                        OutputWidth(model, kShapley);
  }
  // A thread holds a block of walks, the model's encoding of it, and the output.
  const int64_t walks = std::max(2 * inputs, Variations::BlockRows(width)) *
                        (2 * width + model.schema().classes_size() + 1) * sizeof(double);
  return shared + 2 * samples * (inputs + 8) * sizeof(int32_t) +
         walks * std::min<int64_t>(AvailableThreads(), rows);
}

}  // namespace leadline::analysis
