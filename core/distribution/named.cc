// A factor of one number, from a named family.
#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/distribution/estimation.h"
#include "core/distribution/factors.h"

namespace leadline {
namespace {

template <typename Numbers>
Parameters ParametersOf(const Numbers& numbers) {
  return {numbers[0], numbers.size() > 1 ? numbers[1] : 0};
}

class NamedFactor final : public Factor {
 public:
  NamedFactor(const Family& family, const Parameters& parameters)
      : family_(family), parameters_(parameters) {}

  void AddLogDensities(const FactorInputs& inputs, Index begin,
                       Eigen::Ref<Vector> sums) const override {
    const Eigen::ArrayXd x = NumbersOf(inputs[0], begin, sums.size());
    const Eigen::ArrayXd logs = family_.LogDensities(x, parameters_);
    const Support support = family_.traits().support;
    for (Index row = 0; row < sums.size(); ++row) {
      if (!std::isnan(x[row])) {
        sums[row] += support.Holds(x[row]) ? logs[row] : -HUGE_VAL;
      }
    }
  }

  absl::Status Draw(Random& random, MatrixView out) const override {
    // Rounding can put a draw on the edge, where there is no density.
    const Support& support = family_.traits().support;
    std::generate_n(out.data(), out.rows(), [&] {
      return std::clamp(family_.Draw(parameters_, random), support.least, support.most);
    });
    return absl::OkStatus();
  }

 private:
  const Family& family_;
  Parameters parameters_;
};

// Checks that the family can give the input's values.
absl::StatusOr<Readings> ReadingsOf(const Family::Traits& family, int input, Fitting& fitting) {
  const std::string& column = fitting.names[input];
  const InputValues& given = fitting.matched.inputs()[input];
  const auto values = NumbersOf(given, 0, fitting.matched.rows());
  const auto stray = std::find_if(values.begin(), values.end(), [&](double x) {
    return !family.support.Holds(x) && !std::isnan(x);
  });
  if (stray != values.end()) {
    return InvalidArgument("column %s holds %s, but family %s gives only %s; choose another",
                           Quoted(column), NumberText(*stray), family.name, family.support.words);
  }
  const auto first =
      std::find_if(values.begin(), values.end(), [](double x) { return !std::isnan(x); });
  if (std::none_of(first, values.end(), [&](double x) { return x < *first || x > *first; })) {
    if (first == values.end() || !family.takes_equal_readings) {
      return InvalidArgument("column %s has too few different values for family %s; add rows",
                             Quoted(column), family.name);
    }
    fitting.report.add_warnings(absl::StrFormat("column %s has only one value", Quoted(column)));
  }
  return Readings::Of(given, fitting.weights, *first, family.need);
}

}  // namespace

absl::Status FitNamed(const Family& family, int input, Fitting& fitting) {
  const std::string& column = fitting.names[input];
  const Family::Traits& traits = family.traits();
  ASSIGN_OR_RETURN(const Readings readings, ReadingsOf(traits, input, fitting));
  std::vector<std::string> names(traits.parameters.size());
  std::ranges::transform(traits.parameters, names.begin(), &Family::Parameter::name);
  const Index size = std::ssize(names);
  const auto mean = [&](const Vector& x, Vector& gradient) -> double {
    if (!family.Takes(ParametersOf(x))) {
      return NAN;
    }
    Parameters slope;
    const double value = family.MeanLikelihood(readings, ParametersOf(x), slope);
    std::copy_n(slope.begin(), size, gradient.data());
    return value;
  };
  const Parameters start = family.Start(readings);
  const Vector first = Vector::NullaryExpr(size, [&](Index k) { return start[k]; });
  if (!family.Takes(start)) {
    return InvalidArgument(
        "column %s varies too little, or is too near a limit, for family %s; use normal",
        Quoted(column), traits.name);
  }
  ASSIGN_OR_RETURN(const Vector found,
                   Maximise({column, names, first, mean, readings.weight}, fitting));
  auto& state = *fitting.AddFactor({&input, 1}).mutable_named();
  state.set_family(traits.name);
  state.mutable_parameters()->Add(found.begin(), found.end());
  return absl::OkStatus();
}

LoadedFactor LoadNamed(const state::DistributionFactor::Named& state) {
  const Family* family = FindFamily(state.family());
  if (family == nullptr || state.parameters_size() != family->traits().parameters.size() ||
      !family->Takes(ParametersOf(state.parameters()))) {
    return DamagedFactor();
  }
  return std::make_unique<NamedFactor>(*family, ParametersOf(state.parameters()));
}

double Cumulative(const state::DistributionFactor::Named& state, double x) {
  return FindFamily(state.family())->Cumulative(x, ParametersOf(state.parameters()));
}

}  // namespace leadline
