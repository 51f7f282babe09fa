#include "core/embedding/pca_learner.h"

#include <algorithm>
#include <numeric>

#include "core/base/status.h"
#include "core/embedding/one_pass.h"
#include "core/embedding/pca_model.h"
#include "core/embedding/principal_axes.h"
#include "core/model/report.h"
#include "leadline/v1/embedding.pb.h"

namespace leadline {
namespace {

using Options = v1::PcaOptions;

constexpr Index kMostWidth = 1'000'000;
constexpr Index kMostAxisNumbers = 50'000'000;
constexpr Index kMostByDefault = 100;

absl::StatusOr<Index> CountAxes(Index rows, Index width, const Options& options) {
  const Index side = std::min(rows, width);
  if (options.components() > side) {
    return InvalidArgument(
        "option components: %d is more than the data's %d %s allow; ask for at most that many",
        options.components(), side, side == width ? "columns" : "rows");
  }
  const Index count =
      options.has_components() ? options.components() : std::min(side, kMostByDefault);
  if (count * width > kMostAxisNumbers) {
    return InvalidArgument("option components: %d columns allow at most %d; ask for fewer", width,
                           kMostAxisNumbers / width);
  }
  return count;
}

struct Analysis {
  Design design;
  PrincipalAxes found;
};

absl::StatusOr<Analysis> Analyse(const TrainingData& data, const Options& options,
                                 const Context& context, std::vector<std::string>& warnings) {
  const Scaling scaling = options.standardize() ? Scaling::kStandard : Scaling::kNone;
  const Index rows = data.table->rows();
  ASSIGN_OR_RETURN(const Index width, Design::Width(data.features, kMostWidth));
  ASSIGN_OR_RETURN(const Index count, CountAxes(rows, width, options));
  if (BeginsWithProducts(rows, width, count, options.solver())) {
    ASSIGN_OR_RETURN(auto summed, ProductsInOnePass(data, scaling, context));
    if (summed) {
      ASSIGN_OR_RETURN(auto found, AxesOfProducts(std::move(summed->products), rows, count));
      if (found) {
        return Analysis{std::move(summed->design), *std::move(found)};
      }
    }
  }
  ASSIGN_OR_RETURN(const DesignedRows table, DesignedRows::Of(data, scaling, warnings));
  ASSIGN_OR_RETURN(PrincipalAxes found, FindAxes(table, count, options.solver(), context));
  return Analysis{*table.design, std::move(found)};
}

// Drops the axes that come after `share` of the variance is explained.
void KeepEnough(double share, PrincipalAxes& found, std::vector<std::string>& warnings) {
  constexpr double kRounding = 1e-12;
  double missing = (share - kRounding) * found.column_variances.sum();
  Index count = 0;
  do {
    missing -= found.variances[count++];
  } while (missing > 0 && count < found.variances.size());
  if (missing > 0) {
    warnings.push_back(
        absl::StrFormat("%d axes explain less than %s of the variance; raise components", count,
                        NumberText(share)));
  }
  found.variances.conservativeResize(count);
  found.axes.conservativeResize(Eigen::NoChange, count);
}

state::Pca Save(const Design& design, const PrincipalAxes& found) {
  const Vector residuals =
      (found.column_variances - found.axes.cwiseAbs2() * found.variances).cwiseMax(0);
  state::Pca state;
  *state.mutable_design() = design.Save();
  state.mutable_means()->Add(found.means.begin(), found.means.end());
  state.mutable_axes()->Add(found.axes.data(), found.axes.data() + found.axes.size());
  state.mutable_variances()->Add(found.variances.begin(), found.variances.end());
  state.mutable_residual_variances()->Add(residuals.begin(), residuals.end());
  return state;
}

absl::StatusOr<v1::Report> Describe(const Design& design, const PrincipalAxes& found, Index rows) {
  const double total = found.column_variances.sum();
  std::vector<double> numbers;
  std::vector<double> variances;
  std::vector<double> shares;
  for (const double variance : found.variances) {
    numbers.push_back(numbers.size());
    variances.push_back(variance * rows / std::max<Index>(rows - 1, 1));
    shares.push_back(total > 0 ? variance / total : 0);
  }
  std::vector<double> running(shares.size());
  std::partial_sum(shares.begin(), shares.end(), running.begin());
  v1::Report report;
  report.set_converged(found.converged);
  report.set_summary(absl::StrFormat("principal components: %d, with %.1f%% of the variance",
                                     numbers.size(), 100 * running.back()));
  (*report.mutable_details())["solver"] = found.solver;
  (*report.mutable_metrics())["components"] = numbers.size();
  (*report.mutable_metrics())["explained"] = running.back();
  RETURN_IF_ERROR(AddTable("variance",
                           {{.name = "component", .numbers = numbers},
                            {.name = "variance", .numbers = variances},
                            {.name = "share", .numbers = shares},
                            {.name = "cumulative", .numbers = running}},
                           report));
  RETURN_IF_ERROR(ReportByColumn(design, found.axes, "axes", "component", report));
  return report;
}

class PcaLearner : public TypedLearner<Options, state::Pca> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    ASSIGN_OR_RETURN(const Index width, Design::Width(data.features, kMostWidth));
    ASSIGN_OR_RETURN(const Index count, CountAxes(data.table->rows(), width, options));
    return AdmitAxes(data.table->rows(), width, count, options.solver());
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    std::vector<std::string> warnings;
    ASSIGN_OR_RETURN(Analysis analysis, Analyse(data, options, context, warnings));
    auto& [design, found] = analysis;
    if (options.has_explained()) {
      KeepEnough(options.explained(), found, warnings);
    }
    if (!options.standardize()) {
      WarnOfDominantColumn(design, found.column_variances, warnings);
    }
    if (!found.converged) {
      warnings.emplace_back("the last axes have nearly equal variances, and are approximate");
    }
    ASSIGN_OR_RETURN(v1::Report report, Describe(design, found, data.table->rows()));
    report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    ASSIGN_OR_RETURN(auto model, LoadPca(Save(design, found)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Pca& state) const override {
    return PcaBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Pca state, const Context& /*context*/) const override {
    return LoadPca(std::move(state));
  }
};

}  // namespace

std::shared_ptr<const Learner> MakePcaLearner() { return std::make_shared<PcaLearner>(); }

}  // namespace leadline
