#include "core/embedding/map_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/embedding/affinities.h"
#include "core/embedding/row_space.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"

namespace leadline {
namespace {

// A new row follows only its closest neighbours, as the map has settled the rest.
constexpr Index kPlacingNeighbours = 15;
constexpr double kPlacingPerplexity = 5;

using Floats = google::protobuf::RepeatedField<float>;

Eigen::Map<const FloatPoints> PointsIn(const Floats& numbers, Index width) {
  return {numbers.data(), width, numbers.size() / width};
}

// A minimum of the sum of weight * log(1 + squared distance) to the anchors, which is the pull that
// a fitted point feels. It lies among the weightiest of them, where their mean could lie in the
// space between two clusters. Reweighted means lead to it from the best anchor.
Vector Settle(const Matrix& anchors, const Vector& weights) {
  constexpr int kSteps = 20;
  Vector place = anchors.col(0);
  Eigen::ArrayXd spreads(anchors.cols());
  const auto measure_from = [&](const auto& at) {
    spreads = 1 + (anchors.colwise() - at).colwise().squaredNorm().transpose().array();
  };
  double least = INFINITY;
  for (const auto& anchor : anchors.colwise()) {
    measure_from(anchor);
    if (const double cost = (weights.array() * spreads.log()).sum(); cost < least) {
      least = cost;
      place = anchor;
    }
  }
  Vector pulls(anchors.cols());
  for (int step = 0; step < kSteps; ++step) {
    measure_from(place);
    pulls = weights.array() / spreads;
    place = anchors.lazyProduct(pulls) / pulls.sum();
  }
  return place;
}

class MapModel final : public Model {
 public:
  MapModel(state::NeighbourMap state, RowSpace space, NeighbourIndex index)
      : state_(std::move(state)),
        space_(std::move(space)),
        index_(std::move(index)),
        map_(PointsIn(state_.coordinates(), state_.components())),
        schema_(SchemaOf(space_.design().encoder().state().inputs())) {
    const auto points = PointsIn(state_.points(), space_.design().width());
    fitted_.reserve(points.cols());
    for (int32_t i = 0; i < points.cols(); ++i) {
      fitted_.emplace(BytesOf(points, i), i);
    }
    AddOutput(schema_, kEmbedding, true, "The row's place on the map");
    AddOutput(schema_, kSquaredError, false, "The squared distance to the nearest training row");
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return MapBytes(state_); }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] double RowWork() const override {
    return static_cast<double>(index_.Comparisons() * space_.design().width());
  }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    return output == kEmbedding ? std::vector{state_.components()} : std::vector<int32_t>{};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    constexpr Index kNumbersPerBatch = Index{1} << 22;
    ASSIGN_OR_RETURN(const MatchedInputs rows, space_.design().Match(table, reply.warnings));
    for (Column& output : reply.columns) {
      output.numbers.reserve(rows.rows() * output.width());
    }
    const Index batch = kNumbersPerBatch / (space_.design().width() + map_.rows() + 64);
    for (Index begin = 0; begin < rows.rows(); begin += batch) {
      const Index size = std::min(batch, rows.rows() - begin);
      ASSIGN_OR_RETURN(const Placed placed, Place(space_.PointsOf(rows, begin, size), context));
      for (Column& output : reply.columns) {
        const Matrix& values = output.name == kEmbedding ? placed.places : placed.errors;
        output.numbers.insert(output.numbers.end(), values.data(), values.data() + values.size());
      }
    }
    return absl::OkStatus();
  }

 private:
  // A column for each point.
  struct Placed {
    Matrix places;
    Matrix errors;
  };

  [[nodiscard]] absl::StatusOr<Placed> Place(const FloatPoints& points,
                                             const Context& context) const {
    constexpr Index kPointsPerTask = 64;
    Placed placed = {Matrix(map_.rows(), points.cols()), Matrix::Zero(1, points.cols())};
    std::vector<Index> unseen;
    for (Index i = 0; i < points.cols(); ++i) {
      if (const auto same = fitted_.find(BytesOf(points, i)); same != fitted_.end()) {
        placed.places.col(i) = map_.col(same->second).cast<double>();
      } else {
        unseen.push_back(i);
      }
    }
    const Index count = std::min(kPlacingNeighbours, index_.size());
    const double perplexity = std::max(1.0, kPlacingPerplexity * count / kPlacingNeighbours);
    ASSIGN_OR_RETURN(const Neighbours near,
                     index_.Find(points(Eigen::all, unseen), count, context));
    ParallelBlocks(std::ssize(unseen), kPointsPerTask, [&](Index begin, Index size) {
      for (Index i = begin; i < begin + size; ++i) {
        const Eigen::ArrayXf weights = GaussianWeights(near.squared_distances.col(i), perplexity);
        placed.places.col(unseen[i]) =
            Settle(map_(Eigen::all, near.indexes.col(i)).cast<double>(), weights.cast<double>());
        placed.errors(unseen[i]) = space_.InDesignUnits(near.squared_distances(0, i));
      }
    });
    return placed;
  }

  const state::NeighbourMap state_;
  const RowSpace space_;
  const NeighbourIndex index_;
  const Eigen::Map<const FloatPoints> map_;
  PointLookup fitted_;
  v1::ModelSchema schema_;
};

}  // namespace

int64_t MapBytes(const state::NeighbourMap& state) {
  // A name and a description for each column, and a place in the lookup for each point.
  constexpr int64_t kBytesPerColumn = 400;
  constexpr int64_t kBytesPerPoint = 64;
  const Index width = std::max(state.space().origin_size(), 1);
  const Index size = state.points_size() / width;
  return state.ByteSizeLong() + 2 * state.space().SpaceUsedLong() + kBytesPerColumn * width +
         kBytesPerPoint * size +
         NeighbourIndex::Bytes(size, width, state.cell_centres_size() / width);
}

absl::StatusOr<std::shared_ptr<const Model>> LoadMap(state::NeighbourMap state,
                                                     const Context& context) {
  ASSIGN_OR_RETURN(RowSpace space, RowSpace::Load(state.space()));
  const Index width = space.design().width();
  const Index size = state.points_size() / width;
  const Index cells = state.cell_centres_size() / width;
  if (size == 0 || state.points_size() != size * width || state.components() < 1 ||
      state.components() > kMostMapComponents ||
      state.coordinates_size() != size * state.components() ||
      state.cell_centres_size() != cells * width || cells > size) {
    return absl::DataLossError("its sizes do not agree");
  }
  for (const Floats* numbers : {&state.points(), &state.coordinates(), &state.cell_centres()}) {
    if (!std::ranges::all_of(*numbers, [](float x) { return std::abs(x) <= kLargestCoordinate; })) {
      return absl::DataLossError("its points are not valid");
    }
  }
  ASSIGN_OR_RETURN(
      NeighbourIndex index,
      NeighbourIndex::InCells(PointsIn(state.points(), width),
                              {PointsIn(state.cell_centres(), width), state.reach()}, context));
  return std::make_shared<MapModel>(std::move(state), std::move(space), std::move(index));
}

}  // namespace leadline
