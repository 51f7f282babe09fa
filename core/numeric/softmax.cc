#include "core/numeric/softmax.h"

namespace leadline {

Eigen::ArrayXd Softmax(Matrix& scores) {
  // A probability below e to this counts for nothing, and its products would be slow denormals.
  constexpr double kLeastScore = -200;
  Eigen::ArrayXd top = scores.col(0);
  for (Index k = 1; k < scores.cols(); ++k) {
    top = top.max(scores.col(k).array());
  }
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(scores.rows());
  for (Index k = 0; k < scores.cols(); ++k) {
    scores.col(k) = (scores.col(k).array() - top).max(kLeastScore).exp();
    sum += scores.col(k).array();
  }
  top += sum.log();
  sum = sum.inverse();
  scores.array().colwise() *= sum;
  return top;
}

}  // namespace leadline
