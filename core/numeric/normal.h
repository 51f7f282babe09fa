// The standard normal distribution, in logarithms that stay accurate far into the tails.
#pragma once

namespace leadline {

// Half the width of a 95% interval, in deviations.
inline constexpr double kNormal95 = 1.959963984540054;

double NormalCdf(double z);
double LogNormalDensity(double z);
double LogNormalCdf(double z);

// log E[max(z - Z, 0)], which is log(pdf(z) + z cdf(z)): the core of log expected improvement
// (Ament et al., 2023).
double LogExpectedShortfall(double z);

// log(exp(a) + exp(b)), and log(exp(a) - exp(b)), which is minus infinity unless a > b.
double LogSum(double a, double b);
double LogDifference(double a, double b);

}  // namespace leadline
