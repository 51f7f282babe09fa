#pragma once

#include <Eigen/Core>

namespace leadline {

// Column-major. Where a matrix holds data, each row is an observation.
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Index = Eigen::Index;

// Views that take a matrix, a vector or a block of either without copying it.
using MatrixView = Eigen::Ref<Matrix>;
using ConstMatrixView = Eigen::Ref<const Matrix>;

}  // namespace leadline
