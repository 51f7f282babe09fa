#include "core/markov/chain_model.h"

#include <atomic>
#include <cmath>

#include "core/base/status.h"
#include "core/markov/long_run.h"
#include "core/markov/sequence_model.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"

namespace leadline::markov {
namespace {

constexpr const char* kForecast = "forecast";

class ChainModel final : public SequenceModel {
 public:
  ChainModel(state::Markov state, Layout layout, Chain chain, v1::ModelSchema schema)
      : SequenceModel(std::move(state), std::move(layout), std::move(chain), std::move(schema)) {}

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    const int32_t states = chain().states();
    if (output == kForecast) {
      return {horizon(), states};
    }
    return output == kProbabilities ? std::vector{states} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const Steps steps, layout().Read(table, reply.warnings));
    auto likeliest = OutputOf(reply, kPrediction, table.rows());
    auto chances = OutputOf(reply, kProbabilities, table.rows());
    auto log_density = OutputOf(reply, kLogDensity, table.rows());
    auto forecast = OutputOf(reply, kForecast, table.rows());
    std::atomic<int64_t> impossible = 0;
    RETURN_IF_ERROR(Follow(steps, context, [&](Index step, double chance, const Vector& next) {
      const Index row = steps.row(step);
      if (chance == 0) {
        ++impossible;
      }
      if (likeliest.size() > 0) {
        likeliest(row) = std::max_element(next.begin(), next.end()) - next.begin();
      }
      if (chances.size() > 0) {
        chances.col(row) = next;
      }
      if (log_density.size() > 0) {
        log_density(row) = chance > 0 ? std::log(chance) : kImpossible;
      }
      if (forecast.size() == 0) {
        return absl::OkStatus();
      }
      return Forecast(next, context, [&](Index ahead, const Vector& later) {
        forecast.col(row).segment(ahead * later.size(), later.size()) = later;
      });
    }));
    if (impossible > 0 && log_density.size() > 0) {
      reply.warnings.push_back(absl::StrFormat(
          "%d steps are impossible in this chain, and each has a log_density of %g; to allow them, "
          "fit it with smoothing",
          impossible.load(), kImpossible));
    }
    return absl::OkStatus();
  }

 private:
  // Visits each step with the chance that it had, which is 1 for a gap, and those of the next.
  absl::Status Follow(
      const Steps& steps, const Context& context,
      absl::FunctionRef<absl::Status(Index step, double chance, const Vector& next)> visit) const {
    const Matrix& transitions = chain().transitions;
    return ForRunsOfSequences(steps, context, [&](Index first, Index last) {
      Vector next;
      for (Index sequence = first; sequence < last; ++sequence) {
        next = chain().initial;
        for (Index t = steps.starts[sequence]; t < steps.starts[sequence + 1]; ++t) {
          RETURN_IF_ERROR(t % 16 == 15 ? context.Check() : absl::OkStatus());
          double chance = 1;
          if (const Index state = steps.symbols(t, 0); state < next.size()) {
            chance = next[state];
            next = transitions.row(state);
          } else {
            next = transitions.transpose() * next;
          }
          RETURN_IF_ERROR(visit(t, chance, next));
        }
      }
      return absl::OkStatus();
    });
  }

  [[nodiscard]] std::shared_ptr<SequenceModel> Copy() const override {
    return std::make_shared<ChainModel>(*this);
  }

  [[nodiscard]] absl::StatusOr<Matrix> StatesAfter(const Steps& steps,
                                                   const Context& context) const override {
    Matrix after(steps.sequences(), chain().states());
    RETURN_IF_ERROR(Follow(steps, context, [&](Index step, double /*chance*/, const Vector& next) {
      if (const Index own = steps.SequenceOf(step); step + 1 == steps.starts[own + 1]) {
        after.row(own) = next;
      }
      return absl::OkStatus();
    }));
    return after;
  }

  [[nodiscard]] absl::StatusOr<std::vector<Column>> Emit(
      std::vector<double> states, const Context& /*context*/) const override {
    std::vector<Column> columns;
    columns.push_back(
        ClassesOf({.name = schema().inputs(0).name(), .numbers = std::move(states)}, schema()));
    return columns;
  }
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Model>> LoadChain(state::Markov state) {
  ASSIGN_OR_RETURN(Layout layout, Layout::Of(state.layout()));
  ASSIGN_OR_RETURN(Chain chain, Chain::Load(state, kMostChainStates));
  if (state.layout().readings_size() != 1 || layout.offsets().back() != chain.states()) {
    return InvalidArgument("its states do not match their names");
  }
  v1::ModelSchema schema = layout.Schema();
  *schema.mutable_classes() = layout.alphabets()[0].classes();
  schema.set_numeric_classes(layout.alphabets()[0].numeric_classes());
  AddOutput(schema, kPrediction, true, "The likeliest next state.");
  AddOutput(schema, kProbabilities, true, "The chance of each next state.");
  AddOutput(schema, kLogDensity, true, "The log of the step's chance, given those before it.");
  AddOutput(schema, kForecast, false, "The chance of each state at each of the next steps.");
  return std::make_shared<ChainModel>(std::move(state), std::move(layout), std::move(chain),
                                      std::move(schema));
}

}  // namespace leadline::markov
