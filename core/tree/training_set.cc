#include "core/tree/training_set.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/base/status.h"
#include "core/data/encoder.h"

namespace leadline::tree {
namespace {

// Of an input with more categories than the first, those with fewer rows than the second are
// pooled.
constexpr int kFewCategories = 32;
constexpr int kRareRows = 5;
// As a share of the heaviest. It keeps products of weights clear of underflow, even in floats.
constexpr double kLightestWeight = 1e-30;
// Of the unit, so that its reciprocal is finite.
constexpr int kLeastExponent = -900;

std::vector<double> MeanOneWeights(std::span<const double> given) {
  Eigen::ArrayXd weights = Eigen::ArrayXd::Map(given.data(), given.size());
  weights = (weights / weights.maxCoeff()).max(kLightestWeight);
  weights /= weights.mean();
  return {weights.begin(), weights.end()};
}

}  // namespace

Groups Groups::Of(const InputValues& values, Index rows) {
  std::vector<int32_t> counts(values.schema->levels_size() + 1);
  for (Index row = 0; row < rows; ++row) {
    ++counts[values.categories[row]];
  }
  const int fewest = values.schema->levels_size() > kFewCategories ? kRareRows : 1;
  std::vector<int32_t> kept;
  for (int32_t category = 0; category < counts.size(); ++category) {
    if (counts[category] >= fewest) {
      kept.push_back(category);
    }
  }
  std::ranges::stable_sort(kept, std::greater(), [&](int32_t one) { return counts[one]; });
  kept.resize(std::min<size_t>(kept.size(), kMostGroups - 1));
  std::ranges::sort(kept);
  Groups groups{.of_category = std::vector<uint8_t>(counts.size(), kPool), .category = {-1}};
  for (const int32_t category : kept) {
    groups.of_category[category] = groups.category.size();
    groups.category.push_back(category);
  }
  return groups;
}

GroupSet Groups::RightSide(const GroupSet& side, const GroupSet& present, bool side_is_heavier) {
  return (present[kPool] ? side[kPool] : side_is_heavier) ? present & ~side : side;
}

std::vector<int32_t> Groups::Categories(const GroupSet& groups) const {
  std::vector<int32_t> categories;
  for (size_t group = kPool + 1; group < category.size(); ++group) {
    if (groups[group]) {
      categories.push_back(category[group]);
    }
  }
  return categories;
}

absl::StatusOr<TrainingSet> TrainingSet::Of(const TrainingData& data) {
  std::vector<std::string> warnings;
  auto schemas = std::make_unique<InputSchemas>(DescribeInputs(data.features, warnings));
  ASSIGN_OR_RETURN(MatchedInputs matched,
                   MatchedInputs::Of(*schemas, *data.table, kLargestFinite, warnings));
  TrainingSet set{.schemas = std::move(schemas), .matched = std::move(matched)};
  set.groups.resize(set.inputs());
  const std::vector<int32_t> columns = ColumnsOfInputs(*set.schemas);
  for (int i = 0; i < set.inputs(); ++i) {
    const InputValues& values = set.input(i);
    set.schemas->Mutable(columns[i])->set_gaps(values.gaps);
    if (!values.categorical()) {
      continue;
    }
    set.groups[i] = Groups::Of(values, set.rows());
    const auto& groups = set.groups[i].of_category;
    if (const auto pooled = std::count(groups.begin(), groups.end() - 1, Groups::kPool)) {
      warnings.push_back(absl::StrFormat("column %s has %d categories; the %d rarest count as one",
                                         Quoted(values.schema->name()), groups.size() - 1, pooled));
    }
  }
  set.target = data.target;
  set.classes = data.classes();
  if (set.classes == 1) {
    warnings.emplace_back("the target has only one class, which is always predicted");
  }
  if (set.classes > 0) {
    set.targets.assign(data.labels.begin(), data.labels.end());
  } else {
    RETURN_IF_ERROR(CheckMagnitudes(*data.targets[0]));
    set.targets = data.targets[0]->numbers;
    auto targets = Vector::Map(set.targets.data(), set.rows());
    set.unit = std::ldexp(1.0, std::max(std::ilogb(Spread::Of(targets).scale), kLeastExponent));
    targets /= set.unit;
  }
  set.weighted = !data.weights.empty();
  set.weights = set.weighted ? MeanOneWeights(data.weights) : std::vector(set.rows(), 1.0);
  set.warnings = std::move(warnings);
  return set;
}

int TrainingSet::InputsIn(double share) const {
  return std::max<int>(1, std::lround(share * inputs()));
}

double TrainingSet::Error(int row, double predicted) const {
  const double difference = targets[row] - predicted;
  return weights[row] * (classes > 0 ? difference != 0 : difference * difference);
}

std::vector<int32_t> TrainingSet::DealFolds(int folds, Random random) const {
  std::vector<int32_t> order(rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random.engine());
  // Each class is dealt on from where the one before it ends.
  std::vector<int32_t> next(std::max(classes, 1) + 1);
  const auto label = [&](int32_t row) { return classes > 0 ? static_cast<int>(targets[row]) : 0; };
  for (const int32_t row : order) {
    ++next[label(row) + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<int32_t> dealt(rows());
  for (const int32_t row : order) {
    dealt[row] = next[label(row)]++ % folds;
  }
  return dealt;
}

std::vector<int32_t> ColumnsOfInputs(const InputSchemas& schemas) {
  std::vector<int32_t> columns;
  for (int column = 0; column < schemas.size(); ++column) {
    const auto& shape = schemas[column].shape();
    columns.insert(columns.end(), std::reduce(shape.begin(), shape.end(), 1, std::multiplies()),
                   column);
  }
  return columns;
}

}  // namespace leadline::tree
