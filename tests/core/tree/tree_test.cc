#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "core/base/parallel.h"
#include "core/catalog/catalog.h"
#include "core/model/query.h"
#include "core/numeric/matrix.h"
#include "core/tree/errors.h"
#include "core/tree/key_sort.h"
#include "core/tree/state.pb.h"
#include "google/protobuf/text_format.h"
#include "tests/support/tables.h"

namespace leadline::tree {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

absl::StatusOr<FitResult> Fit(const std::string& name, const std::string& text,
                              const Table& table) {
  const Algorithm& algorithm = **FindAlgorithm(name);
  const std::unique_ptr<google::protobuf::Message> options(algorithm.learner->options().New());
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, options.get()));
  return FitTable(algorithm, *options, table);
}

std::vector<double> Output(const FitResult& fit, const Table& table, const std::string& name) {
  return NumbersIn(Predict(*fit.model, table, {name}).value().table, name);
}

// Numbers with gaps, and then a category. The target depends on them all, and on their products.
Table Mixed(int rows, int numbers, int classes) {
  Random random(rows);
  std::vector<Column> columns;
  std::vector<double> y(rows, 1);
  for (int j = 0; j < numbers; ++j) {
    columns.push_back(Numbers("x" + std::to_string(j), {}));
    for (int row = 0; row < rows; ++row) {
      const double x = random.Normal();
      columns.back().numbers.push_back(random.Below(10) == 0 ? NAN : x);
      y[row] = x + (x > 0 ? y[row] : -y[row] / 2);
    }
  }
  std::vector<std::string> kinds;
  std::vector<std::string> labels;
  for (int row = 0; row < rows; ++row) {
    const int kind = random.Below(5);
    kinds.emplace_back(1, 'a' + kind);
    y[row] += kind % 2;
    labels.emplace_back(1, 'A' + std::clamp<int>(y[row], 0, std::max(classes - 1, 0)));
  }
  columns.push_back(Texts("kind", kinds));
  columns.push_back(classes > 0 ? Texts("y", labels) : Numbers("y", y));
  return TableOf(columns);
}

TEST(Trees, SeparateNumbersHoweverCloseOrLarge) {
  for (const auto& [low, high] : {std::pair{1.0000000000000002, 1.0000000000000004},
                                  {0.0, 1e-7},
                                  {1e308, 1.7e308},
                                  {-1.7e308, 1.7e308},
                                  {0.0, 5e-324},
                                  {1e8, 1e8 + 1}}) {
    const Table pair = TableOf({Numbers("x", {low, high}), Numbers("y", {0, 1})});
    std::vector<int64_t> copies(40);
    std::fill_n(copies.begin(), 20, 1);
    for (const char* name : {"tree", "random_forest", "gradient_boosting"}) {
      ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(name, "", pair.Take(copies)));
      EXPECT_THAT(Output(fit, pair, "prediction"), Pointwise(DoubleNear(0.01), {0, 1}))
          << name << " at " << low;
    }
    ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit("tree", "", pair));
    EXPECT_EQ(fit.version.report().metrics().at("leaves"), 2);
  }
}

TEST(Trees, FollowTheTargetsScaleAndOffset) {
  const Table table = Mixed(200, 2, 0);
  for (const char* name : {"tree", "gradient_boosting"}) {
    const char* options = name[0] == 't' ? "min_leaf_rows: 10" : "trees: 20 min_leaf_rows: 10";
    const std::vector<double> plain =
        Output(Fit(name, options, table).value(), table, "prediction");
    for (const auto& [scale, offset] : {std::pair{1e-90, 0.0}, {1e90, 0.0}, {1.0, 1e8}}) {
      std::vector<Column> columns = table.columns();
      for (double& y : columns.back().numbers) {
        y = y * scale + offset;
      }
      std::vector<double> moved =
          Output(Fit(name, options, TableOf(columns)).value(), table, "prediction");
      for (double& y : moved) {
        y = (y - offset) / scale;
      }
      EXPECT_THAT(moved, Pointwise(DoubleNear(1e-5), plain)) << name << " at " << scale;
    }
  }
}

