#include "core/markov/hmm_model.h"

#include <atomic>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/markov/inference.h"
#include "core/markov/sequence_model.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"

namespace leadline::markov {
namespace {

constexpr const char* kFiltered = "filtered";
constexpr const char* kStateForecast = "state_forecast";
constexpr const char* kSymbolForecast = "symbol_forecast";
constexpr const char* kForecast = "forecast";
constexpr const char* kForecastStd = "forecast_std";

// What a model's copies for other horizons share.
struct Parts {
  Hmm hmm;
  Matrix variances;
  Inference inference;
  std::vector<RowSampler> symbols;
};

// Each is empty unless it was asked for.
struct Outputs {
  Outputs(Reply& reply, Index rows)
      : path(OutputOf(reply, kPrediction, rows)),
        smoothed(OutputOf(reply, kProbabilities, rows)),
        filtered(OutputOf(reply, kFiltered, rows)),
        log_density(OutputOf(reply, kLogDensity, rows)),
        states(OutputOf(reply, kStateForecast, rows)),
        symbols(OutputOf(reply, kSymbolForecast, rows)),
        means(OutputOf(reply, kForecast, rows)),
        deviations(OutputOf(reply, kForecastStd, rows)) {}

  [[nodiscard]] bool forecasts() const {
    return states.size() + symbols.size() + means.size() + deviations.size() > 0;
  }

  Eigen::Map<Matrix> path, smoothed, filtered, log_density;
  Eigen::Map<Matrix> states, symbols, means, deviations;
};

class HmmModel final : public SequenceModel {
 public:
  HmmModel(state::Markov state, Layout layout, v1::ModelSchema schema,
           std::shared_ptr<const Parts> parts)
      : SequenceModel(std::move(state), std::move(layout), parts->hmm.chain, std::move(schema)),
        parts_(std::move(parts)) {}

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    const int32_t states = chain().states();
    if (output == kPrediction || output == kLogDensity) {
      return {};
    }
    if (output == kProbabilities || output == kFiltered) {
      return {states};
    }
    if (output == kStateForecast) {
      return {horizon(), states};
    }
    const Index width = output == kSymbolForecast ? layout().offsets().back() : layout().width();
    return {horizon(), static_cast<int32_t>(width)};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const Steps steps, layout().Read(table, reply.warnings));
    Outputs out(reply, table.rows());
    const bool filters = reply.columns.size() > (out.path.size() > 0 ? 1 : 0);
    std::atomic<int64_t> impossible = 0;
    RETURN_IF_ERROR(ForRunsOfSequences(steps, context, [&](Index first, Index last) {
      absl::Status decoded;
      absl::Status weighed;
      ParallelFor(2, [&](Index part) {
        if (part == 0 && filters) {
          weighed = Weigh(steps, first, last, context, out, impossible);
        } else if (part == 1 && out.path.size() > 0) {
          decoded = parts_->inference.Decode(steps, first, last, context, out.path.data());
        }
      });
      return decoded.ok() ? weighed : decoded;
    }));
    if (impossible > 0) {
      reply.warnings.push_back(absl::StrFormat(
          "the readings of %d steps are impossible in this model, so they count as gaps, and each "
          "has a log_density of %g",
          impossible.load(), kImpossible));
    }
    return absl::OkStatus();
  }

 private:
  // Every output but the path.
  absl::Status Weigh(const Steps& steps, Index first, Index last, const Context& context,
                     Outputs& out, std::atomic<int64_t>& impossible) const {
    const Inference& inference = parts_->inference;
    const auto note = [&](const Inference::Filtered& now) {
      const Index row = steps.row(now.step);
      if (std::isinf(now.log_density)) {
        ++impossible;
      }
      if (out.log_density.size() > 0) {
        out.log_density(row) = std::isinf(now.log_density) ? kImpossible : now.log_density;
      }
      if (out.filtered.size() > 0) {
        out.filtered.col(row) = now.chances;
      }
      if (out.smoothed.size() > 0) {
        out.smoothed.col(row) = now.kept();
      }
      return out.forecasts() ? ForecastFrom(now.chances, row, context, out) : absl::OkStatus();
    };
    RETURN_IF_ERROR(inference.Filter(steps, first, last, context, note));
    return out.smoothed.size() > 0 ? inference.Smooth(steps, first, last, context, out.smoothed)
                                   : absl::OkStatus();
  }

  [[nodiscard]] Vector Next(const Vector& chances) const {
    return chain().transitions.transpose() * chances;
  }

