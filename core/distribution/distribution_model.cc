#include "core/distribution/distribution_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/distribution/factors.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"

namespace leadline {
namespace {

using Kind = state::DistributionFactor;

constexpr const char* kDensity = "density";
constexpr const char* kCumulative = "cumulative";
constexpr Index kBlock = 520;
// Stands for the log of 0, which no reply may hold. Many of them can still be added up.
constexpr double kLogOfZero = -1e250;

class DistributionModel final : public Model {
 public:
  DistributionModel(state::Distribution state, std::vector<std::unique_ptr<const Factor>> factors)
      : state_(std::move(state)),
        factors_(std::move(factors)),
        schema_(SchemaOf(state_.inputs())),
        bytes_(DistributionBytes(state_)) {
    AddOutput(schema_, kDensity, true, "The row's probability density, or its probability.");
    AddOutput(schema_, kLogDensity, true, "The log of that. The log of 0 is given as -1e250.");
    if (state_.factors_size() == 1 && state_.factors(0).has_named()) {
      AddOutput(schema_, kCumulative, false, "The probability of a value up to this one.");
    }
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return bytes_; }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& /*output*/,
                                           int64_t /*rows*/) const override {
    return {};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const MatchedInputs matched,
                     MatchedInputs::Of(state_.inputs(), table, kLargestToSquare, reply.warnings));
    for (size_t j = 0; j < matched.inputs().size(); j += matched.inputs()[j].stride) {
      if (const InputValues& input = matched.inputs()[j]; input.gaps > 0) {
        reply.warnings.push_back(
            absl::StrFormat("column %s has gaps in %d of %d rows, which say nothing of it",
                            Quoted(input.schema->name()), input.gaps, table.rows()));
      }
    }
    for (Column& column : reply.columns) {
      ReserveHugePages(column.numbers, table.rows());
      column.numbers.resize(table.rows());
    }
    std::vector<FactorInputs> own(factors_.size());
    for (size_t k = 0; k < own.size(); ++k) {
      for (const int input : state_.factors(k).inputs()) {
        own[k].push_back(matched.inputs()[input]);
      }
    }
    ParallelBlocks(table.rows(), kBlock, [&](Index begin, Index size) {
      Vector logs = Vector::Zero(size);
      for (size_t k = 0; k < own.size(); ++k) {
        if (!context.Check().ok()) {
          return;
        }
        factors_[k]->AddLogDensities(own[k], begin, logs);
      }
      for (Column& column : reply.columns) {
        Answer(column.name, logs, own[0][0], begin, std::span(column.numbers).subspan(begin, size));
      }
    });
    return context.Check();
  }

  [[nodiscard]] absl::StatusOr<std::vector<Column>> Generate(
      int64_t count, const Context& context) const override {
    const auto draw = [&](Random& random, MatrixView rows) -> absl::Status {
      for (size_t k = 0; k < factors_.size(); ++k) {
        const auto& places = state_.factors(k).inputs();
        Matrix own(rows.rows(), places.size());
        RETURN_IF_ERROR(factors_[k]->Draw(random, own));
        for (int j = 0; j < places.size(); ++j) {
          rows.col(places[j]) = own.col(j);
        }
      }
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const Index width, CountInputs(state_.inputs()));
    return DrawRows(state_.inputs(), count, width, context, draw);
  }

 private:
  // Fills in an output for the rows from `begin` on.
  void Answer(const std::string& output, const Vector& logs, const InputValues& first, Index begin,
              std::span<double> out) const {
    if (output == kLogDensity) {
      std::ranges::transform(logs, out.begin(),
                             [](double log) { return log > kLogOfZero ? log : kLogOfZero; });
    } else if (output == kDensity) {
      std::ranges::transform(logs, out.begin(), [](double log) {
        return log > kLogOfZero ? std::min(std::exp(log), kLargestFinite) : 0;
      });
    } else {
      for (Index row = 0; row < logs.size(); ++row) {
        const double x = first.number(begin + row);
        out[row] = std::isnan(x) ? 1 : Cumulative(state_.factors(0).named(), x);
      }
    }
  }

  state::Distribution state_;
  std::vector<std::unique_ptr<const Factor>> factors_;
  v1::ModelSchema schema_;
  int64_t bytes_;
};

// Takes its inputs out of `unclaimed`, which has the schema of each.
LoadedFactor LoadFactor(const Kind& factor, const InputSchemas& inputs,
                        std::vector<const v1::ColumnSchema*>& unclaimed) {
  const v1::ColumnSchema* last = nullptr;
  bool numeric = true;
  for (const int input : factor.inputs()) {
    if (input < 0 || input >= unclaimed.size() || unclaimed[input] == nullptr) {
      return DamagedFactor();
    }
    last = std::exchange(unclaimed[input], nullptr);
    numeric = numeric && last->type() != v1::COLUMN_TYPE_TEXT;
  }
  const int count = factor.inputs_size();
  if (factor.has_named() && count == 1 && numeric) {
    return LoadNamed(factor.named());
  }
  if (factor.has_categories() && count == 1) {
    return LoadCategories(factor.categories(), *last);
  }
  if (factor.has_normal() && count > 1 && numeric) {
    return LoadNormal(factor.normal(), count);
  }
  if (factor.has_likelihood() && count == unclaimed.size() && count == inputs.size() &&
      std::ranges::is_sorted(factor.inputs())) {
    return LoadLikelihood(factor.likelihood(), inputs);
  }
  return DamagedFactor();
}

}  // namespace

int64_t DistributionBytes(const state::Distribution& state) {
  constexpr int64_t kPerFactor = 256;
  // A bound formula, and the grid that it is drawn from.
  constexpr int64_t kFormula = 4 << 20;
  const bool formula = !state.factors().empty() && state.factors(0).has_likelihood();
  return 8 * state.ByteSizeLong() + kPerFactor * state.factors_size() + (formula ? kFormula : 0);
}

absl::StatusOr<std::shared_ptr<const Model>> MakeDistributionModel(state::Distribution state,
                                                                   const Context& context) {
  ASSIGN_OR_RETURN(const Index count, CountInputs(state.inputs()));
  Index claims = 0;
  for (const Kind& factor : state.factors()) {
    claims += factor.inputs_size();
  }
  if (count == 0 || claims != count) {
    return DamagedFactor();
  }
  std::vector<const v1::ColumnSchema*> unclaimed;
  for (const v1::ColumnSchema& input : state.inputs()) {
    const Column shaped{.shape = {input.shape().begin(), input.shape().end()}};
    unclaimed.insert(unclaimed.end(), shaped.width(), &input);
  }
  std::vector<std::unique_ptr<const Factor>> factors;
  for (const Kind& factor : state.factors()) {
    RETURN_IF_ERROR(context.Check());
    ASSIGN_OR_RETURN(factors.emplace_back(), LoadFactor(factor, state.inputs(), unclaimed));
  }
  return std::make_shared<DistributionModel>(std::move(state), std::move(factors));
}

}  // namespace leadline
