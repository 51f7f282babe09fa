#include "core/distribution/distribution_learner.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/distribution/distribution_model.h"
#include "core/distribution/factors.h"
#include "core/model/report.h"
#include "core/model/unsupervised.h"
#include "core/numeric/gram.h"

namespace leadline {
namespace {

constexpr Index kMostInputs = 100'000;

std::string FamilyOf(const v1::DistributionOptions& options) {
  return options.has_family() ? options.family() : "normal";
}

bool IsJoint(const v1::DistributionOptions& options) {
  return !options.has_log_likelihood() && FamilyOf(options) == "normal" && !options.independent() &&
         !options.has_prior();
}

// An option that would do nothing is a mistake.
absl::Status CheckOptions(const v1::DistributionOptions& options, bool numbers, bool texts) {
  const bool formula = options.has_log_likelihood();
  const bool categorical = FamilyOf(options) == "categorical" || !numbers;
  const bool conjugate = !formula && FamilyOf(options) == "normal" && !options.has_prior();
  const bool imagined = conjugate && numbers && options.prior_count() > 0;
  constexpr const char* kFormula = "a log_likelihood";
  constexpr const char* kImagined = "normal columns with a prior_count, and no prior formula";
  const struct {
    const char* option;
    bool misplaced;
    const char* needs;
  } rules[] = {
      {"family", options.has_family() && formula, "a fit with no log_likelihood"},
      {"start", options.has_start() && !formula, kFormula},
      {"low", options.has_low() && !formula, kFormula},
      {"high", options.has_high() && !formula, kFormula},
      {"whole_numbers", options.whole_numbers() && !formula, kFormula},
      {"prior", options.has_prior() && !formula && categorical,
       "numeric families, as categories take prior_count"},
      {"prior_count",
       options.prior_count() > 0 && (formula || !(conjugate || categorical || texts)),
       "categories and normal columns, as others take a prior formula"},
      {"prior_mean", options.has_prior_mean() && !imagined, kImagined},
      {"prior_std", options.has_prior_std() && !imagined, kImagined},
  };
  for (const auto& [option, misplaced, needs] : rules) {
    if (misplaced) {
      return InvalidArgument("option %s: it is only for %s; leave it out", option, needs);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<const Column*>> InputsOf(const TrainingData& data,
                                                    const v1::DistributionOptions& options) {
  if (options.has_log_likelihood()) {
    return ColumnsInLikelihood(options, data.features);
  }
  return data.features;
}

std::vector<std::string> NamesOf(const std::vector<const Column*>& columns) {
  std::vector<std::string> names;
  for (const Column* column : columns) {
    for (Index k = 0; k < column->width(); ++k) {
      names.push_back(column->shape.empty() ? column->name
                                            : absl::StrCat(column->name, "[", k, "]"));
    }
  }
  return names;
}

absl::Status FitFactors(Fitting& fitting) {
  const v1::DistributionOptions& options = fitting.options;
  if (options.has_log_likelihood()) {
    return FitLikelihood(fitting);
  }
  const std::string family = FamilyOf(options);
  std::vector<int> joint;
  for (int input = 0; input < fitting.names.size(); ++input) {
    RETURN_IF_ERROR(fitting.context.Check());
    if (fitting.matched.inputs()[input].categorical() || family == "categorical") {
      RETURN_IF_ERROR(FitCategories(input, fitting));
    } else if (IsJoint(options)) {
      joint.push_back(input);
    } else if (family == "normal" && !options.has_prior()) {
      RETURN_IF_ERROR(FitNormal({&input, 1}, fitting));
    } else {
      RETURN_IF_ERROR(FitNamed(*FindFamily(family), input, fitting));
    }
  }
  return joint.empty() ? absl::OkStatus() : FitNormal(joint, fitting);
}

absl::Status Describe(const Model& model, const Table& table, Fitting& fitting) {
  Reply reply{.columns = {{.name = kLogDensity}}};
  RETURN_IF_ERROR(model.Predict(table, fitting.context, reply));
  v1::Report& report = fitting.report;
  report.mutable_warnings()->Add(reply.warnings.begin(), reply.warnings.end());
  const double likelihood =
      fitting.weights.dot(Vector::Map(reply.columns[0].numbers.data(), table.rows()));
  for (const auto& [name, value] :
       {std::pair<std::string, double>{"log_likelihood", likelihood},
        {"aic", 2 * fitting.parameters - 2 * likelihood},
        {"bic", std::log(fitting.weights.sum()) * fitting.parameters - 2 * likelihood}}) {
    (*report.mutable_metrics())[name] = value;
  }
  TextColumnBuilder columns;
  TextColumnBuilder parameters;
  Column estimates{.name = "estimate"};
  Column errors{.name = "std_error"};
  for (const Fitting::Estimate& estimate : fitting.estimates) {
    columns.Add(estimate.column);
    parameters.Add(estimate.parameter);
    estimates.numbers.push_back(estimate.value);
    errors.numbers.push_back(estimate.error);
  }
  RETURN_IF_ERROR(AddTable("parameters",
                           {std::move(columns).Build("column"),
                            std::move(parameters).Build("parameter"), estimates, errors},
                           report));
  const bool prior = fitting.options.has_prior() || fitting.options.prior_count() > 0;
  report.set_summary(absl::StrFormat("a distribution, by maximum %s; rows: %d, parameters: %.0f",
                                     prior ? "posterior density" : "likelihood", table.rows(),
                                     fitting.parameters));
  return absl::OkStatus();
}

class DistributionLearner : public TypedLearner<v1::DistributionOptions, state::Distribution> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(
      const TrainingData& data, const v1::DistributionOptions& options) const override {
    ASSIGN_OR_RETURN(const std::vector<const Column*> columns, InputsOf(data, options));
    Index numbers = 0;
    Index texts = 0;
    for (const Column* column : columns) {
      (column->is_text() ? texts : numbers) += column->width();
    }
    RETURN_IF_ERROR(CheckOptions(options, numbers > 0, texts > 0));
    const bool joint = IsJoint(options);
    if (const Index most = joint ? kMostJointInputs : kMostInputs; numbers > most) {
      return InvalidArgument(
          "there are %d numeric inputs, and the limit is %d; name fewer in features%s", numbers,
          most, joint ? ", or set option independent" : "");
    }
    // Some vectors of rows, the categories' counts, and some copies of the covariance.
    const Index rows = data.table->rows();
    const Index copied = options.has_log_likelihood() ? numbers + texts : 0;
    const Index categories = (options.family() == "categorical" ? numbers : 0) + texts;
    return sizeof(double) *
               (rows * (6 + texts + copied) + 32 * categories * std::min<Index>(rows, 100'000) +
                (joint ? 20 * numbers * (numbers + 520) : 100 * numbers)) +
           StreamedGramBytes(rows, joint ? numbers + 1 : 2);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::DistributionOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(const std::vector<const Column*> columns, InputsOf(data, options));
    std::vector<std::string> warnings;
    const InputSchemas inputs = DescribeInputs(columns, warnings);
    ASSIGN_OR_RETURN(const MatchedInputs matched,
                     MatchedInputs::Of(inputs, *data.table, kLargestToSquare, warnings));
    Fitting fitting{options, context, matched, NamesOf(columns), Vector::Ones(matched.rows())};
    std::ranges::copy(data.weights, fitting.weights.data());
    *fitting.state.mutable_inputs() = inputs;
    fitting.report.set_converged(true);
    fitting.report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    RETURN_IF_ERROR(FitFactors(fitting));
    ASSIGN_OR_RETURN(auto model, MakeDistributionModel(std::move(fitting.state), context));
    RETURN_IF_ERROR(Describe(*model, *data.table, fitting));
    return Fitted{std::move(model), std::move(fitting.report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(
      const state::Distribution& state) const override {
    return DistributionBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Distribution state, const Context& context) const override {
    return MakeDistributionModel(std::move(state), context);
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeDistributionLearner() {
  return std::make_shared<DistributionLearner>();
}

}  // namespace leadline