TEST(Trees, AreTheSameAtAnyThreadCountOnLargeTables) {
  const Table table = Mixed(70'000, 9, 2);
  for (const auto& [name, options] : {std::pair{"tree", "pruning: 0.0001"},
                                      {"random_forest", "trees: 3"},
                                      {"gradient_boosting", "trees: 3 row_share: 0.9"}}) {
    std::set<std::string> saved;
    for (const int threads : {1, AvailableThreads()}) {
      WithThreads(threads, [&, name = name, options = options] {
        saved.insert(Fit(name, options, table).value().model->Save());
      });
    }
    EXPECT_EQ(saved.size(), 1) << name;
  }
}

// Many rows are swept through a tree of up to 64 leaves, and one row walks it.
TEST(Trees, GiveARowTheSameAloneAndAmongMany) {
  const Table table = Mixed(1003, 3, 0);
  for (const int leaves : {2, 64, 65}) {
    const auto options = absl::StrFormat("trees: 11 max_depth: 30 max_leaves: %d", leaves);
    ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit("gradient_boosting", options, table));
    std::vector<double> alone;
    alone.reserve(table.rows());
    for (int row = 0; row < table.rows(); ++row) {
      alone.push_back(Output(fit, table.Slice(row, 1), "prediction")[0]);
    }
    EXPECT_EQ(Output(fit, table, "prediction"), alone) << leaves;
  }
}

TEST(Tree, FindsTheBestOfAllSetsOfCategories) {
  constexpr int kKinds = 7;
  Random random(0);
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<std::string> kinds;
    std::vector<double> y;
    for (int row = 0; row < 40; ++row) {
      kinds.emplace_back(1, 'a' + (row < kKinds ? row : random.Below(kKinds)));
      y.push_back(random.Normal());
    }
    // Least squared error is the greatest sum of squared predictions.
    double best = 0;
    for (int side = 1; side < (1 << kKinds) - 1; ++side) {
      Eigen::Array2d sums = {0, 0};
      Eigen::Array2d counts = {0, 0};
      for (size_t row = 0; row < y.size(); ++row) {
        sums[side >> (kinds[row][0] - 'a') & 1] += y[row];
        ++counts[side >> (kinds[row][0] - 'a') & 1];
      }
      best = std::max(best, (sums.square() / counts).sum());
    }
    const Table table = TableOf({Texts("kind", kinds), Numbers("y", y)});
    ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit("tree", "max_depth: 1 pruning: 0", table));
    EXPECT_NEAR(Vector::Map(Output(fit, table, "prediction").data(), 40).squaredNorm(), best, 1e-9);
  }
}

TEST(Boosting, ALearningRateOf100GivesAFiniteModelOrAClearFailure) {
  for (const std::string loss : {"logistic", "exponential", "softmax"}) {
    for (const char* more : {"", "early_stopping: false", "early_stopping: false l2: 0"}) {
      const Table table = Mixed(200, 2, 2);
      const auto fit =
          Fit("gradient_boosting", "learning_rate: 100 loss: '" + loss + "' " + more, table);
      if (fit.ok()) {
        EXPECT_OK(Predict(*fit->model, table, {"probabilities", "scores", "shapley"}));
      } else {
        EXPECT_THAT(ErrorOf(fit), HasSubstr("option learning_rate: "));
      }
    }
  }
}

// Two rows of one class and one of another; the split parts them. Each start and step is by hand.
TEST(Boosting, TakesOneStepOfEachClassLossAsByHand) {
  const Table table = TableOf({Numbers("x", {0, 0, 1}), Texts("y", {"a", "a", "b"})});
  for (const auto& [loss, of_a, of_b] :
       {std::tuple{"logistic", -1.5, 3.0}, {"exponential", -2.0, 2.0}}) {
    ASSERT_OK_AND_ASSIGN(
        const FitResult fit,
        Fit("gradient_boosting",
            absl::StrFormat("trees: 1 learning_rate: 1 l2: 0 loss: '%s'", loss), table));
    const std::vector<double> scores = Output(fit, table, "scores");
    EXPECT_NEAR(scores[1] - scores[0], std::log(0.5) + of_a, 1e-12) << loss;
    EXPECT_NEAR(scores[5] - scores[4], std::log(0.5) + of_b, 1e-12) << loss;
  }
}

