#include "core/distribution/families.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <numbers>

#include "core/numeric/normal.h"
#include "core/numeric/special.h"

namespace leadline {
namespace {

using Eigen::ArrayXd;
using Need = Readings::Need;

// Doubles hold every whole number up to here, and the special functions still converge.
constexpr double kLargestCount = 1e15;
// A mean of 0 is on the edge of what a rate can be, so this stands in for it.
constexpr double kLeastMean = 1e-100;
constexpr double kLeastPositive = std::numeric_limits<double>::min();
constexpr Support kPositive = {"numbers above 0", kLeastPositive};
constexpr Support kShares = {"numbers strictly between 0 and 1", kLeastPositive, 1 - 0x1p-53};
constexpr Support kCounts = {"whole numbers from 0 to 1e15", 0, kLargestCount, true};

double NormalLikelihood(double mean, double variance, const Parameters& p, Parameters& gradient) {
  const double miss = (mean - p[0]) / p[1];
  const double squares = variance / p[1] / p[1] + miss * miss;
  gradient = {miss / p[1], (squares - 1) / p[1]};
  return -std::log(p[1]) - squares / 2;
}

ArrayXd NormalLogDensities(const ArrayXd& x, const Parameters& p) {
  return LogNormalDensity(0) - std::log(p[1]) - 0.5 * ((x - p[0]) / p[1]).square();
}

double LogBeta(const Parameters& p) {
  return LogGamma(p[0]) + LogGamma(p[1]) - LogGamma(p[0] + p[1]);
}

double DrawExponential(Random& random) { return -std::log1p(-random.Uniform()); }

// The log of a gamma draw. With a small shape, the draw itself would underflow.
double DrawLogGamma(double shape, Random& random) {
  const double larger = std::gamma_distribution<double>(shape + 1)(random.engine());
  return std::log(larger) - DrawExponential(random) / shape;
}

class Normal final : public Family {
 public:
  Normal() : Family({"normal", {{"mean", -HUGE_VAL}, {"std"}}, {"numbers"}}) {}

  [[nodiscard]] Parameters Start(const Readings& r) const override {
    return {r.mean, std::sqrt(r.variance)};
  }
  double MeanLikelihood(const Readings& r, const Parameters& p,
                        Parameters& gradient) const override {
    return NormalLikelihood(r.mean, r.variance, p, gradient);
  }
  [[nodiscard]] ArrayXd LogDensities(const ArrayXd& x, const Parameters& p) const override {
    return NormalLogDensities(x, p);
  }
  [[nodiscard]] double Cumulative(double x, const Parameters& p) const override {
    return NormalCdf((x - p[0]) / p[1]);
  }
  double Draw(const Parameters& p, Random& random) const override {
    return p[0] + p[1] * random.Normal();
  }
};

class LogNormal final : public Family {
 public:
  LogNormal()
      : Family({"lognormal",
                {{"log_mean", -HUGE_VAL}, {"log_std"}},
                kPositive,
                Need::kMomentsOfLogs}) {}

  [[nodiscard]] Parameters Start(const Readings& r) const override {
    return {r.mean_log, std::sqrt(r.log_variance)};
  }
  double MeanLikelihood(const Readings& r, const Parameters& p,
                        Parameters& gradient) const override {
    return NormalLikelihood(r.mean_log, r.log_variance, p, gradient);
  }
  [[nodiscard]] ArrayXd LogDensities(const ArrayXd& x, const Parameters& p) const override {
    const ArrayXd logs = x.log();
    return NormalLogDensities(logs, p) - logs;
  }
  [[nodiscard]] double Cumulative(double x, const Parameters& p) const override {
    return x > 0 ? NormalCdf((std::log(x) - p[0]) / p[1]) : 0;
  }
  double Draw(const Parameters& p, Random& random) const override {
    return std::exp(p[0] + p[1] * random.Normal());
  }
};

class Exponential final : public Family {
 public:
  Exponential() : Family({"exponential", {{"rate"}}, {"numbers from 0 up", 0}}) {}

