#include "core/embedding/map_learners.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/embedding/map_model.h"
#include "core/embedding/map_quality.h"
#include "core/embedding/row_space.h"
#include "core/embedding/spectral.h"
#include "core/embedding/tsne.h"
#include "core/embedding/umap.h"
#include "core/model/unsupervised.h"

namespace leadline {
namespace {

// The model holds its rows, and must fit in one message.
constexpr Index kMostNumbers = 250'000'000;

using Warnings = std::vector<std::string>;

// The distinct training rows, of which there are at least two, and the nearest others of each.
struct Neighbourhoods {
  const FloatPoints& points;
  Neighbours nearest;
};

template <typename Options>
absl::StatusOr<FloatPoints> Start(const FloatPoints& points, const Options& options,
                                  const Context& context) {
  if (options.start() == "random") {
    return RandomMap(options.components(), points.cols(), context.Stream("start"));
  }
  return PrincipalMap(points, options.components(), context);
}

struct Tsne {
  using Options = v1::TsneOptions;
  static constexpr const char* kName = "t-SNE";
  static constexpr const char* kLoss = "kl_divergence";
  // Further neighbours would have almost no weight.
  static constexpr double kNeighboursPerPerplexity = 3;

  static Index Wanted(const Options& options) {
    return static_cast<Index>(std::ceil(kNeighboursPerPerplexity * options.perplexity()));
  }

  static int64_t Bytes(Index /*points*/, const Options& /*options*/) { return 0; }

  static absl::StatusOr<Layout> Lay(Neighbourhoods rows, const Options& options,
                                    const Context& context, Warnings& warnings) {
    const double perplexity = std::clamp(rows.nearest.indexes.rows() / kNeighboursPerPerplexity,
                                         1.0, options.perplexity());
    if (perplexity < options.perplexity()) {
      warnings.push_back(
          absl::StrFormat("%d distinct rows are too few for a perplexity of %s, so it is %.3g",
                          rows.points.cols(), NumberText(options.perplexity()), perplexity));
    }
    ASSIGN_OR_RETURN(const Graph joint,
                     JointProbabilities(std::move(rows.nearest), perplexity, context));
    ASSIGN_OR_RETURN(const FloatPoints start, Start(rows.points, options, context));
    return RunTsne(joint, start, options, context);
  }
};

struct Umap {
  using Options = v1::UmapOptions;
  static constexpr const char* kName = "UMAP";
  static constexpr const char* kLoss = "cross_entropy";

  // By the method's convention, a row is the first of its own neighbours.
  static Index Wanted(const Options& options) { return options.neighbors() - 1; }

  static int64_t Bytes(Index points, const Options& options) {
    return SpectralMapBytes(points, options.components()) + GraphBytes(points, Wanted(options));
  }

