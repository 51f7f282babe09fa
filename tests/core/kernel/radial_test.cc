#include "core/kernel/radial.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/gradient_checker.h"

namespace leadline {
namespace {

// The general Matern form, through the Bessel function.
double Matern(double nu, double squared_distance) {
  const double r = std::sqrt(2 * nu * squared_distance);
  return std::pow(2, 1 - nu) / std::tgamma(nu) * std::pow(r, nu) * std::cyl_bessel_k(nu, r);
}

TEST(Radial, MatchesTheTextbookFormsOnABlock) {
  const Matrix input = Vector::LinSpaced(33, 0.01, 9).reshaped(11, 3);
  for (const auto& [profile, nu] : {std::pair{Radial::kMatern12, 0.5},
                                    {Radial::kMatern32, 1.5},
                                    {Radial::kMatern52, 2.5},
                                    {Radial::kRbf, 0.0}}) {
    Matrix value = input;
    RadialValue(profile, value.topRows(10), value.topRows(10));
    EXPECT_EQ(value.row(10), input.row(10));
    for (Index i = 0; i < 10; ++i) {
      const double x = input(i, 2);
      EXPECT_NEAR(value(i, 2), nu > 0 ? Matern(nu, x) : std::exp(-x / 2), 1e-14);
    }
  }
}

TEST(Radial, SlopesMatchDifferencesAndAreFiniteAtBothEnds) {
  for (const Radial profile :
       {Radial::kRbf, Radial::kMatern12, Radial::kMatern32, Radial::kMatern52}) {
    const auto total = [&](const Vector& x, Vector& slope) {
      Vector value(x.size());
      RadialValueAndSlope(profile, x, value, slope);
      return value.sum();
    };
    EXPECT_LT(GradientError(total, Vector::LinSpaced(11, 0.1, 9)), 1e-8);
    Vector slope(3);
    EXPECT_DOUBLE_EQ(total(Vector{{0, -1e-17, INFINITY}}, slope), 2);
    EXPECT_TRUE(slope.allFinite());
  }
}

}  // namespace
}  // namespace leadline
