// Reads the sequences in a table that has a row for each step.
#pragma once

#include <string>
#include <vector>

#include "core/markov/state.pb.h"
#include "core/model/learner.h"
#include "core/numeric/matrix.h"

namespace leadline::markov {

using Warnings = std::vector<std::string>;
using Texts = google::protobuf::RepeatedPtrField<std::string>;

// Sequences, one after another.
struct Steps {
  // Each sequence's first step, and then the number of steps.
  std::vector<Index> starts = {0};
  // Each step's row in the table. Empty if they are in the table's order.
  std::vector<int64_t> rows;
  // A column for each Gaussian value. NaN is a gap.
  Matrix numbers;
  // A column for each categorical reading, of indexes among the symbols of all such readings. A gap
  // is one past the last.
  Eigen::MatrixXi symbols;

  [[nodiscard]] Index count() const { return starts.back(); }
  [[nodiscard]] Index sequences() const { return std::ssize(starts) - 1; }
  [[nodiscard]] Index row(Index step) const { return rows.empty() ? step : rows[step]; }
  // The sequence that holds a step.
  [[nodiscard]] Index SequenceOf(Index step) const;
  // Evenly spaced stretches, which must fit, each as a sequence of its own or as several.
  [[nodiscard]] Steps Stretches(Index stretches, Index length) const;
};

// Calls body(first, last) in parallel, on runs of whole sequences.
absl::Status ForRunsOfSequences(const Steps& steps, const Context& context,
                                absl::FunctionRef<absl::Status(Index first, Index last)> body);

class Layout {
 public:
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Layout> Of(state::SequenceLayout state);

  [[nodiscard]] const state::SequenceLayout& state() const { return state_; }
  // The readings, and then any column of times.
  [[nodiscard]] v1::ModelSchema Schema() const;
  // The name of the column that tells sequences apart, where a table has one.
  [[nodiscard]] std::string SequenceColumn() const;

  // The Gaussian readings, and how many values they have in all.
  [[nodiscard]] const google::protobuf::RepeatedPtrField<v1::ColumnSchema>& gaussians() const {
    return gaussians_;
  }
  [[nodiscard]] Index width() const { return width_; }
  // Each categorical reading, as a target whose classes are its symbols.
  [[nodiscard]] const std::vector<v1::ModelSchema>& alphabets() const { return alphabets_; }
  // Where each one's symbols start among them all, and then how many there are.
  [[nodiscard]] const std::vector<Index>& offsets() const { return offsets_; }

  // Fills in only `starts` and `rows`.
  absl::StatusOr<Steps> Arrange(const Table& table, Warnings& warnings) const;
  // A symbol that is not known counts as a gap. Both bring a warning.
  absl::StatusOr<Steps> Read(const Table& table, Warnings& warnings) const;

  // A column for each Gaussian reading, from a column of `values` for each of their values.
  [[nodiscard]] std::vector<Column> GaussianColumns(const Matrix& values) const;

 private:
  absl::Status ReadNumbers(const Table& table, Steps& steps, Warnings& warnings) const;
  absl::Status ReadSymbols(const Table& table, Index reading, Steps& steps,
                           Warnings& warnings) const;

  state::SequenceLayout state_;
  google::protobuf::RepeatedPtrField<v1::ColumnSchema> gaussians_;
  Index width_ = 0;
  std::vector<v1::ModelSchema> alphabets_;
  std::vector<Index> offsets_ = {0};
};

// The features, but for one that names the sequences by default.
std::vector<const Column*> ReadingsIn(const TrainingData& data, const std::string& sequence);

// A layout with no readings yet, for the options `sequence` and `time`.
state::SequenceLayout StartLayout(const Table& table, const std::string& sequence,
                                  const std::string& time);

// For a fit to texts that are whole sequences, or to measurements taken as states.
void WarnOfUnrepeatedSymbols(const Layout& layout, const Steps& steps, Warnings& warnings);

// A categorical reading with the column's values, sorted.
absl::StatusOr<v1::ColumnSchema> SymbolsIn(const Column& column);
// One with the symbols `given`, or else `count` of them numbered from 0.
absl::StatusOr<v1::ColumnSchema> SymbolsNamed(const std::string& name, const Texts& given,
                                              Index count);
// The same, for a column whose values must all be among them.
absl::StatusOr<v1::ColumnSchema> SymbolsCovering(const Column& column, const Texts& given,
                                                 Index count);

}  // namespace leadline::markov