  [[nodiscard]] Parameters Start(const Readings& r) const override {
    return {1 / std::max(r.mean, kLeastMean)};
  }
  double MeanLikelihood(const Readings& r, const Parameters& p,
                        Parameters& gradient) const override {
    const double mean = std::max(r.mean, kLeastMean);
    gradient = {1 / p[0] - mean};
    return std::log(p[0]) - p[0] * mean;
  }
  [[nodiscard]] ArrayXd LogDensities(const ArrayXd& x, const Parameters& p) const override {
    return std::log(p[0]) - p[0] * x;
  }
  [[nodiscard]] double Cumulative(double x, const Parameters& p) const override {
    return x > 0 ? -std::expm1(-p[0] * x) : 0;
  }
  double Draw(const Parameters& p, Random& random) const override {
    return DrawExponential(random) / p[0];
  }
};

class Gamma final : public Family {
 public:
  Gamma()
      : Family({"gamma",
                {{"shape", 0, kLargestCount}, {"scale"}},
                kPositive,
                Need::kMomentsOfLogs,
                false}) {}

  [[nodiscard]] Parameters Start(const Readings& r) const override {
    // Minka's approximation, from log(mean) - mean(log). Rounding swamps that when it is tiny.
    const double gap = r.log_variance < 1e-9 ? r.log_variance / 2 : std::log(r.mean) - r.mean_log;
    const double shape = (3 - gap + std::sqrt((gap - 3) * (gap - 3) + 24 * gap)) / (12 * gap);
    return {shape, r.mean / shape};
  }
  double MeanLikelihood(const Readings& r, const Parameters& p,
                        Parameters& gradient) const override {
    const double log_ratio = r.mean_log - std::log(p[1]);
    gradient = {log_ratio - Digamma(p[0]), (r.mean / p[1] - p[0]) / p[1]};
    return p[0] * log_ratio - r.mean / p[1] - LogGamma(p[0]);
  }
  [[nodiscard]] ArrayXd LogDensities(const ArrayXd& x, const Parameters& p) const override {
    return (p[0] - 1) * x.log() - x / p[1] - (LogGamma(p[0]) + p[0] * std::log(p[1]));
  }
  [[nodiscard]] double Cumulative(double x, const Parameters& p) const override {
    return x > 0 ? GammaCdf(p[0], x / p[1]) : 0;
  }
  double Draw(const Parameters& p, Random& random) const override {
    return p[1] * std::exp(DrawLogGamma(p[0], random));
  }
};

class Weibull final : public Family {
 public:
  Weibull()
      : Family({"weibull",
                {{"shape", 0, kLargestCount}, {"scale"}},
                kPositive,
                Need::kEveryLog,
                false}) {}

  [[nodiscard]] Parameters Start(const Readings& r) const override {
    // The shape from the spread of the logs, and the best scale for that shape.
    const double shape = std::numbers::pi / std::sqrt(6 * r.log_variance);
    const double top = r.logs.maxCoeff();
    return {shape, std::exp(r.mean_log + top + std::log(r.MeanPowers(shape, -top)[0]) / shape)};
  }
  double MeanLikelihood(const Readings& r, const Parameters& p,
                        Parameters& gradient) const override {
    const double log_ratio = r.mean_log - std::log(p[1]);
    const Eigen::Array2d powers = r.MeanPowers(p[0], log_ratio);
    gradient = {1 / p[0] + log_ratio - powers[1], (powers[0] - 1) * p[0] / p[1]};
    return std::log(p[0]) + p[0] * log_ratio - powers[0];
  }
  [[nodiscard]] ArrayXd LogDensities(const ArrayXd& x, const Parameters& p) const override {
    const ArrayXd logs = x.log() - std::log(p[1]);
    return std::log(p[0] / p[1]) + (p[0] - 1) * logs - (p[0] * logs).exp();
  }
  [[nodiscard]] double Cumulative(double x, const Parameters& p) const override {
    return x > 0 ? -std::expm1(-std::pow(x / p[1], p[0])) : 0;
  }
  double Draw(const Parameters& p, Random& random) const override {
    return p[1] * std::pow(DrawExponential(random), 1 / p[0]);
  }
};

class Beta final : public Family {
 public:
  Beta()
      : Family({"beta",
                {{"alpha", 0, kLargestCount}, {"beta", 0, kLargestCount}},
                kShares,
                Need::kLogsOfBothSides,
                false}) {}

