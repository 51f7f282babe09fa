#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/autodiff/losses.h"
#include "core/generative/code_prior.h"
#include "core/generative/vae.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"
#include "core/numeric/quick_normal.h"

namespace leadline::generative {
namespace {

constexpr const char* kEmbeddingStd = "embedding_std";
constexpr const char* kReconstruction = "reconstruction";
// How many codes estimate a row's density.
constexpr Index kCodesTried = 32;

// The noise of each of a row's values.
struct Noise {
  // Scaled. It is 0 for an indicator.
  std::vector<double> deviations;
  // The log of its density at 0, in the user's units.
  std::vector<double> peaks;
};

class VaeModel final : public Generator<state::Vae, VaeNetwork> {
 public:
  using Generator::Generator;

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> With(
      const v1::QueryOptions& options) const override {
    return std::make_shared<VaeModel>(parts_, options);
  }

  [[nodiscard]] double RowWork() const override {
    return net_.hourglass.footprint.row.multiplications * kCodesTried / 2;
  }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    if (output == kReconstruction) {
      return population_.inputs().rows().DecodedShape();
    }
    const bool of_code = output == kEmbedding || output == kEmbeddingStd;
    return of_code ? std::vector{parts_->state.components()} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const network::MatchedRows rows,
                     population_.inputs().Match(table, reply.warnings));
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows() * column.width());
    }
    const Noise noise = NoiseOfValues();
    return net_.hourglass.footprint.ForShards(
        table.rows(), context, [&](Tape& tape, Index begin, Index count) {
          tape.Reset(parts_->weights());
          const Tensor given = population_.Take(tape, rows, begin, count);
          const std::vector<int32_t> none(count, net_.classes);
          const Tensor normals = net_.Encode(tape, population_.Filled(tape, given), none);
          const Tensor codes = TakeColumns(tape, normals, 0, net_.components);
          Tensor rebuilt;
          for (Column& column : reply.columns) {
            auto out = autodiff::RowMatrix<double>::Map(&column.numbers[begin * column.width()],
                                                        count, column.width());
            if (column.name == kEmbedding) {
              out = codes.matrix().cast<double>();
            } else if (column.name == kEmbeddingStd) {
              out = normals.matrix().rightCols(net_.components).unaryExpr([](float log_variance) {
                return std::exp(log_variance / 2.0);
              });
            } else if (column.name == kLogDensity) {
              out = LogDensities(given, normals, noise);
            } else {
              rebuilt = rebuilt.node == nullptr ? Expected(tape, codes, none) : rebuilt;
              if (column.name == kReconstruction) {
                out = population_.inputs().rows().Decode(rebuilt.values(), count);
              }
              for (Index row = 0; row < count && column.name == kSquaredError; ++row) {
                out(row, 0) = MeanSquaredError(given.row(row), rebuilt.row(row), given.columns);
              }
            }
          }
        });
  }

  absl::Status GenerateFrom(const Table& given, int64_t count, const Context& context,
                            Reply& reply) const override {
    ASSIGN_OR_RETURN(const Column* given_codes, CodesIn(given));
    const Noise noise = NoiseOfValues();
    const double usual = given_codes == nullptr ? 1 : 0;
    const double temperature = options_.has_temperature() ? options_.temperature() : usual;
    // An image's noise is mostly what the decoder failed to draw, and would only speckle it.
    const bool spares_signal = net_.layout.is_image() && !options_.has_temperature();
    const auto make = [&](Tape& tape, const Order& order) {
      tape.Reset(parts_->weights());
      const Tensor codes = tape.Constant(order.classes.size(), net_.components);
      for (Index row = 0; row < codes.rows; ++row) {
        if (given_codes == nullptr) {
          PriorOf(order.classes[row]).Draw(order.random, std::span(codes.row(row), codes.columns));
        } else {
          std::copy_n(&given_codes->numbers[(order.begin + row) / count * codes.columns],
                      codes.columns, codes.row(row));
        }
      }
      const Tensor rows = net_.Decode(tape, codes, order.classes);
      if (temperature > 0) {
        AddNoise(rows, spares_signal ? net_.layout.signal() : 0, noise, temperature, order.random);
      }
      return rows;
    };
    ASSIGN_OR_RETURN(reply.columns, population_.Make(given, count, given_codes == nullptr,
                                                     net_.hourglass.footprint, context, make));
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] CodePrior PriorOf(int32_t label) const {
    return CodePrior(parts_->state.priors(label));
  }

  // Null if it holds only classes, or nothing.
  [[nodiscard]] absl::StatusOr<const Column*> CodesIn(const Table& given) const {
    // Far beyond any code that means something.
    constexpr double kLargest = 1e6;
    const bool has_classes = net_.classes > 0;
    const Column* codes = given.Find(kEmbedding);
    if (codes == nullptr) {
      if (given.rows() == 0 || (has_classes && given.Find(population_.classes().name()))) {
        return nullptr;
      }
      return InvalidArgument(
          "data: give codes to decode in a column named %s%s", Quoted(kEmbedding),
          has_classes ? ", or classes in one named " + Quoted(population_.classes().name()) : "");
    }
    if (codes->is_text() || codes->width() != net_.components || codes->gaps() > 0) {
      return InvalidArgument("column %s: a code is %d numbers, with no gaps; give one in each row",
                             Quoted(codes->name), net_.components);
    }
    RETURN_IF_ERROR(CheckMagnitudes(*codes, kLargest));
    return codes;
  }

  [[nodiscard]] Noise NoiseOfValues() const {
    Tape tape;
    tape.Reset(parts_->weights());
    const Tensor log_variances = net_.LogVariances(tape);
    const Index width = net_.layout.width();
    Noise noise = {std::vector<double>(width), std::vector<double>(width)};
    for (Index i = 0; i < width; ++i) {
      if (const double scale = population_.scale(i); scale > 0) {
        noise.deviations[i] = std::exp(*log_variances.row(net_.NoiseOf(i)) / 2.0);
        noise.peaks[i] = -std::log(std::sqrt(2 * std::numbers::pi) * noise.deviations[i] * scale);
      }
    }
    return noise;
  }

  // The decoded rows, with each category's scores turned into probabilities.
  Tensor Expected(Tape& tape, const Tensor& codes, std::span<const int32_t> classes) const {
    const Tensor rows = net_.Decode(tape, codes, classes);
    for (Index row = 0; row < rows.rows; ++row) {
      for (const Run& category : population_.categories()) {
        autodiff::SoftmaxInPlace(rows.row(row) + category.begin, category.size);
      }
    }
    return rows;
  }

  // From the value `first` on. With Gumbel noise, the highest score is a draw from their softmax.
  static void AddNoise(const Tensor& rows, Index first, const Noise& noise, double temperature,
                       Random& random) {
    for (Index row = 0; row < rows.rows; ++row) {
      for (Index i = first; i < rows.columns; ++i) {
        const double deviation = noise.deviations[i];
        rows.row(row)[i] += temperature * (deviation > 0 ? deviation * QuickNormal(random)
                                                         : -std::log(-std::log(random.Uniform())));
      }
    }
  }

  // Of a row with gaps, given what the decoder made, which is overwritten.
  double LogLikelihood(const float* values, float* decoded, const Noise& noise) const {
    double sum = 0;
    for (size_t i = 0; i < noise.deviations.size(); ++i) {
      if (noise.deviations[i] > 0 && !std::isnan(values[i])) {
        const double error = (values[i] - decoded[i]) / noise.deviations[i];
        sum += noise.peaks[i] - error * error / 2;
      }
    }
    for (const Run& category : population_.categories()) {
      if (const int32_t found = CategoryIn(values, category); found >= 0) {
        const double score = decoded[category.begin + found];
        sum += score - autodiff::SoftmaxInPlace(decoded + category.begin, category.size);
      }
    }
    return sum;
  }

  // By importance sampling from each row's codes (Burda, Grosse and Salakhutdinov, 2016). Every row
  // has the same draws, so its density is its own. Each is used with both signs.
  [[nodiscard]] Vector LogDensities(const Tensor& given, const Tensor& normals,
                                    const Noise& noise) const {
    const std::vector<int32_t> none(given.rows, net_.classes);
    autodiff::RowMatrix<double> log_weights(given.rows, kCodesTried);
    std::vector<float> draw(net_.components);
    Random random(0);
    Tape tape;
    for (Index k = 0; k < kCodesTried; ++k) {
      for (float& value : draw) {
        value = k % 2 == 0 ? random.Normal() : -value;
      }
      tape.Reset(parts_->weights());
      const Tensor draws = TakeRows(tape, tape.Borrowed(draw.data(), 1, net_.components),
                                    std::vector<int32_t>(given.rows));
      const Tensor codes = net_.Draw(tape, normals, draws);
      const Tensor decoded = net_.Decode(tape, codes, none);
      const Eigen::ArrayXd priors =
          PriorOf(net_.classes).LogDensities(codes.matrix().transpose().cast<double>());
      for (Index row = 0; row < given.rows; ++row) {
        double sum = priors[row] + LogLikelihood(given.row(row), decoded.row(row), noise);
        for (Index j = 0; j < net_.components; ++j) {
          sum += (draw[j] * draw[j] + normals.row(row)[net_.components + j]) / 2;
        }
        log_weights(row, k) = sum;
      }
    }
    Vector densities(given.rows);
    for (Index row = 0; row < given.rows; ++row) {
      densities[row] =
          autodiff::SoftmaxInPlace(&log_weights(row, 0), kCodesTried) - std::log(kCodesTried);
    }
    return densities;
  }
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Model>> VaeModelOf(state::Vae state) {
  ASSIGN_OR_RETURN(Population population, Population::Load(state.population()));
  ASSIGN_OR_RETURN(VaeNetwork net,
                   VaeNetwork::Of(state, population.layout(), population.classes().count()));
  RETURN_IF_ERROR(net.hourglass.footprint.Check(state.members()));
  if (state.priors_size() != net.classes + 1) {
    return absl::DataLossError("its priors do not fit its classes");
  }
  for (const state::CodeMixture& prior : state.priors()) {
    RETURN_IF_ERROR(CodePrior::Check(prior, net.components));
  }
  v1::ModelSchema schema = SchemaOf(population.inputs().Schemas());
  AddOutput(schema, kEmbedding, true, "The mean of the row's code.");
  AddOutput(schema, kEmbeddingStd, false,
            "The deviation of each component. It is near 1 for one that is not in use.");
  AddOutput(schema, kSquaredError, true,
            "The mean squared error of the scaled inputs, as the code rebuilds them.");
  AddOutput(schema, kLogDensity, false,
            "An estimate of the log of the model's density at the row, which errs low.");
  AddOutput(schema, kReconstruction, false, "The row as its code rebuilds it, in its units.");
  schema.add_query_options("temperature");
  return std::make_shared<VaeModel>(std::make_shared<VaeModel::Parts>(
      std::move(state), std::move(population), std::move(net), std::move(schema)));
}

}  // namespace leadline::generative
