// The states of a Markov model, hidden or not, and the matrices of chances that define them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/table.h"
#include "core/markov/state.pb.h"
#include "core/numeric/matrix.h"
#include "leadline/v1/model.pb.h"

namespace leadline::markov {

using NumberList = google::protobuf::RepeatedField<double>;

struct Chain {
  Vector initial;
  // Row i has the chance of each state after state i.
  Matrix transitions;

  [[nodiscard]] Index states() const { return initial.size(); }

  // Checks `state`, which is untrusted.
  static absl::StatusOr<Chain> Load(const state::Markov& state, Index most_states);
  void Save(state::Markov& state) const;
};

// A matrix from the list of its rows' numbers, which must all be finite, and the reverse.
absl::StatusOr<Matrix> Unlisted(const NumberList& list, Index rows, Index columns);
NumberList Listed(const Matrix& matrix);

// Fails unless each row holds chances that sum to 1, give or take `slack`.
absl::Status CheckChances(const ConstMatrixView& rows, double slack = 1e-9);
// The chances that a user gave in an option, which may be rounded.
absl::StatusOr<Matrix> GivenChances(const std::string& option, const NumberList& list, Index rows,
                                    Index columns);
// How many states the option `transitions` is for.
absl::StatusOr<Index> StatesOf(const NumberList& transitions, Index most_states);

// A column of numbers, and one whose rows are the matrix's.
Column VectorColumn(std::string name, const Vector& values);
Column MatrixColumn(std::string name, const Matrix& rows);

// Adds a table to the report, unless it is too large for one.
absl::Status Tabulate(const std::string& name, std::vector<Column> columns, v1::Report& report);

}  // namespace leadline::markov
