// The kind of row that a generative model makes: its columns, their ranges, and its classes.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/generative/classes.h"
#include "core/generative/state.pb.h"
#include "core/model/model.h"
#include "core/network/footprint.h"
#include "core/network/inputs.h"

namespace leadline::generative {

using network::Run;
using network::Tape;
using network::Tensor;

// Some of the new rows of one request.
struct Order {
  // The place of the first among them all.
  Index begin = 0;
  // One for each row.
  std::span<const int32_t> classes;
  Random& random;
};

// A row's "values" are the network's scaled inputs. Where they are said to have gaps, a missing
// number, and each indicator of an unknown category, is NaN.
class Population {
 public:
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Population> Load(const state::Population& state);
  // About the most memory that Load takes.
  static int64_t Bytes(const state::Population& state);

  [[nodiscard]] const network::Inputs& inputs() const { return inputs_; }
  [[nodiscard]] const network::RowLayout& layout() const { return inputs_.layout().row; }
  [[nodiscard]] const Classes& classes() const { return classes_; }
  // The indicators of each category.
  [[nodiscard]] const std::vector<Run>& categories() const { return categories_; }
  // The size of a value's unit, in the user's. It is 0 for an indicator.
  [[nodiscard]] double scale(Index value) const;

  // The values of matched rows, with gaps.
  Tensor Take(Tape& tape, const network::MatchedRows& rows, Index begin, Index count) const;
  // Puts the gaps into values that were made from those rows.
  void MarkGaps(const MatchedInputs& rows, Index begin, Index count, float* values) const;
  // A copy in which each gap has its training mean.
  Tensor Filled(Tape& tape, const Tensor& values) const;
  // Brings a row's values within their training ranges.
  void Confine(float* values) const;

  // `count` new rows for each row of `given`, of the class that it names, or `count` in all if it
  // has no rows. A row with no class is given one at random if `fills_classes`. `make` returns the
  // values of an order. Numbers keep to their training ranges, and are whole if those were.
  absl::StatusOr<std::vector<Column>> Make(
      const Table& given, Index count, bool fills_classes, const network::Footprint& footprint,
      const Context& context, absl::FunctionRef<Tensor(Tape&, const Order&)> make) const;
  // About how many numbers that makes.
  [[nodiscard]] double Numbers(const Table& given, Index count) const;

 private:
  struct Range {
    double low;
    double high;
    bool whole;
  };

  [[nodiscard]] const DesignColumn& ColumnOf(Index value) const;
  [[nodiscard]] Matrix Decode(const Tensor& values) const;

  network::Inputs inputs_;
  Classes classes_;
  // For each input.
  std::vector<Range> ranges_;
  std::vector<Run> categories_;
  // For each value.
  std::vector<float> lows_;
  std::vector<float> highs_;
  std::vector<float> means_;
};

// The mean square of those differences between two rows that are not gaps; 0 if all are.
double MeanSquaredError(const float* values, const float* estimates, Index width);

}  // namespace leadline::generative