// The game by its definition, on a saved tree.
class SlowGame {
 public:
  SlowGame(const state::Tree& tree, const Table& table, bool class_leaves)
      : tree_(tree), table_(table), class_leaves_(class_leaves) {
    int splits = 0;
    int categories = 0;
    int classes = 0;
    for (int node = 0; node < tree.tests_size(); ++node) {
      const bool leaf = tree.tests(node) < 0;
      lefts_.push_back(leaf ? 0 : 2 * splits++ + 1);
      firsts_.push_back(leaf ? classes : categories);
      if (leaf ? class_leaves : table.columns()[tree.tests(node) / 2].is_text()) {
        (leaf ? classes : categories) += tree.numbers(node);
      }
    }
  }

  // The expected output when only the inputs whose bits are set are known.
  [[nodiscard]] double Worth(int row, int output, int known, int node = 0) const {
    const int left = lefts_[node];
    if (left == 0) {
      return LeafValue(node, output);
    }
    if (const int input = tree_.tests(node) / 2; (known >> input & 1) != 0) {
      return Worth(row, output, known, left + (GoesRight(node, row) ? 1 : 0));
    }
    return (tree_.weights(left) * Worth(row, output, known, left) +
            tree_.weights(left + 1) * Worth(row, output, known, left + 1)) /
           tree_.weights(node);
  }

 private:
  [[nodiscard]] double LeafValue(int node, int output) const {
    if (!class_leaves_) {
      return tree_.output() == output ? tree_.numbers(node) : 0;
    }
    for (int i = firsts_[node]; i < firsts_[node] + tree_.numbers(node); ++i) {
      if (tree_.classes(i) == output) {
        return tree_.shares(i);
      }
    }
    return 0;
  }

  [[nodiscard]] bool GoesRight(int node, int row) const {
    const Column& column = table_.columns()[tree_.tests(node) / 2];
    if (column.is_text()) {
      const auto listed = std::span(tree_.categories().data() + firsts_[node], tree_.numbers(node));
      return std::ranges::count(listed, column.text(row)[0] - 'a') > 0;
    }
    const double x = column.numbers[row];
    return std::isnan(x) ? tree_.tests(node) % 2 == 1 : x > tree_.numbers(node);
  }

  const state::Tree& tree_;
  const Table& table_;
  bool class_leaves_;
  std::vector<int> lefts_;
  std::vector<int> firsts_;
};

// Each input's value by Shapley's formula, and then the baseline.
std::vector<double> SlowShapley(const state::Trees& state, const Table& table, int row,
                                int output) {
  const int inputs = state.inputs_size();
  const bool boosted = !state.starts().empty();
  std::vector<double> worth(1 << inputs, boosted ? state.unit() * state.starts(output) : 0);
  for (const state::Tree& tree : state.trees()) {
    const SlowGame game(tree, table, !boosted && state.target().levels_size() > 0);
    for (int known = 0; known < worth.size(); ++known) {
      worth[known] +=
          state.unit() * game.Worth(row, output, known) / (boosted ? 1 : state.trees_size());
    }
  }
  for (double& one : worth) {
    one = std::lerp(one, 1.0 / std::max(state.target().levels_size(), 1), state.doubt());
  }
  std::vector<double> values(inputs);
  for (unsigned known = 0; known + 1 < worth.size(); ++known) {
    const int size = std::popcount(known);
    const double chance =
        std::tgamma(size + 1) * std::tgamma(inputs - size) / std::tgamma(inputs + 1);
    for (int input = 0; input < inputs; ++input) {
      values[input] += chance * (worth[known | 1U << input] - worth[known]);
    }
  }
  values.push_back(worth[0]);
  return values;
}

