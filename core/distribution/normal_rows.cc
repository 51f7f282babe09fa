#include "core/distribution/normal_rows.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace leadline {

bool HasGaps(const FactorInputs& inputs) {
  return std::ranges::any_of(inputs, [](const InputValues& input) { return input.gaps > 0; });
}

void Standardise(const FactorInputs& inputs, Index begin, const Vector& means,
                 const Vector& deviations, MatrixView out) {
  for (Index j = 0; j < out.cols(); ++j) {
    out.col(j) = NumbersOf(inputs[j], begin, out.rows());
    out.col(j) = (out.col(j).array() - means[j]) * (1 / deviations[j]);
  }
}

void FillGaps(const FactorInputs& inputs, MatrixView rows, const Matrix& precision, GapNote note) {
  if (!HasGaps(inputs)) {
    return;
  }
  std::map<std::vector<Index>, std::vector<Index>> patterns;
  const Vector sums = rows * Vector::Ones(rows.cols());
  for (Index row = 0; row < rows.rows(); ++row) {
    std::vector<Index> gaps;
    for (Index j = 0; std::isnan(sums[row]) && j < rows.cols(); ++j) {
      if (std::isnan(rows(row, j))) {
        gaps.push_back(j);
        rows(row, j) = 0;
      }
    }
    if (!gaps.empty()) {
      patterns[std::move(gaps)].push_back(row);
    }
  }
  for (const auto& [gaps, alike] : patterns) {
    if (const auto factor = Cholesky::Of(precision(gaps, gaps)); factor.ok()) {
      const Matrix pull = precision(gaps, Eigen::all);
      for (const Index row : alike) {
        const Vector known = rows.row(row);
        rows(row, gaps) = -factor->Solve(pull * known).transpose();
      }
      note(gaps, alike, *factor);
    }
  }
}

}  // namespace leadline
