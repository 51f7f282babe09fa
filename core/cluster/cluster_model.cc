#include "core/cluster/cluster_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/base/status.h"
#include "core/model/report.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"
#include "core/numeric/nearest_centres.h"

namespace leadline {
namespace {

constexpr const char* kDistances = "distances";

absl::StatusOr<Mixture> MixtureIn(const state::Clusters& state, const ColumnKinds& kinds) {
  const Index count = state.shares_size();
  const Index numeric = std::ssize(kinds.numeric);
  const Index width = numeric + std::ssize(kinds.indicators);
  const Index spread = state.full() ? numeric * numeric : numeric;
  const auto is_column = [&](int32_t k) { return k >= 0 && k < width; };
  if (count == 0 || state.means_size() != width * count || state.spreads_size() != spread * count ||
      !std::ranges::all_of(state.constants(), is_column)) {
    return absl::DataLossError("its sizes do not agree");
  }
  Mixture mixture = {Vector::Map(state.shares().data(), count),
                     Matrix::Map(state.means().data(), width, count),
                     Matrix::Map(state.spreads().data(), spread, count), state.full()};
  if (!(mixture.shares.array() > 0 && mixture.shares.array() <= 1).all() ||
      !mixture.means.allFinite() || !mixture.spreads.allFinite() ||
      (!mixture.full && (mixture.spreads.array() < 0).any())) {
    return absl::DataLossError("its clusters are not valid");
  }
  return mixture;
}

// Rows from `begin` on of an output, with a column for each row.
auto RowsOf(Column& output, Index begin, Index count) {
  return Matrix::Map(&output.numbers[begin * output.width()], output.width(), count);
}

class ClusterModel : public Model {
 public:
  ClusterModel(state::Clusters state, Design design, Mixture mixture)
      : state_(std::move(state)),
        design_(std::move(design)),
        kinds_(design_),
        mixture_(std::move(mixture)),
        schema_(SchemaOf(design_.encoder().state().inputs())) {}

  [[nodiscard]] const v1::ModelSchema& schema() const final { return schema_; }
  [[nodiscard]] int64_t bytes() const final { return ClusterBytes(state_); }
  [[nodiscard]] std::string Save() const final { return state_.SerializeAsString(); }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const final {
    const bool each = output == kDistances || output == kProbabilities;
    return each ? std::vector<int32_t>{state_.shares_size()} : std::vector<int32_t>{};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const final {
    ASSIGN_OR_RETURN(const MatchedInputs rows, design_.Match(table, reply.warnings));
    for (Column& output : reply.columns) {
      output.numbers.resize(rows.rows() * output.width());
    }
    return ForEachBlock(rows.rows(), PointsPerTask(rows.rows(), 1), context,
                        [&](Index /*task*/, Index begin, Index count) {
                          Answer(DesignPoints(design_, rows, begin, count), begin, reply.columns);
                        });
  }

  [[nodiscard]] absl::StatusOr<std::vector<Column>> Generate(int64_t count,
                                                             const Context& context) const final {
    std::vector<double> ends(mixture_.components());
    std::partial_sum(mixture_.shares.begin(), mixture_.shares.end(), ends.begin());
    const auto draw = [&](Random& random, MatrixView out) {
      Matrix rows(out.rows(), design_.width());
      for (auto row : rows.rowwise()) {
        const double place = random.Uniform() * ends.back();
        row = Draw(std::lower_bound(ends.begin(), ends.end() - 1, place) - ends.begin(), random);
      }
      for (const int32_t constant : state_.constants()) {
        rows.col(constant).setZero();
      }
      out = design_.Decode(rows);
      return absl::OkStatus();
    };
    return DrawRows(design_.encoder().state().inputs(), count, design_.width(), context, draw);
  }

 protected:
  const state::Clusters state_;
  const Design design_;
  const ColumnKinds kinds_;
  const Mixture mixture_;
  v1::ModelSchema schema_;

 private:
  // Fills in the outputs' rows from `begin` on.
  virtual void Answer(const Points& points, Index begin, std::vector<Column>& outputs) const = 0;
  // As MixtureDensity::Draw.
  [[nodiscard]] virtual Vector DrawOffsets(Index cluster, Random& random) const = 0;

  Vector Draw(Index cluster, Random& random) const {
    Vector row = mixture_.means.col(cluster);
    row(kinds_.numeric) += DrawOffsets(cluster, random);
    // Divided by exponential draws, each probability is the largest with just that probability.
    for (const Index k : kinds_.indicators) {
      row[k] /= -std::log(random.Uniform());
    }
    return row;
  }
};

class KMeansModel final : public ClusterModel {
 public:
  KMeansModel(state::Clusters state, Design design, Mixture mixture)
      : ClusterModel(std::move(state), std::move(design), std::move(mixture)),
        centres_(mixture_.means) {
    AddOutput(schema_, kPrediction, true, "The nearest cluster, numbered from 0 by size");
    AddOutput(schema_, kSquaredError, false, "The squared distance to its centre");
    AddOutput(schema_, kDistances, false, "The distance to each centre");
  }

