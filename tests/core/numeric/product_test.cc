#include "core/numeric/product.h"

#include "core/base/random.h"
#include "core/numeric/lane_math.h"
#include "gmock/gmock.h"

namespace leadline {
namespace {

template <typename T>
class ProductTest : public testing::Test {};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(ProductTest, Precisions);

// Small whole numbers, so every order of summation is exact.
TYPED_TEST(ProductTest, EqualsThePlainSumForAnySizeAndLayout) {
  using T = TypeParam;
  Random random(0);
  const auto size = [&] { return 1 + random.Below(random.Below(4) == 0 ? 600 : 30); };
  const auto filled = [&](int count) {
    std::vector<T> values(count);
    std::ranges::generate(values, [&] { return random.Below(9) - 4; });
    return values;
  };
  for (int trial = 0; trial < 150; ++trial) {
    const int rows = 1 + random.Below(40);
    const int columns = size();
    const int depth = size();
    const std::vector<T> a = filled(rows * depth);
    const std::vector<T> b = filled(depth * columns);
    const Strided<T> left =
        trial % 2 == 0 ? Strided<T>{a.data(), depth} : Strided<T>{a.data(), 1, rows};
    const Strided<T> right =
        trial % 4 < 2 ? Strided<T>{b.data(), columns} : Strided<T>{b.data(), 1, depth};
    std::vector<T> found = filled(rows * (columns + 1));
    std::vector<T> expected = found;
    const bool adds = trial % 3 == 0;
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        T& sum = expected[i * (columns + 1) + j];
        sum = adds ? sum : 0;
        for (int k = 0; k < depth; ++k) {
          sum += *left.From(i, k).data * *right.From(k, j).data;
        }
      }
    }
    Product<T>({rows, columns, depth}, left, right,
               {found.data(), columns + 1, adds ? found.data() : nullptr, columns + 1});
    ASSERT_TRUE(found == expected) << rows << " x " << depth << " x " << columns;
  }
}

TYPED_TEST(ProductTest, ExpAgreesWithTheStandardLibrary) {
  using T = TypeParam;
  for (int step = -800; step <= 800; ++step) {
    const T x = static_cast<T>(step * 0.1037);
    EXPECT_NEAR(Exp<T>(Lanes<T>{} + x)[1] / std::exp(x), 1, 4 * std::numeric_limits<T>::epsilon());
  }
  EXPECT_EQ(Exp<T>(Lanes<T>{} - std::numeric_limits<T>::infinity())[0], 0);
  EXPECT_TRUE(std::isnan(Exp<T>(Lanes<T>{} + std::numeric_limits<T>::quiet_NaN())[0]));
  EXPECT_EQ(Tanh<T>(Lanes<T>{} - 1000)[0], -1);
}

}  // namespace
}  // namespace leadline
