#include "core/numeric/sobol.h"

#include <gtest/gtest.h>

#include <set>

namespace leadline {
namespace {

TEST(ScrambledSobol, PutsOnePointInEachStratum) {
  const Matrix points = ScrambledSobol(0, 64, 5, Random(3));
  for (Index j = 0; j < points.cols(); ++j) {
    std::set<int> strata;
    for (const double value : points.col(j)) {
      strata.insert(static_cast<int>(64 * value));
    }
    EXPECT_EQ(strata.size(), 64);
  }
  std::set<std::pair<int, int>> squares;
  for (Index i = 0; i < points.rows(); ++i) {
    squares.emplace(8 * points(i, 0), 8 * points(i, 1));
  }
  EXPECT_EQ(squares.size(), 64);
}

TEST(ScrambledSobol, CanStartAnywhere) {
  EXPECT_EQ(ScrambledSobol(5, 3, 4, Random(1)), ScrambledSobol(0, 8, 4, Random(1)).bottomRows(3));
  EXPECT_NE(ScrambledSobol(0, 8, 4, Random(2)), ScrambledSobol(0, 8, 4, Random(1)));
}

}  // namespace
}  // namespace leadline
