#include "core/kernel_machine/primal.h"

#include <algorithm>
#include <cmath>

namespace leadline::kernel_machine {

double PrimalFeatures::Point::Dot(const double* weights) const {
  // Without categories of several levels, the features are all there, in order.
  if (indexes.back() + 1 == indexes.size()) {
    return Vector::Map(values.data(), values.size()).dot(Vector::Map(weights, values.size()));
  }
  double sum = 0;
  for (size_t k = 0; k < values.size(); ++k) {
    sum += values[k] * weights[indexes[k]];
  }
  return sum;
}

void PrimalFeatures::Point::AddTo(double* weights, double times) const {
  for (size_t k = 0; k < values.size(); ++k) {
    weights[indexes[k]] += times * values[k];
  }
}

std::optional<PrimalFeatures> PrimalFeatures::Of(const Space& space) {
  std::optional<PlainKernel> plain = space.kernel().Plain(space.values());
  if (!plain || !plain->linear()) {
    return std::nullopt;
  }
  const std::vector<Index> categories = space.Categories();
  PrimalFeatures features;
  features.starts_.push_back(0);
  for (PlainKernel::Input& input : plain->inputs) {
    input.factor *= std::sqrt(plain->variance);
    features.starts_.push_back(features.count() + std::max<Index>(categories[input.column], 1));
  }
  features.plain_ = *std::move(plain);
  return features;
}

void PrimalFeatures::Fill(const double* point, Index stride, Point& features) const {
  features.indexes.resize(plain_.inputs.size());
  features.values.resize(plain_.inputs.size());
  for (size_t k = 0; k < plain_.inputs.size(); ++k) {
    const auto [column, categorical, centre, factor] = plain_.inputs[k];
    const double value = point[column * stride];
    if (categorical) {
      // A category that training never saw matches none.
      const bool known = starts_[k] + value < starts_[k + 1];
      features.indexes[k] = starts_[k] + (known ? static_cast<Index>(value) : 0);
      features.values[k] = known ? factor : 0;
    } else {
      features.indexes[k] = starts_[k];
      features.values[k] = factor * (value - centre);
    }
  }
}

}  // namespace leadline::kernel_machine