  static absl::StatusOr<Layout> Lay(Neighbourhoods rows, const Options& options,
                                    const Context& context, Warnings& warnings) {
    if (rows.points.cols() < options.neighbors()) {
      warnings.push_back(
          absl::StrFormat("%d distinct rows are too few for %d neighbors, so each "
                          "has all the others",
                          rows.points.cols(), options.neighbors()));
    }
    ASSIGN_OR_RETURN(const Graph graph, FuzzyUnion(std::move(rows.nearest), context));
    ASSIGN_OR_RETURN(FloatPoints start, Start(rows.points, options, context));
    if (options.start() == "spectral") {
      ASSIGN_OR_RETURN(start, SpectralMap(graph, std::move(start), context));
    }
    return RunUmap(graph, start, options, context);
  }
};

Vector Variances(const FloatPoints& points) {
  Vector sums = Vector::Zero(points.rows());
  Vector squares = Vector::Zero(points.rows());
  for (const auto& point : points.colwise()) {
    sums += point.cast<double>();
    squares += point.cast<double>().cwiseAbs2();
  }
  return (squares - sums.cwiseAbs2() / points.cols()) / points.cols();
}

v1::Report Describe(const char* name, const char* loss, const Layout& layout,
                    const MapQuality& quality, const Cells& cells) {
  // Under this, the map is made from noticeably wrong neighbours.
  constexpr double kPoorRecall = 0.8;
  v1::Report report;
  report.set_converged(true);
  report.set_summary(absl::StrFormat(
      "%s of %d distinct rows: trustworthiness %.3f, with %.0f%% of nearest neighbours kept", name,
      layout.map.cols(), quality.trustworthiness, 100 * quality.neighbours_kept));
  report.mutable_loss_curve()->Add(layout.losses.begin(), layout.losses.end());
  auto& metrics = *report.mutable_metrics();
  metrics["distinct_rows"] = layout.map.cols();
  metrics["trustworthiness"] = quality.trustworthiness;
  metrics["neighbors_kept"] = quality.neighbours_kept;
  metrics["search_recall"] = cells.recall;
  metrics[loss] = layout.losses.back();
  (*report.mutable_details())["search"] = cells.centres.size() > 0 ? "approximate" : "exact";
  if (cells.recall < kPoorRecall) {
    report.add_warnings(absl::StrFormat(
        "the search found only %.0f%% of the true neighbours, as the rows spread in many "
        "directions; fit to their leading principal components instead",
        100 * cells.recall));
  }
  return report;
}

void Copy(const FloatPoints& points, google::protobuf::RepeatedField<float>& numbers) {
  numbers.Add(points.data(), points.data() + points.size());
}

template <typename Method>
class MapLearner : public TypedLearner<typename Method::Options, state::NeighbourMap> {
  using Options = typename Method::Options;

  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    // The descent's copies of the map, the tree, and the lookups of rows.
    constexpr Index kMapCopies = 8;
    constexpr Index kBytesPerRow = 200;
    constexpr Index kBytesPerColumn = 2000;
    const Index rows = data.table->rows();
    ASSIGN_OR_RETURN(const Index width, Design::Width(data.features, kMostCoordinates));
    if (rows * (width + options.components()) > kMostNumbers) {
      return InvalidArgument(
          "the model would hold %d rows of %d numbers, and the limit is %d numbers; fit a sample "
          "of the rows and predict the rest, or reduce the columns with pca",
          rows, width + options.components(), kMostNumbers);
    }
    return rows * (2 * width + kMapCopies * options.components()) * sizeof(float) +
           rows * kBytesPerRow + width * kBytesPerColumn +
           NeighbourIndex::Bytes(rows, width, NeighbourIndex::CellsFor(rows)) +
           GraphBytes(rows, std::min(Method::Wanted(options), rows)) +
           PrincipalMapBytes(rows, width, options.components()) + Method::Bytes(rows, options);
  }

  // Fills in all of `state` but its space.
  static absl::StatusOr<v1::Report> Draw(const FloatPoints& points, const Options& options,
                                         const Context& context, Warnings& warnings,
                                         state::NeighbourMap& state) {
    const Index count = std::min(Method::Wanted(options), points.cols() - 1);
    ASSIGN_OR_RETURN(const NeighbourIndex index, NeighbourIndex::For(points, count, context));
    Layout layout = {FloatPoints::Zero(options.components(), 1), {0}};
    if (count > 0) {
      ASSIGN_OR_RETURN(Neighbours nearest, index.FindOthers(points, count, context));
      ASSIGN_OR_RETURN(layout,
                       Method::Lay({points, std::move(nearest)}, options, context, warnings));
    } else {
      warnings.emplace_back("all the rows are the same, so the map is a single point");
    }
    ASSIGN_OR_RETURN(const MapQuality quality, MapQuality::Of(points, index, layout.map, context));
    Copy(points, *state.mutable_points());
    state.set_components(options.components());
    Copy(layout.map, *state.mutable_coordinates());
    Copy(index.cells().centres, *state.mutable_cell_centres());
    state.set_reach(index.cells().reach);
    return Describe(Method::kName, Method::kLoss, layout, quality, index.cells());
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    Warnings warnings;
    const Scaling scaling = options.standardize() ? Scaling::kStandard : Scaling::kNone;
    ASSIGN_OR_RETURN(const DesignedRows table, DesignedRows::Of(data, scaling, warnings));
    const bool cosine = options.metric() == "cosine";
    const RowSpace space = RowSpace::Fit(*table.design, table.rows, cosine);
    FloatPoints points = space.PointsOf(table.rows, 0, table.rows.rows());
    DropCopies(points);
    if (!options.standardize()) {
      WarnOfDominantColumn(space.design(), Variances(points), warnings);
    }
    state::NeighbourMap state;
    *state.mutable_space() = space.Save();
    ASSIGN_OR_RETURN(v1::Report report, Draw(points, options, context, warnings, state));
    report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    ASSIGN_OR_RETURN(auto model, LoadMap(std::move(state), context));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(
      const state::NeighbourMap& state) const override {
    return MapBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::NeighbourMap state, const Context& context) const override {
    return LoadMap(std::move(state), context);
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeTsneLearner() { return std::make_shared<MapLearner<Tsne>>(); }
std::shared_ptr<const Learner> MakeUmapLearner() { return std::make_shared<MapLearner<Umap>>(); }

}  // namespace leadline
