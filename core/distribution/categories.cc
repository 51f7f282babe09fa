// A factor of one input that takes a few values: texts, or numbers that stand for categories.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/base/status.h"
#include "core/distribution/factors.h"

namespace leadline {
namespace {

constexpr size_t kMostCategories = 100'000;

class CategoryFactor final : public Factor {
 public:
  explicit CategoryFactor(const state::DistributionFactor::Categories& state)
      : values_(state.values().begin(), state.values().end()), sums_(state.probabilities_size()) {
    std::partial_sum(state.probabilities().begin(), state.probabilities().end(), sums_.begin());
    for (const double probability : state.probabilities()) {
      logs_.push_back(std::log(probability));
    }
  }

  void AddLogDensities(const FactorInputs& inputs, Index begin,
                       Eigen::Ref<Vector> sums) const override {
    for (Index row = 0; row < sums.size(); ++row) {
      if (!IsGap(inputs[0], begin + row)) {
        const size_t category = CategoryOf(inputs[0], begin + row);
        sums[row] += category < logs_.size() ? logs_[category] : -HUGE_VAL;
      }
    }
  }

  absl::Status Draw(Random& random, MatrixView out) const override {
    std::generate_n(out.data(), out.rows(), [&]() -> double {
      if (sums_.empty()) {
        return Column::kGap;
      }
      const auto k =
          std::upper_bound(sums_.begin(), sums_.end() - 1, random.Uniform()) - sums_.begin();
      return values_.empty() ? k : values_[k];
    });
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] size_t CategoryOf(const InputValues& input, Index row) const {
    if (input.categorical()) {
      return input.categories[row];
    }
    const auto found = std::ranges::lower_bound(values_, input.number(row));
    return found != values_.end() && *found == input.number(row) ? found - values_.begin()
                                                                 : values_.size();
  }

  std::vector<double> values_;
  std::vector<double> sums_;
  std::vector<double> logs_;
};

}  // namespace

absl::Status FitCategories(int input, Fitting& fitting) {
  const InputValues& given = fitting.matched.inputs()[input];
  std::map<double, double> counts;
  double total = 0;
  for (Index row = 0; row < fitting.matched.rows() && counts.size() <= kMostCategories; ++row) {
    if (!IsGap(given, row)) {
      counts[given.categorical() ? given.categories[row] : given.number(row)] +=
          fitting.weights[row];
      total += fitting.weights[row];
    }
  }
  if (counts.empty() && !given.categorical()) {
    return InvalidArgument("column %s has only gaps; leave it out of features",
                           Quoted(fitting.names[input]));
  }
  if (counts.size() > kMostCategories) {
    return InvalidArgument("column %s has over %d categories; leave it out of features",
                           Quoted(fitting.names[input]), kMostCategories);
  }
  const double imagined = fitting.options.prior_count();
  total += imagined * counts.size();
  auto& state = *fitting.AddFactor({&input, 1}).mutable_categories();
  for (const auto& [value, count] : counts) {
    const double share = std::min((count + imagined) / total, 1.0);
    state.add_probabilities(share);
    if (!given.categorical()) {
      state.add_values(value);
    }
    fitting.estimates.push_back(
        {fitting.names[input],
         given.categorical() ? given.schema->levels(static_cast<int>(value)) : NumberText(value),
         share, std::sqrt(share * (1 - share) / total)});
  }
  fitting.parameters += std::max<size_t>(counts.size(), 1) - 1;
  return absl::OkStatus();
}

LoadedFactor LoadCategories(const state::DistributionFactor::Categories& state,
                            const v1::ColumnSchema& input) {
  const bool text = input.type() == v1::COLUMN_TYPE_TEXT;
  if (state.probabilities_size() != (text ? input.levels_size() : state.values_size()) ||
      state.values().empty() != text ||
      !std::ranges::all_of(state.probabilities(), [](double p) { return p > 0 && p <= 1; }) ||
      !Vector::Map(state.values().data(), state.values_size()).allFinite() ||
      !std::is_sorted(state.values().begin(), state.values().end())) {
    return DamagedFactor();
  }
  return std::make_unique<CategoryFactor>(state);
}

}  // namespace leadline
