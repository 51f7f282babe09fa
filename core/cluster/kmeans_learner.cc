#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/cluster/cluster_learners.h"
#include "core/cluster/cluster_model.h"
#include "core/cluster/contest.h"
#include "core/cluster/silhouette.h"
#include "core/model/report.h"
#include "core/model/unsupervised.h"
#include "leadline/v1/cluster.pb.h"

namespace leadline {
namespace {

using Options = v1::KMeansOptions;

int MostClusters(const Options& options) {
  return options.has_clusters() ? options.clusters() : options.max_clusters();
}

LloydLimits LimitsOf(const Options& options) {
  return {options.max_iterations(), options.tolerance()};
}

absl::StatusOr<Clustering> BestStart(const NearestCentres& search, int clusters,
                                     const Options& options, const Context& context) {
  ASSIGN_OR_RETURN(std::vector<Clustering> starts,
                   RunStarts(search, clusters, options.restarts() + 1, LimitsOf(options), context));
  return std::move(starts[0]);
}

// Tries each count, reports the elbow curve, and returns the clustering with the best silhouette.
absl::StatusOr<Clustering> ChooseCount(const Contest& contest, double mean_weight,
                                       const Options& options, const Context& context,
                                       v1::Report& report) {
  // Below this, Kaufman and Rousseeuw find no substantial structure.
  constexpr double kWeakSilhouette = 0.25;
  std::vector<Clustering> tried;
  std::vector<double> counts;
  std::vector<double> inertias;
  for (int count = 1; count <= options.max_clusters(); ++count) {
    ASSIGN_OR_RETURN(Clustering best, BestStart(contest.search(), count, options, context));
    if (best.centres.cols() < count) {
      break;
    }
    RETURN_IF_ERROR(context.Step(count / (options.max_clusters() + 1.0), best.inertia));
    counts.push_back(count);
    inertias.push_back(mean_weight * best.inertia);
    tried.push_back(std::move(best));
  }
  ASSIGN_OR_RETURN(const auto silhouettes, Silhouettes(contest.points(), tried, context));
  RETURN_IF_ERROR(AddTable("elbow",
                           {{.name = "clusters", .numbers = counts},
                            {.name = "inertia", .numbers = inertias},
                            {.name = "silhouette", .numbers = silhouettes}},
                           report));
  if (tried.size() == 1) {
    return std::move(tried[0]);
  }
  const auto best = std::max_element(silhouettes.begin() + 1, silhouettes.end());
  (*report.mutable_metrics())["silhouette"] = *best;
  if (*best < kWeakSilhouette) {
    report.add_warnings(absl::StrFormat(
        "the best silhouette is only %.2f, so the rows may not form round clusters; try gmm",
        *best));
  } else if (best + 1 == silhouettes.end() && std::ssize(tried) == options.max_clusters()) {
    report.add_warnings("the largest count that was tried did best; raise max_clusters");
  }
  return std::move(tried[best - silhouettes.begin()]);
}

// The points' weights average 1, where the user's average `mean_weight`.
absl::StatusOr<Clustering> Cluster(const Points& points, double mean_weight, const Options& options,
                                   const Context& context, v1::Report& report) {
  constexpr Index kSamplePerCluster = 200;
  const Contest contest(points, kSamplePerCluster * MostClusters(options), context);
  ASSIGN_OR_RETURN(Clustering winner,
                   options.has_clusters()
                       ? BestStart(contest.search(), options.clusters(), options, context)
                       : ChooseCount(contest, mean_weight, options, context, report));
  if (!contest.sampled()) {
    return winner;
  }
  const NearestCentres search(points);
  // The whole table may have distinct rows that the sample lacks.
  if (winner.centres.cols() < options.clusters()) {
    return BestStart(search, options.clusters(), options, context);
  }
  return RunLloyd(search, std::move(winner.centres), LimitsOf(options), context);
}

// Each cluster's share, centre and variances, and the variance of each column over them all.
Mixture Summarise(const Points& points, const Clustering& clustering, const ColumnKinds& kinds,
                  const Context& context, Vector& variances) {
  const Matrix& centres = clustering.centres;
  const Index per_task = PointsPerTask(points.count(), centres.size());
  // The last row holds the weights.
  Matrix sums = Matrix::Zero(centres.rows() + 1, centres.cols());
  std::vector<Matrix> parts((points.count() - 1) / per_task + 1, sums);
  ForEachBlock(points.count(), per_task, context, [&](Index task, Index at, Index n) {
    for (Index i = at; i < at + n; ++i) {
      const int32_t c = clustering.labels[i];
      const double weight = points.weights()[i];
      parts[task].col(c).head(centres.rows()) += weight * (points[i] - centres.col(c)).cwiseAbs2();
      parts[task](centres.rows(), c) += weight;
    }
  }).IgnoreError();
  for (const Matrix& part : parts) {
    sums += part;
  }
  // A run that is cut short can leave a centre with no rows.
  constexpr double kLeastWeight = 1e-150;
  const Vector weights = sums.row(centres.rows()).cwiseMax(kLeastWeight);
  const Vector shares = weights / weights.sum();
  const Matrix within = sums.topRows(centres.rows()) * weights.cwiseInverse().asDiagonal();
  const Vector mean = centres * shares;
  variances = (within + (centres.colwise() - mean).cwiseAbs2()) * shares;
  return {shares, centres, within(kinds.numeric, Eigen::all)};
}

class KMeansLearner : public TypedLearner<Options, state::Clusters> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    return AdmitClustering(data, MostClusters(options), false, options.restarts() + 1,
                           options.has_clusters() ? 1 : options.max_clusters());
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    std::vector<std::string> warnings;
    const Scaling scaling = options.standardize() ? Scaling::kStandard : Scaling::kNone;
    ASSIGN_OR_RETURN(const DesignedRows table, DesignedRows::Of(data, scaling, warnings));
    const Design& design = *table.design;
    const Points points = DesignPoints(design, table.rows, 0, table.rows.rows(), table.weights);
    v1::Report report;
    const double mean_weight =
        data.weights.empty() ? 1 : Vector::Map(data.weights.data(), points.count()).mean();
    ASSIGN_OR_RETURN(const Clustering best, Cluster(points, mean_weight, options, context, report));
    Vector variances;
    const Mixture mixture = Summarise(points, best, ColumnKinds(design), context, variances);
    RETURN_IF_ERROR(context.Check());
    state::Clusters state = SaveClusters(design, mixture, points);

    const Index found = mixture.components();
    if (found < options.clusters()) {
      warnings.push_back(TooFewRows("clusters", options.clusters(), found));
    }
    if (!best.converged) {
      warnings.emplace_back("rows were still changing cluster; raise max_iterations");
    }
    if (!options.standardize()) {
      WarnOfDominantColumn(design, variances, warnings);
    }
    report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    report.set_converged(best.converged);
    report.set_summary(
        absl::StrFormat("k-means; clusters: %d, passes: %d", found, best.losses.size()));
    for (const double loss : best.losses) {
      report.add_loss_curve(mean_weight * loss);
    }
    (*report.mutable_metrics())["clusters"] = found;
    (*report.mutable_metrics())["inertia"] = mean_weight * best.inertia;
    RETURN_IF_ERROR(DescribeClusters(design, state, report));
    ASSIGN_OR_RETURN(auto model, LoadKMeans(std::move(state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Clusters& state) const override {
    return ClusterBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Clusters state, const Context& /*context*/) const override {
    return LoadKMeans(std::move(state));
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeKMeansLearner() { return std::make_shared<KMeansLearner>(); }

}  // namespace leadline
