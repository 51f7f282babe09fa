#include "core/network/outliers.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/data/encoder.h"
#include "core/numeric/median.h"

namespace leadline::network {

std::optional<Outliers> FindOutliers(const Column& column, double scale) {
  constexpr size_t kEnough = 2000;
  // Fewer values than this cannot show which are ordinary.
  constexpr size_t kFewest = 20;
  // A normal's deviation, over its median distance from the centre.
  constexpr double kToDeviation = 1.4826;
  // A network still learns from values that are squeezed this much.
  constexpr double kMostSqueeze = 10;
  std::vector<double> values;
  const size_t stride = column.numbers.size() / kEnough + 1;
  for (size_t row = 0; row < column.numbers.size() && column.width() == 1; row += stride) {
    if (!std::isnan(column.numbers[row])) {
      values.push_back(column.numbers[row]);
    }
  }
  if (values.size() < kFewest) {
    return std::nullopt;
  }
  const double centre = Median(Vector::Map(values.data(), values.size()));
  const auto distance = [centre](double x) { return std::isnan(x) ? 0 : std::abs(x - centre); };
  std::ranges::transform(values, values.begin(), distance);
  const double deviation = kToDeviation * Median(Vector::Map(values.data(), values.size()));
  if (deviation == 0 || scale <= kMostSqueeze * deviation) {
    return std::nullopt;
  }
  return Outliers{centre, deviation, std::ranges::max(column.numbers, {}, distance)};
}

bool FollowsExtremes(const Column& target, const Column& column, const Outliers& outliers) {
  // A correlation that arises by chance is within this many standard errors of 0.
  constexpr double kChance = 3;
  const auto standardised = [](const Eigen::ArrayXd& values) {
    const Spread spread = Spread::Of(values.matrix());
    return Eigen::ArrayXd(values.isNaN().select(0, (values - spread.centre) / spread.scale));
  };
  const Eigen::ArrayXd y = standardised(Eigen::ArrayXd::Map(target.numbers.data(), target.rows()));
  const auto correlation = [&](const Eigen::ArrayXd& x) {
    return std::abs((standardised(x) * y).mean());
  };
  const Eigen::ArrayXd x =
      (Eigen::ArrayXd::Map(column.numbers.data(), y.size()) - outliers.centre) / outliers.scale;
  return correlation(x) > std::max(correlation(x.unaryExpr([](double v) { return std::asinh(v); })),
                                   kChance / std::sqrt(y.size()));
}

}  // namespace leadline::network
