#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/cluster/cluster_learners.h"
#include "core/cluster/cluster_model.h"
#include "core/cluster/contest.h"
#include "core/cluster/em.h"
#include "core/model/report.h"
#include "core/model/unsupervised.h"
#include "leadline/v1/cluster.pb.h"

namespace leadline {
namespace {

using Options = v1::GmmOptions;

// More starts of k-means than of EM, which cost far more. The best of them are used.
constexpr int kExtraKMeansStarts = 2;

bool IsFull(const Options& options) { return options.covariance() == "full"; }

int MostComponents(const Options& options) {
  return options.has_components() ? options.components() : options.max_components();
}

// The search for a mixture of one table's rows.
class Search {
 public:
  Search(const Design& design, const Points& points, const Options& options, const Context& context)
      : points_(points),
        options_(options),
        context_(context),
        kinds_(design),
        settings_{IsFull(options), options.ridge(), options.max_iterations(), options.tolerance()},
        log_jacobian_(LogJacobian(design)),
        contest_(points, MostComponents(options) * std::max<Index>(200, 20 * RowsNeeded()),
                 context) {}

  absl::StatusOr<MixtureFit> Run(v1::Report& report) const {
    if (!options_.has_components()) {
      return ChooseCount(report);
    }
    return Fit(options_.components());
  }

  // In the user's units.
  [[nodiscard]] double LogLikelihood(const MixtureFit& fit) const {
    return fit.log_likelihood + log_jacobian_;
  }

  [[nodiscard]] double Bic(const MixtureFit& fit) const {
    const double numeric = kinds_.numeric.size();
    double each = 1 + numeric + (settings_.full ? numeric * (numeric + 1) / 2 : numeric);
    for (const double choices : kinds_.choices) {
      each += 1 - 1 / choices;
    }
    const double rows = points_.count();
    return (fit.mixture.components() * each - 1) * std::log(rows) - 2 * rows * LogLikelihood(fit);
  }

  // Only the ridge holds such a component open, so its likelihood means little.
  [[nodiscard]] bool HasCollapsed(const MixtureFit& fit) const {
    return fit.mixture.components() > 1 &&
           fit.mixture.shares.minCoeff() * points_.count() < RowsNeeded() - 0.5;
  }

  // The numeric columns that vary, but have a single value in some component.
  [[nodiscard]] std::vector<Index> PinnedColumns(const Mixture& mixture) const {
    constexpr double kNoVariance = 1e-9;
    const Index size = std::ssize(kinds_.numeric);
    std::vector<Index> pinned;
    for (Index k = 0; k < size; ++k) {
      const auto variances = mixture.spreads.row(mixture.full ? k * (size + 1) : k);
      const auto means = mixture.means.row(kinds_.numeric[k]);
      const auto is_flat = [&](double variance) {
        return variance - options_.ridge() < kNoVariance;
      };
      if (is_flat(variances.minCoeff()) && !is_flat(variances.maxCoeff() + means.squaredNorm())) {
        pinned.push_back(kinds_.numeric[k]);
      }
    }
    return pinned;
  }

 private:
  // For a covariance that is not singular.
  [[nodiscard]] Index RowsNeeded() const {
    return 1 + std::min<Index>(kinds_.numeric.size(), settings_.full ? points_.width() : 1);
  }

  absl::StatusOr<MixtureFit> BestStart(const NearestCentres& search, int components) const {
    // A start need not be polished.
    constexpr LloydLimits kRough = {.passes = 30, .tolerance = 1e-3};
    const int wanted = options_.restarts() + 1;
    ASSIGN_OR_RETURN(std::vector<Clustering> starts,
                     RunStarts(search, components, wanted + kExtraKMeansStarts, kRough, context_));
    const auto alike = [](const Clustering& a, const Clustering& b) {
      return b.inertia - a.inertia <= 1e-9 * a.inertia;
    };
    starts.erase(std::unique(starts.begin(), starts.end(), alike), starts.end());
    const Context quiet = {.cancelled = context_.cancelled};
    const auto run = [&](const Clustering& start) -> absl::StatusOr<MixtureFit> {
      ASSIGN_OR_RETURN(Mixture first, MixtureOf(search.points(), kinds_, start, settings_, quiet));
      return RunEm(search.points(), kinds_, std::move(first), settings_, quiet);
    };
    std::vector<absl::StatusOr<MixtureFit>> fits(std::min<size_t>(wanted, starts.size()));
    for (Index first = 0; first < std::ssize(fits); first += kStartsAtOnce) {
      ParallelFor(std::min<Index>(kStartsAtOnce, std::ssize(fits) - first),
                  [&](Index i) { fits[first + i] = run(starts[first + i]); });
    }
    for (const auto& fit : fits) {
      RETURN_IF_ERROR(fit.status());
    }
    return std::move(*std::ranges::max_element(fits, {}, [&](const auto& fit) {
      return std::pair(!HasCollapsed(*fit), fit->log_likelihood);
    }));
  }

  absl::StatusOr<MixtureFit> Fit(int components) const {
    ASSIGN_OR_RETURN(MixtureFit winner, BestStart(contest_.search(), components));
    if (!contest_.sampled()) {
      return winner;
    }
    // The whole table may have distinct rows that the sample lacks.
    if (winner.mixture.components() < components) {
      return BestStart(NearestCentres(points_), components);
    }
    const Context quiet = {.cancelled = context_.cancelled};
    return RunEm(points_, kinds_, std::move(winner.mixture), settings_,
                 options_.has_components() ? context_ : quiet);
  }