  [[nodiscard]] Parameters Start(const Readings& r) const override {
    // By the method of moments, whose sum can round to 0.
    const double sum = std::max(r.mean * (1 - r.mean) / r.variance - 1, 0.01);
    return {r.mean * sum, (1 - r.mean) * sum};
  }
  double MeanLikelihood(const Readings& r, const Parameters& p,
                        Parameters& gradient) const override {
    const double both = Digamma(p[0] + p[1]);
    gradient = {r.mean_log + both - Digamma(p[0]), r.mean_log_rest + both - Digamma(p[1])};
    return p[0] * r.mean_log + p[1] * r.mean_log_rest - LogBeta(p);
  }
  [[nodiscard]] ArrayXd LogDensities(const ArrayXd& x, const Parameters& p) const override {
    return (p[0] - 1) * x.log() + (p[1] - 1) * LogOfRest(x) - LogBeta(p);
  }
  [[nodiscard]] double Cumulative(double x, const Parameters& p) const override {
    return BetaCdf(p[0], p[1], std::clamp(x, 0.0, 1.0));
  }
  double Draw(const Parameters& p, Random& random) const override {
    const double first = DrawLogGamma(p[0], random);
    return 1 / (1 + std::exp(DrawLogGamma(p[1], random) - first));
  }
};

class Poisson final : public Family {
 public:
  Poisson() : Family({"poisson", {{"rate", 0, kLargestCount}}, kCounts}) {}

  [[nodiscard]] Parameters Start(const Readings& r) const override {
    return {std::max(r.mean, kLeastMean)};
  }
  double MeanLikelihood(const Readings& r, const Parameters& p,
                        Parameters& gradient) const override {
    const double mean = std::max(r.mean, kLeastMean);
    gradient = {mean / p[0] - 1};
    return mean * std::log(p[0]) - p[0];
  }
  [[nodiscard]] ArrayXd LogDensities(const ArrayXd& x, const Parameters& p) const override {
    return x * std::log(p[0]) - p[0] - (x + 1).unaryExpr(&LogGamma);
  }
  [[nodiscard]] double Cumulative(double x, const Parameters& p) const override {
    return x >= 0 ? 1 - GammaCdf(std::floor(x) + 1, p[0]) : 0;
  }
  double Draw(const Parameters& p, Random& random) const override {
    return std::poisson_distribution<int64_t>(p[0])(random.engine());
  }
};

}  // namespace

bool Family::Takes(const Parameters& p) const {
  for (size_t k = 0; k < traits_.parameters.size(); ++k) {
    if (std::isnan(p[k]) || p[k] <= traits_.parameters[k].above ||
        p[k] > traits_.parameters[k].most) {
      return false;
    }
  }
  return true;
}

const Family* FindFamily(std::string_view name) {
  static const std::array<std::shared_ptr<const Family>, 7> families = {
      std::make_shared<Normal>(), std::make_shared<LogNormal>(), std::make_shared<Exponential>(),
      std::make_shared<Gamma>(),  std::make_shared<Weibull>(),   std::make_shared<Beta>(),
      std::make_shared<Poisson>()};
  for (const auto& family : families) {
    if (family->traits().name == name) {
      return family.get();
    }
  }
  return nullptr;
}

}  // namespace leadline
