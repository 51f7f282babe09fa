#include "core/numeric/normal.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

namespace leadline {
namespace {

TEST(Normal, TailsMatchFortyDigitArithmetic) {
  // z, log cdf(z) and log(pdf(z) + z cdf(z)), from mpmath.
  const std::vector<std::array<double, 3>> cases = {
      {2, -0.0230129093289635, 0.697383545788228}, {0, -0.693147180559945, -0.918938533204673},
      {-3, -6.60772622151035, -7.86968605960303},  {-29, -424.78741990973, -428.157082644273},
      {-31, -484.853963627179, -488.290023397837}, {-1000, -500007.826694812, -500014.734452091}};
  for (const auto& [z, log_cdf, log_shortfall] : cases) {
    EXPECT_NEAR(LogNormalCdf(z), log_cdf, 1e-8) << z;
    EXPECT_NEAR(LogExpectedShortfall(z), log_shortfall, 1e-8) << z;
  }
}

TEST(Normal, SumsAndDifferencesOfLogarithms) {
  EXPECT_DOUBLE_EQ(LogSum(std::log(2), std::log(3)), std::log(5));
  EXPECT_DOUBLE_EQ(LogDifference(std::log(5), std::log(3)), std::log(2));
  EXPECT_EQ(LogSum(-HUGE_VAL, -HUGE_VAL), -HUGE_VAL);
  EXPECT_EQ(LogDifference(1, 1), -HUGE_VAL);
}

}  // namespace
}  // namespace leadline