TEST(Shapley, MatchesTheDefinitionOverAllSubsets) {
  for (const auto& [name, options, classes] : {std::tuple{"tree", "pruning: 0", 0},
                                               {"tree", "pruning: 0.01", 2},
                                               {"random_forest", "trees: 4", 0},
                                               {"random_forest", "trees: 4", 3},
                                               {"gradient_boosting", "trees: 4", 0},
                                               {"gradient_boosting", "trees: 4", 3}}) {
    const Table table = Mixed(300, 5, classes);
    ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(name, options, table));
    state::Trees state;
    ASSERT_TRUE(state.ParseFromString(fit.model->Save()));
    std::vector<double> expected;
    for (int row = 0; row < 6; ++row) {
      for (int output = 0; output < std::max(classes, 1); ++output) {
        std::ranges::copy(SlowShapley(state, table, row, output), std::back_inserter(expected));
      }
    }
    EXPECT_THAT(Output(fit, table.Slice(0, 6), "shapley"), Pointwise(DoubleNear(1e-10), expected))
        << name << " with classes: " << classes;
  }
}

TEST(Shapley, AddsUpInADeepTreeOfManyInputs) {
  const Table table = Mixed(3000, 40, 0);
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit("tree", "pruning: 0", table));
  ASSERT_GT(fit.version.report().metrics().at("depth"), 16);
  const std::vector<double> values = Output(fit, table.Slice(0, 20), "shapley");
  const Vector sums = Matrix::Map(values.data(), 42, 20).colwise().sum();
  EXPECT_LT((sums - Vector::Map(NumbersIn(table, "y").data(), 20)).norm(), 1e-9);
}

// With the imagined rows, the likelihood is d^2 (2 - d)^7 (1 - d), so 10 d^2 - 15 d + 4 = 0.
TEST(LikeliestDoubt, IsThePeakFoundByHand) {
  const std::vector<Weighted> chances = {{0, 1}, {1, 7}};
  EXPECT_NEAR(LikeliestDoubt(chances, 2), (15 - std::sqrt(65.0)) / 20, 1e-8);
}

TEST(QuantileOf, TakesWeightsAsCopies) {
  Random random(0);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Weighted> values;
    std::vector<double> copies;
    for (int i = 0; i <= trial % 12; ++i) {
      values.push_back({random.Normal(), 1.0 + random.Below(3)});
      copies.insert(copies.end(), values.back().weight, values.back().value);
    }
    std::ranges::sort(copies);
    const size_t n = copies.size();
    EXPECT_DOUBLE_EQ(QuantileOf(values, 0.5), std::midpoint(copies[(n - 1) / 2], copies[n / 2]));
    EXPECT_EQ(QuantileOf(values, 0.7001), copies[static_cast<size_t>(0.7001 * n)]);
  }
}

TEST(Ranked, AgreesWithAnOrderedSet) {
  Random random(0);
  for (const int size : {0, 1, 30, 300, 3000}) {
    std::vector<double> numbers;
    for (int i = 0; i < size; ++i) {
      const std::array kinds = {random.Normal(), 1e9 + random.Below(200), -0.0, 0.0, 1.0 * NAN};
      numbers.push_back(kinds[random.Below(kinds.size())]);
    }
    std::multiset<double> sorted;
    std::ranges::copy_if(numbers, std::inserter(sorted, sorted.end()),
                         [](double x) { return !std::isnan(x); });
    std::vector<double> distinct;
    std::ranges::unique_copy(sorted, std::back_inserter(distinct));
    std::vector<double> found;
    for (const Keyed keyed : Ranked(numbers)) {
      found.push_back(numbers[PositionOf(keyed)]);
      EXPECT_EQ(distinct.at(KeyOf(keyed)), found.back());
    }
    EXPECT_TRUE(std::ranges::equal(found, sorted));
  }
}

}  // namespace
}  // namespace leadline::tree