  absl::Status ForecastFrom(const Vector& filtered, Index row, const Context& context,
                            Outputs& out) const {
    const Hmm& hmm = parts_->hmm;
    return Forecast(Next(filtered), context, [&](Index ahead, const Vector& chances) {
      if (out.states.size() > 0) {
        out.states.col(row).segment(ahead * chances.size(), chances.size()) = chances;
      }
      for (Index j = 0; out.symbols.size() > 0 && j < hmm.symbols.cols(); ++j) {
        out.symbols(ahead * hmm.symbols.cols() + j, row) = chances.dot(hmm.symbols.col(j));
      }
      for (Index j = 0; j < hmm.means.cols(); ++j) {
        const Index at = ahead * hmm.means.cols() + j;
        const double mean = chances.dot(hmm.means.col(j));
        if (out.means.size() > 0) {
          out.means(at, row) = mean;
        }
        if (out.deviations.size() > 0) {
          const auto between = (hmm.means.col(j).array() - mean).square().matrix();
          out.deviations(at, row) = std::sqrt(chances.dot(parts_->variances.col(j) + between));
        }
      }
    });
  }

  [[nodiscard]] std::shared_ptr<SequenceModel> Copy() const override {
    return std::make_shared<HmmModel>(*this);
  }

  [[nodiscard]] absl::StatusOr<Matrix> StatesAfter(const Steps& steps,
                                                   const Context& context) const override {
    Matrix after(steps.sequences(), chain().states());
    RETURN_IF_ERROR(ForRunsOfSequences(steps, context, [&](Index first, Index last) {
      Index sequence = first;
      const auto note = [&](const Inference::Filtered& now) {
        if (now.step + 1 == steps.starts[sequence + 1]) {
          after.row(sequence++) = Next(now.chances);
        }
        return absl::OkStatus();
      };
      return parts_->inference.Filter(steps, first, last, context, note);
    }));
    return after;
  }

  [[nodiscard]] absl::StatusOr<std::vector<Column>> Emit(std::vector<double> states,
                                                         const Context& context) const override {
    constexpr Index kStepsPerTask = 4096;
    const Index count = std::ssize(states);
    const std::vector<v1::ModelSchema>& alphabets = layout().alphabets();
    Matrix numbers(count, layout().width());
    std::vector<std::vector<double>> symbols(alphabets.size(), std::vector<double>(count));
    ParallelBlocks(count, kStepsPerTask, [&](Index begin, Index size) {
      if (!context.Check().ok()) {
        return;
      }
      Random random = context.Stream("readings", begin);
      Vector readings;
      for (Index t = begin; t < begin + size; ++t) {
        const auto state = static_cast<Index>(states[t]);
        parts_->inference.emissions().Draw(state, random, readings);
        numbers.row(t) = readings;
        for (size_t j = 0; j < symbols.size(); ++j) {
          symbols[j][t] = parts_->symbols[j].Draw(state, random);
        }
      }
    });
    RETURN_IF_ERROR(context.Check());
    std::vector<Column> gaussians = layout().GaussianColumns(numbers);
    std::vector<Column> columns;
    size_t categorical = 0;
    for (const v1::ColumnSchema& reading : layout().state().readings()) {
      if (reading.levels().empty()) {
        columns.push_back(std::move(gaussians[columns.size() - categorical]));
      } else {
        columns.push_back(
            ClassesOf({.name = reading.name(), .numbers = std::move(symbols[categorical])},
                      alphabets[categorical]));
        ++categorical;
      }
    }
    Prepend({.name = "state", .numbers = std::move(states)}, columns);
    return columns;
  }

  std::shared_ptr<const Parts> parts_;
};

v1::ModelSchema SchemaFor(const Layout& layout) {
  v1::ModelSchema schema = layout.Schema();
  AddOutput(schema, kPrediction, true, "The state on the likeliest path.");
  AddOutput(schema, kProbabilities, true, "The chance of each state, given the whole sequence.");
  AddOutput(schema, kLogDensity, true, "The log of the step's density, given those before it.");
  AddOutput(schema, kFiltered, false, "The chance of each state, given the steps up to this one.");
  AddOutput(schema, kStateForecast, false, "The chance of each state at each of the next steps.");
  if (!layout.alphabets().empty()) {
    AddOutput(schema, kSymbolForecast, false, "The chance of each symbol at each next step.");
  }
  if (layout.width() > 0) {
    AddOutput(schema, kForecast, false, "The mean of each Gaussian reading at each next step.");
    AddOutput(schema, kForecastStd, false, "The deviation of each of those readings.");
  }
  return schema;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Model>> LoadHmm(state::Markov state) {
  ASSIGN_OR_RETURN(Layout layout, Layout::Of(state.layout()));
  ASSIGN_OR_RETURN(const Hmm hmm, Hmm::Load(state, layout));
  ASSIGN_OR_RETURN(Emissions emissions, Emissions::Of(hmm));
  std::vector<RowSampler> symbols;
  const std::vector<Index>& offsets = layout.offsets();
  for (size_t i = 1; i < offsets.size(); ++i) {
    symbols.emplace_back(hmm.symbols.middleCols(offsets[i - 1], offsets[i] - offsets[i - 1]));
  }
  auto parts = std::make_shared<Parts>(
      Parts{hmm, hmm.Variances(), {hmm.chain, std::move(emissions)}, std::move(symbols)});
  v1::ModelSchema schema = SchemaFor(layout);
  return std::make_shared<HmmModel>(std::move(state), std::move(layout), std::move(schema),
                                    std::move(parts));
}

}  // namespace leadline::markov
