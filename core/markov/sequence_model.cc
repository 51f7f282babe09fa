#include "core/markov/sequence_model.h"

#include <algorithm>
#include <numeric>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::markov {

RowSampler::RowSampler(const ConstMatrixView& chances) : cumulative_(chances.transpose()) {
  for (auto sums : cumulative_.colwise()) {
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
  }
}

Index RowSampler::Draw(Index row, Random& random) const {
  const double* sums = cumulative_.col(row).data();
  const Index last = cumulative_.rows() - 1;
  return std::upper_bound(sums, sums + last, random.Uniform() * sums[last]) - sums;
}

Eigen::Map<Matrix> OutputOf(Reply& reply, const std::string& name, Index rows) {
  const auto column = std::ranges::find(reply.columns, name, &Column::name);
  if (column == reply.columns.end()) {
    return {nullptr, 0, 0};
  }
  ReserveHugePages(column->numbers, rows * column->width());
  column->numbers.resize(rows * column->width());
  return {column->numbers.data(), column->width(), rows};
}

int64_t ModelBytes(const state::Markov& state) {
  // Each parameter is held as it is saved, as a matrix, as a logarithm and ready for drawing. Names
  // are held in several schemas, and are far larger as objects than as bytes.
  constexpr int64_t kCopies = 8;
  constexpr int64_t kBytesPerName = 400;
  int64_t names = 0;
  for (const v1::ColumnSchema& reading : state.layout().readings()) {
    names += 2 + reading.levels_size();
  }
  return 4096 + kCopies * state.ByteSizeLong() + kBytesPerName * names;
}

void Prepend(Column column, std::vector<Column>& columns) {
  while (std::ranges::count(columns, column.name, &Column::name) > 0) {
    column.name += "_";
  }
  columns.insert(columns.begin(), std::move(column));
}

SequenceModel::SequenceModel(state::Markov state, Layout layout, Chain chain,
                             v1::ModelSchema schema) {
  schema.add_query_options("steps");
  RowSampler moves(chain.transitions);
  shared_ = std::make_shared<Shared>(Shared{std::move(state), std::move(layout), std::move(chain),
                                            std::move(schema), std::move(moves)});
}

absl::StatusOr<std::shared_ptr<const Model>> SequenceModel::With(
    const v1::QueryOptions& options) const {
  std::shared_ptr<SequenceModel> copy = Copy();
  copy->steps_ = options.steps();
  return copy;
}

double SequenceModel::RowWork() const {
  const state::Markov& state = shared_->state;
  return 1.0 * horizon() *
         (state.transitions_size() + state.emissions_size() + state.spreads_size());
}

absl::Status SequenceModel::Forecast(Vector chances, const Context& context,
                                     absl::FunctionRef<void(Index, const Vector&)> use) const {
  Vector next;
  for (Index ahead = 0; ahead < horizon(); ++ahead) {
    if (ahead > 0) {
      RETURN_IF_ERROR(ahead % 16 == 0 ? context.Check() : absl::OkStatus());
      next.noalias() = chain().transitions.transpose() * chances;
      chances = next / next.sum();
    }
    use(ahead, chances);
  }
  return absl::OkStatus();
}

Index SequenceModel::length() const {
  constexpr int32_t kUsualLength = 100;
  return steps_.value_or(kUsualLength);
}

double SequenceModel::GeneratedNumbers(const Table& given, int64_t count) const {
  // The sequence, what it continues, the step and the state.
  constexpr Index kOtherColumns = 4;
  Warnings ignored;
  const absl::StatusOr<Steps> steps = layout().Arrange(given, ignored);
  const double starts = steps.ok() ? std::max<Index>(steps->sequences(), 1) : 1;
  const double width = kOtherColumns + layout().width() + layout().alphabets().size();
  return starts * (width * count * length() + chain().states());
}

absl::StatusOr<std::vector<Column>> SequenceModel::Draw(const Matrix& firsts, Index count,
                                                        bool continues,
                                                        const Context& context) const {
  constexpr Index kStepsPerCheck = 1 << 14;
  const Index steps = length();
  const Index sequences = firsts.rows() * count;
  const RowSampler starts(firsts);
  std::vector<double> states(sequences * steps);
  ParallelBlocks(sequences, 1 + kStepsPerCheck / steps, [&](Index first, Index size) {
    Random random = context.Stream("states", first);
    Index state = 0;
    for (Index i = 0; i < size * steps; ++i) {
      if (i % kStepsPerCheck == 0 && !context.Check().ok()) {
        return;
      }
      state = i % steps == 0 ? starts.Draw((first + i / steps) / count, random)
                             : shared_->moves.Draw(state, random);
      states[first * steps + i] = state;
    }
  });
  RETURN_IF_ERROR(context.Check());
  ASSIGN_OR_RETURN(std::vector<Column> columns, Emit(std::move(states), context));
  const auto add = [&](const std::string& name, auto value) {
    Column column = {.name = name, .numbers = std::vector<double>(sequences * steps)};
    for (Index sequence = 0; sequence < sequences; ++sequence) {
      for (Index step = 0; step < steps; ++step) {
        column.numbers[sequence * steps + step] = value(sequence, step);
      }
    }
    Prepend(std::move(column), columns);
  };
  add("step", [](Index /*sequence*/, Index step) { return step; });
  if (continues) {
    add("continues", [&](Index sequence, Index /*step*/) { return sequence / count; });
  }
  add(layout().SequenceColumn(), [](Index sequence, Index /*step*/) { return sequence; });
  return columns;
}

absl::StatusOr<std::vector<Column>> SequenceModel::Generate(int64_t count,
                                                            const Context& context) const {
  return Draw(chain().initial.transpose(), count, false, context);
}

absl::Status SequenceModel::GenerateFrom(const Table& given, int64_t count, const Context& context,
                                         Reply& reply) const {
  ASSIGN_OR_RETURN(const Steps steps, layout().Read(given, reply.warnings));
  ASSIGN_OR_RETURN(const Matrix firsts, StatesAfter(steps, context));
  ASSIGN_OR_RETURN(reply.columns, Draw(firsts, count, true, context));
  return absl::OkStatus();
}

}  // namespace leadline::markov
