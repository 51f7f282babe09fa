#include "core/model/classifier.h"

#include <algorithm>
#include <numeric>

#include "core/model/schema.h"

namespace leadline {

void AddClassOutputs(v1::ModelSchema& schema) {
  AddOutput(schema, kPrediction, true, "The most probable class.");
  AddOutput(schema, kProbabilities, true, "The probability of each class.");
}

void WriteClasses(const ConstMatrixView& chances, Index begin, Column& column) {
  if (column.name == kProbabilities) {
    Matrix::Map(&column.numbers[begin * chances.rows()], chances.rows(), chances.cols()) = chances;
    return;
  }
  for (Index row = 0; row < chances.cols(); ++row) {
    Index likeliest = 0;
    chances.col(row).maxCoeff(&likeliest);
    column.numbers[begin + row] = likeliest;
  }
}

void DrawClasses(const ConstMatrixView& chances, Index begin, const Context& context,
                 Column& column) {
  const Index count = column.width();
  Random random = context.Stream("classes", begin);
  std::vector<double> sums(chances.rows());
  for (Index row = 0; row < chances.cols() && context.Check().ok(); ++row) {
    std::partial_sum(chances.col(row).begin(), chances.col(row).end(), sums.begin());
    std::generate_n(&column.numbers[(begin + row) * count], count, [&] {
      return std::upper_bound(sums.begin(), sums.end() - 1, random.Uniform()) - sums.begin();
    });
  }
}

}  // namespace leadline
