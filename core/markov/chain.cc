#include "core/markov/chain.h"

#include <cmath>

#include "core/base/status.h"
#include "core/model/report.h"

namespace leadline::markov {

absl::StatusOr<Chain> Chain::Load(const state::Markov& state, Index most_states) {
  const Index states = state.initial_size();
  if (states == 0 || states > most_states) {
    return InvalidArgument("it has %d states", states);
  }
  ASSIGN_OR_RETURN(const Matrix initial, Unlisted(state.initial(), 1, states));
  ASSIGN_OR_RETURN(Matrix transitions, Unlisted(state.transitions(), states, states));
  RETURN_IF_ERROR(CheckChances(initial));
  RETURN_IF_ERROR(CheckChances(transitions));
  return Chain{initial.transpose(), std::move(transitions)};
}

void Chain::Save(state::Markov& state) const {
  *state.mutable_initial() = Listed(initial);
  *state.mutable_transitions() = Listed(transitions);
}

absl::StatusOr<Matrix> Unlisted(const NumberList& list, Index rows, Index columns) {
  if (list.size() != rows * columns) {
    return InvalidArgument("there are %d numbers; give %d x %d", list.size(), rows, columns);
  }
  Matrix matrix = Matrix::Map(list.data(), columns, rows).transpose();
  if (!matrix.allFinite()) {
    return InvalidArgument("a parameter is not finite; rescale the data");
  }
  return matrix;
}

NumberList Listed(const Matrix& matrix) {
  const Matrix turned = matrix.transpose();
  return {turned.data(), turned.data() + turned.size()};
}

absl::Status CheckChances(const ConstMatrixView& rows, double slack) {
  for (Index i = 0; i < rows.rows(); ++i) {
    const double sum = rows.row(i).sum();
    if (std::abs(sum - 1) > slack || (rows.row(i).array() < 0).any()) {
      return InvalidArgument("row %d sums to %.6g; give chances that sum to 1", i + 1, sum);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Matrix> GivenChances(const std::string& option, const NumberList& list, Index rows,
                                    Index columns) {
  // Thirds may be typed as 0.333.
  constexpr double kRounding = 2e-3;
  absl::StatusOr<Matrix> given = Unlisted(list, rows, columns);
  RETURN_IF_ERROR(
      Within("option " + option, given.ok() ? CheckChances(*given, kRounding) : given.status()));
  const Vector sums = given->rowwise().sum();
  given->array().colwise() /= sums.array();
  return given;
}

absl::StatusOr<Index> StatesOf(const NumberList& transitions, Index most_states) {
  const Index states = std::lround(std::sqrt(transitions.size()));
  if (states * states != transitions.size() || states > most_states) {
    return InvalidArgument(
        "option transitions: there are %d numbers; give a square matrix of up to %d rows",
        transitions.size(), most_states);
  }
  return states;
}

Column VectorColumn(std::string name, const Vector& values) {
  return {.name = std::move(name), .numbers = {values.begin(), values.end()}};
}

Column MatrixColumn(std::string name, const Matrix& rows) {
  const NumberList list = Listed(rows);
  return {.name = std::move(name),
          .numbers = {list.begin(), list.end()},
          .shape = {static_cast<int32_t>(rows.cols())}};
}

absl::Status Tabulate(const std::string& name, std::vector<Column> columns, v1::Report& report) {
  constexpr size_t kMostNumbers = 100'000;
  size_t numbers = 0;
  for (const Column& column : columns) {
    numbers += column.numbers.size();
  }
  return numbers > kMostNumbers ? absl::OkStatus() : AddTable(name, std::move(columns), report);
}

}  // namespace leadline::markov