  absl::StatusOr<MixtureFit> ChooseCount(v1::Report& report) const {
    // The search ends after so many counts in a row that do no better.
    constexpr int kPatience = 4;
    ASSIGN_OR_RETURN(MixtureFit best, Fit(1));
    std::vector<double> counts = {1};
    std::vector<double> bics = {Bic(best)};
    std::vector<double> likelihoods = {LogLikelihood(best)};
    const int most = options_.max_components();
    for (int count = 2; count <= most && count <= best.mixture.components() + kPatience; ++count) {
      ASSIGN_OR_RETURN(MixtureFit fit, Fit(count));
      if (fit.mixture.components() < count) {
        break;
      }
      RETURN_IF_ERROR(context_.Step(1.0 * count / most, -LogLikelihood(fit)));
      counts.push_back(count);
      bics.push_back(HasCollapsed(fit) ? NAN : Bic(fit));
      likelihoods.push_back(LogLikelihood(fit));
      if (bics.back() < Bic(best)) {
        best = std::move(fit);
      }
    }
    RETURN_IF_ERROR(AddTable("bic",
                             {{.name = "components", .numbers = counts},
                              {.name = "bic", .numbers = bics},
                              {.name = "log_likelihood", .numbers = likelihoods}},
                             report));
    if (most > 1 && best.mixture.components() == most) {
      report.add_warnings("the largest count that was tried did best; raise max_components");
    }
    return best;
  }

  const Points& points_;
  const Options& options_;
  const Context& context_;
  const ColumnKinds kinds_;
  const EmSettings settings_;
  const double log_jacobian_;
  const Contest contest_;
};

// Adds each component's deviations, in the user's units.
absl::Status DescribeSpreads(const Design& design, const state::Clusters& state,
                             v1::Report& report) {
  const std::vector<Index> numeric = ColumnKinds(design).numeric;
  const Index size = std::ssize(numeric);
  const auto spreads =
      Matrix::Map(state.spreads().data(), state.full() ? size * size : size, state.shares_size());
  Matrix deviations = Matrix::Constant(design.width(), spreads.cols(), NAN);
  for (Index k = 0; k < size; ++k) {
    const double scale = design.encoder().inputs()[design.columns()[numeric[k]].input].scale;
    deviations.row(numeric[k]) = scale * spreads.row(state.full() ? k * (size + 1) : k).cwiseSqrt();
  }
  return ReportByColumn(design, deviations, "deviations", "cluster", report);
}

class GmmLearner : public TypedLearner<Options, state::Clusters> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    return AdmitClustering(data, MostComponents(options), IsFull(options),
                           options.restarts() + 1 + kExtraKMeansStarts, 2);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    std::vector<std::string> warnings;
    ASSIGN_OR_RETURN(const auto table, DesignedRows::Of(data, Scaling::kStandard, warnings));
    const Design& design = *table.design;
    const Points points = DesignPoints(design, table.rows, 0, table.rows.rows(), table.weights);
    const Search search(design, points, options, context);
    v1::Report report;
    ASSIGN_OR_RETURN(const MixtureFit best, search.Run(report));
    state::Clusters state = SaveClusters(design, best.mixture, points);

    const Index found = best.mixture.components();
    if (found < options.components()) {
      warnings.push_back(TooFewRows("components", options.components(), found));
    } else if (search.HasCollapsed(best)) {
      warnings.emplace_back(
          "a component has too few rows for its covariance; ask for fewer, or raise ridge");
    } else if (const std::vector<Index> pinned = search.PinnedColumns(best.mixture);
               !pinned.empty()) {
      std::vector<std::string> names(pinned.size());
      std::ranges::transform(pinned, names.begin(),
                             [&](Index i) { return design.columns()[i].name; });
      warnings.push_back(absl::StrFormat(
          "a component has a single value of %s, which inflates its density and the count that BIC "
          "favours; give a column of few values as text, or leave it out, or raise ridge",
          QuotedList(names)));
    }
    if (!best.converged) {
      warnings.emplace_back("the likelihood was still rising; raise max_iterations");
    }
    report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    report.set_converged(best.converged);
    report.set_summary(absl::StrFormat("a Gaussian mixture; components: %d, steps: %d", found,
                                       best.losses.size()));
    const double log_jacobian = LogJacobian(design);
    for (const double loss : best.losses) {
      report.add_loss_curve(loss - log_jacobian);
    }
    (*report.mutable_metrics())["components"] = found;
    (*report.mutable_metrics())["log_likelihood"] = search.LogLikelihood(best);
    (*report.mutable_metrics())["bic"] = search.Bic(best);
    RETURN_IF_ERROR(DescribeClusters(design, state, report));
    RETURN_IF_ERROR(DescribeSpreads(design, state, report));
    ASSIGN_OR_RETURN(auto model, LoadGmm(std::move(state), context));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Clusters& state) const override {
    return ClusterBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Clusters state, const Context& context) const override {
    return LoadGmm(std::move(state), context);
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeGmmLearner() { return std::make_shared<GmmLearner>(); }

}  // namespace leadline
