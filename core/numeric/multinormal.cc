#include "core/numeric/multinormal.h"

#include <algorithm>
#include <utility>

#include "core/numeric/normal.h"

namespace leadline {

Matrix StandardNormals(Index rows, Index columns, Random& random) {
  Matrix normals(rows, columns);
  std::generate_n(normals.data(), normals.size(), [&] { return random.Normal(); });
  return normals;
}

Multinormal::Multinormal(Cholesky covariance)
    : covariance_(std::move(covariance)),
      log_peak_(covariance_.lower().rows() * LogNormalDensity(0) -
                covariance_.LogDeterminant() / 2) {}

void Multinormal::AddLogDensities(MatrixView rows, Eigen::Ref<Vector> sums) const {
  covariance_.SolveRowsInPlace(rows);
  sums.array() += log_peak_ - 0.5 * rows.array().square().rowwise().sum();
}

Vector Multinormal::Draw(Random& random) const {
  const Vector normals = StandardNormals(covariance_.lower().rows(), 1, random);
  return covariance_.lower() * normals;
}

}  // namespace leadline
