// A model's inputs: how they are described when it is fitted, and found again in a later table.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/table.h"
#include "core/numeric/matrix.h"

namespace leadline {

using InputSchemas = google::protobuf::RepeatedPtrField<v1::ColumnSchema>;

// Squares, and the reciprocals of squares, of numbers up to this size are far from overflow.
inline constexpr double kLargestToSquare = 1e100;
inline constexpr double kLargestFinite = std::numeric_limits<double>::max();

// Fails, naming the row, on a number whose size is over `largest`.
absl::Status CheckMagnitudes(const Column& column, double largest = kLargestToSquare);

// Their names, types and shapes. A text column also has its sorted categories and its gap count.
InputSchemas DescribeInputs(const std::vector<const Column*>& features,
                            std::vector<std::string>& warnings);

// How many inputs there are, counting each value of a tensor. Checks `schemas`, which is untrusted.
absl::StatusOr<Index> CountInputs(const InputSchemas& schemas);

// The values of one input, in the table that holds them.
struct InputValues {
  // The column that it is, or is one value of.
  const v1::ColumnSchema* schema = nullptr;
  // A number: row i is at numbers[i * stride], and NaN is a gap.
  const double* numbers = nullptr;
  Index stride = 1;
  // A category: row i is an index into the schema's levels. The next index is a gap, and each text
  // that training never saw has one of its own beyond that.
  const int32_t* categories = nullptr;
  // How many rows of its column have a gap.
  int64_t gaps = 0;

  [[nodiscard]] bool categorical() const { return schema->type() == v1::COLUMN_TYPE_TEXT; }
  [[nodiscard]] double number(Index row) const { return numbers[row * stride]; }
};

// A table's columns, matched by name to a model's inputs and checked. Others are ignored. Numbers
// are not copied, so the table and the schemas must outlive it.
class MatchedInputs {
 public:
  // Warns of unseen categories. What a gap means is for the caller to say.
  static absl::StatusOr<MatchedInputs> Of(const InputSchemas& schemas, const Table& table,
                                          double largest, std::vector<std::string>& warnings);

  MatchedInputs(MatchedInputs&&) = default;
  MatchedInputs& operator=(MatchedInputs&&) = default;

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] const std::vector<InputValues>& inputs() const { return inputs_; }

 private:
  MatchedInputs() = default;

  Index rows_ = 0;
  std::vector<InputValues> inputs_;
  // What had to be converted, for each column.
  std::vector<Column> converted_;
};

// The index of each row's text, or number, among the schema's levels, as for InputValues. The texts
// that are not among them go in `unseen`.
std::vector<int32_t> CategoriesOf(const Column& column, const v1::ColumnSchema& schema,
                                  std::vector<std::string>& unseen);

}  // namespace leadline
