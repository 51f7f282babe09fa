#include "core/distribution/readings.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/parallel.h"
#include "core/numeric/average.h"

namespace leadline {
namespace {

constexpr Index kBlock = 2048;

// Of the readings and of their logs, each less the origin's, and of log(1 - x).
struct Averages {
  Average plain;
  Average logs;
  Average rests;
};

double VarianceOf(const Average& average, double size) {
  return std::isnormal(average.variance()) ? average.variance()
                                           : std::pow(kLeastDeviation * std::max(size, 1.0), 2);
}

}  // namespace

Readings Readings::Of(const InputValues& input, const Vector& weights, double origin, Need need) {
  const Index rows = weights.size();
  const double log_origin = need == Need::kMoments ? 0 : std::log(origin);
  Readings readings;
  if (need == Need::kEveryLog) {
    readings.logs.resize(rows);
    readings.weights.resize(rows);
  }
  std::vector<Averages> parts((rows + kBlock - 1) / kBlock);
  ParallelBlocks(rows, kBlock, [&](Index begin, Index size) {
    Eigen::ArrayXd x = NumbersOf(input, begin, size);
    Eigen::ArrayXd counts = weights.segment(begin, size);
    if (input.gaps > 0) {
      counts = x.isNaN().select(0, counts);
      x = x.isNaN().select(origin, x);
    }
    Averages& part = parts[begin / kBlock];
    part.plain = Average::Of(x - origin, counts);
    if (need == Need::kMoments) {
      return;
    }
    const Eigen::ArrayXd logs = x.log() - log_origin;
    part.logs = Average::Of(logs, counts);
    if (need == Need::kLogsOfBothSides) {
      part.rests = Average::Of(LogOfRest(x), counts);
    } else if (need == Need::kEveryLog) {
      readings.logs.segment(begin, size) = logs;
      readings.weights.segment(begin, size) = counts;
    }
  });
  Averages all;
  for (const Averages& part : parts) {
    all.plain += part.plain;
    all.logs += part.logs;
    all.rests += part.rests;
  }
  readings.weight = all.plain.weight;
  readings.mean = origin + all.plain.mean;
  readings.variance = VarianceOf(all.plain, std::abs(readings.mean));
  readings.mean_log = log_origin + all.logs.mean;
  readings.log_variance = VarianceOf(all.logs, 1);
  readings.mean_log_rest = all.rests.mean;
  readings.logs -= all.logs.mean;
  return readings;
}

Eigen::Array2d Readings::MeanPowers(double power, double shift) const {
  Eigen::Array2Xd sums(2, (logs.size() + kBlock - 1) / kBlock);
  ParallelBlocks(logs.size(), kBlock, [&](Index begin, Index size) {
    const auto z = logs.segment(begin, size) + shift;
    const Eigen::ArrayXd powers = weights.segment(begin, size) * (power * z).exp();
    sums.col(begin / kBlock) << powers.sum(), (powers * z).sum();
  });
  return sums.rowwise().sum() / weight;
}

Eigen::ArrayXd LogOfRest(const Eigen::ArrayXd& x) {
  // The second term restores what rounding took from 1 - x.
  const Eigen::ArrayXd rest = 1 - x;
  return rest.log() + ((1 - rest) - x) / rest;
}

}  // namespace leadline
