// The named distributions of one number.
#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/random.h"
#include "core/distribution/readings.h"

namespace leadline {

// One or two parameters.
using Parameters = std::array<double, 2>;

// The numbers from `least` to `most`.
struct Support {
  const char* words;
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
  bool whole = false;

  [[nodiscard]] bool Holds(double x) const {
    return x >= least && x <= most && (!whole || x == std::floor(x));
  }
};

class Family {
 public:
  struct Parameter {
    std::string name;
    // The range that the functions below can work with.
    double above = 0;
    double most = kLargestFinite;
  };
  struct Traits {
    std::string name;
    std::vector<Parameter> parameters;
    Support support;
    Readings::Need need = Readings::Need::kMoments;
    // Whether it can be fitted to readings that are all equal.
    bool takes_equal_readings = true;
  };

  explicit Family(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Family() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] bool Takes(const Parameters& p) const;

  // The maximum-likelihood estimate, or one close to it.
  [[nodiscard]] virtual Parameters Start(const Readings& r) const = 0;
  // The mean log-likelihood up to a constant, and its gradient.
  virtual double MeanLikelihood(const Readings& r, const Parameters& p,
                                Parameters& gradient) const = 0;

  // Meaningless wherever x is outside the support.
  [[nodiscard]] virtual Eigen::ArrayXd LogDensities(const Eigen::ArrayXd& x,
                                                    const Parameters& p) const = 0;
  // Of any x.
  [[nodiscard]] virtual double Cumulative(double x, const Parameters& p) const = 0;
  virtual double Draw(const Parameters& p, Random& random) const = 0;

 private:
  Traits traits_;
};

// Null if there is none of that name.
const Family* FindFamily(std::string_view name);

}  // namespace leadline