 private:
  void Answer(const Points& points, Index begin, std::vector<Column>& outputs) const override {
    Eigen::RowVectorXi nearest(points.count());
    NearestCentres(points).Find(centres_, 0, points.count(), nearest.data());
    for (Column& output : outputs) {
      auto values = RowsOf(output, begin, points.count());
      if (output.name == kPrediction) {
        values = nearest.cast<double>();
        continue;
      }
      for (Index i = 0; i < points.count(); ++i) {
        if (output.name == kDistances) {
          values.col(i) = (mixture_.means.colwise() - points[i]).colwise().norm();
        } else {
          values(i) = (mixture_.means.col(nearest[i]) - points[i]).squaredNorm();
        }
      }
    }
  }

  [[nodiscard]] Vector DrawOffsets(Index cluster, Random& random) const override {
    return mixture_.DrawIndependently(cluster, random);
  }

  const Centres centres_;
};

class GmmModel final : public ClusterModel {
 public:
  using ClusterModel::ClusterModel;

  absl::Status Prepare(const Context& context) {
    AddOutput(schema_, kPrediction, true, "The likeliest component, numbered from 0 by size");
    AddOutput(schema_, kProbabilities, true, "The chance that each component made the row");
    AddOutput(schema_, kLogDensity, true, "The logarithm of the row's density");
    ASSIGN_OR_RETURN(density_, MixtureDensity::Of(mixture_, kinds_, context));
    log_jacobian_ = LogJacobian(design_);
    return absl::OkStatus();
  }

 private:
  void Answer(const Points& points, Index begin, std::vector<Column>& outputs) const override {
    PointBlock block;
    block.Take(points, kinds_, 0, points.count());
    Matrix chances;
    Vector log_densities;
    density_->Evaluate(block, chances, log_densities);
    for (Column& output : outputs) {
      auto values = RowsOf(output, begin, points.count());
      if (output.name == kProbabilities) {
        values = chances.transpose();
      } else if (output.name == kLogDensity) {
        values = log_densities.transpose().array() + log_jacobian_;
      } else {
        for (Index i = 0, likeliest = 0; i < points.count(); ++i) {
          values(i) = std::isnan(chances.row(i).maxCoeff(&likeliest)) ? NAN : likeliest;
        }
      }
    }
  }

  [[nodiscard]] Vector DrawOffsets(Index cluster, Random& random) const override {
    return density_->Draw(cluster, random);
  }

  std::optional<MixtureDensity> density_;
  double log_jacobian_ = 0;
};

template <typename Kind>
absl::StatusOr<std::shared_ptr<Kind>> Load(state::Clusters state) {
  ASSIGN_OR_RETURN(Design design, Design::Load(state.design()));
  ASSIGN_OR_RETURN(Mixture mixture, MixtureIn(state, ColumnKinds(design)));
  return std::make_shared<Kind>(std::move(state), std::move(design), std::move(mixture));
}

}  // namespace

state::Clusters SaveClusters(const Design& design, const Mixture& mixture, const Points& points) {
  std::vector<Index> order(mixture.components());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index c) { return mixture.shares[c]; });
  state::Clusters state;
  *state.mutable_design() = design.Save();
  state.set_full(mixture.full);
  for (const Index c : order) {
    state.add_shares(mixture.shares[c]);
    state.mutable_means()->Add(mixture.means.col(c).begin(), mixture.means.col(c).end());
    state.mutable_spreads()->Add(mixture.spreads.col(c).begin(), mixture.spreads.col(c).end());
  }
  for (Index k = 0; k < design.width(); ++k) {
    Index i = 0;
    while (i < points.count() && points[i][k] == 0) {
      ++i;
    }
    if (i == points.count()) {
      state.add_constants(k);
    }
  }
  return state;
}

absl::Status DescribeClusters(const Design& design, const state::Clusters& state,
                              v1::Report& report) {
  std::vector<double> numbers(state.shares_size());
  std::iota(numbers.begin(), numbers.end(), 0);
  RETURN_IF_ERROR(
      AddTable("clusters",
               {{.name = "cluster", .numbers = numbers},
                {.name = "share", .numbers = {state.shares().begin(), state.shares().end()}}},
               report));
  Matrix centres = Matrix::Map(state.means().data(), design.width(), state.shares_size());
  for (Index k = 0; k < design.width(); ++k) {
    const EncodedInput& input = design.encoder().inputs()[design.columns()[k].input];
    centres.row(k) = centres.row(k).array() * input.scale + input.centre;
  }
  return ReportByColumn(design, centres, "centers", "cluster", report);
}

int64_t ClusterBytes(const state::Clusters& state) {
  // The state, the mixture and its factors; and a name and a description for each column.
  constexpr int64_t kCopies = 4;
  constexpr int64_t kBytesPerColumn = 200;
  const state::Design& design = state.design();
  return kCopies * state.SpaceUsedLong() +
         kBytesPerColumn * (design.encoder().centres_size() + design.shares_size());
}

absl::StatusOr<std::shared_ptr<const Model>> LoadKMeans(state::Clusters state) {
  if (state.full()) {
    return absl::DataLossError("it has covariances, which k-means does not");
  }
  return Load<KMeansModel>(std::move(state));
}

absl::StatusOr<std::shared_ptr<const Model>> LoadGmm(state::Clusters state,
                                                     const Context& context) {
  ASSIGN_OR_RETURN(auto model, Load<GmmModel>(std::move(state)));
  RETURN_IF_ERROR(model->Prepare(context));
  return model;
}

double LogJacobian(const Design& design) {
  double sum = 0;
  for (const EncodedInput& input : design.encoder().inputs()) {
    sum -= std::log(input.scale);
  }
  return sum;
}

}  // namespace leadline
