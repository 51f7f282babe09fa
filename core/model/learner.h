#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/data/table.h"
#include "core/model/model.h"

namespace leadline {

// A table, and the part that each of its columns plays. It has at least one row, unless the
// algorithm's data is optional. By the time of Fit, the rows of weight 0 are gone, and so are those
// with a gap in a sole target, unless `keeps_gaps`.
struct TrainingData {
  const Table* table = nullptr;
  std::vector<const Column*> features;
  std::vector<const Column*> targets;
  // The first target. Its levels are the classes, and there are none in a regression.
  v1::ColumnSchema target;
  // Each row's class, as an index, or classes() for a gap. Empty in a regression, and before Fit.
  std::vector<int32_t> labels;
  // Positive, as the user gave them. Empty if every row counts once.
  std::span<const double> weights;
  // The target is a sequence in each row: a text or a tensor.
  bool sequence_target = false;
  // Rows with a gap in the target stay in, because it is a sequence or only an optional label.
  bool keeps_gaps = false;
  // The model of the same algorithm to go on training, if any.
  const Model* start = nullptr;

  [[nodiscard]] int classes() const { return target.levels_size(); }
};

struct Fitted {
  std::shared_ptr<const Model> model;
  v1::Report report;
};

// An algorithm. It holds no state. Callers fit through core/model/fit_plan.h, so `options` is
// always of the right type, checked, and with its defaults filled in.
class Learner {
 public:
  virtual ~Learner() = default;

  // An empty message of the type that holds its options.
  [[nodiscard]] virtual const google::protobuf::Message& options() const = 0;

  // The most bytes that Fit will use beside the table. It is quick, and refuses whatever can be
  // seen to be unfit before the work starts.
  [[nodiscard]] virtual absl::StatusOr<int64_t> EstimateMemory(
      const TrainingData& data, const google::protobuf::Message& options) const = 0;

  [[nodiscard]] virtual absl::StatusOr<Fitted> Fit(const TrainingData& data,
                                                   const google::protobuf::Message& options,
                                                   const Context& context) const = 0;

  // The most bytes that Load will use beside `saved`, which is untrusted. It is quick.
  [[nodiscard]] virtual absl::StatusOr<int64_t> EstimateLoad(std::string_view saved) const = 0;

  // Anything but a valid result of Model::Save is DATA_LOSS.
  [[nodiscard]] virtual absl::StatusOr<std::shared_ptr<const Model>> Load(
      std::string_view saved, const Context& context) const = 0;
};

// A learner in terms of its own messages.
template <typename Options, typename State>
class TypedLearner : public Learner {
 public:
  [[nodiscard]] const Options& options() const final { return Options::default_instance(); }

  [[nodiscard]] absl::StatusOr<int64_t> EstimateMemory(
      const TrainingData& data, const google::protobuf::Message& options) const final {
    return Admit(data, static_cast<const Options&>(options));
  }

  [[nodiscard]] absl::StatusOr<Fitted> Fit(const TrainingData& data,
                                           const google::protobuf::Message& options,
                                           const Context& context) const final {
    return Train(data, static_cast<const Options&>(options), context);
  }

  [[nodiscard]] absl::StatusOr<int64_t> EstimateLoad(std::string_view saved) const final {
    return WithState(saved, [&](const State& state) { return AdmitState(state); });
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Load(
      std::string_view saved, const Context& context) const final {
    return WithState(saved, [&](State& state) { return Restore(std::move(state), context); });
  }

 private:
  template <typename Use>
  static std::invoke_result_t<Use, State&> WithState(std::string_view saved, Use use) {
    State state;
    if (!state.ParseFromArray(saved.data(), static_cast<int>(saved.size()))) {
      return absl::DataLossError("the saved model is damaged: it cannot be parsed");
    }
    auto result = use(state);
    if (!result.ok() && !absl::IsCancelled(result.status())) {
      return absl::DataLossError("the saved model is damaged: " +
                                 std::string(result.status().message()));
    }
    return result;
  }

  // EstimateMemory, Fit, EstimateLoad and Load, in that order.
  [[nodiscard]] virtual absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                                      const Options& options) const = 0;
  [[nodiscard]] virtual absl::StatusOr<Fitted> Train(const TrainingData& data,
                                                     const Options& options,
                                                     const Context& context) const = 0;
  [[nodiscard]] virtual absl::StatusOr<int64_t> AdmitState(const State& state) const = 0;
  [[nodiscard]] virtual absl::StatusOr<std::shared_ptr<const Model>> Restore(
      State state, const Context& context) const = 0;
};

// What an algorithm can do, for the checks that all share and for the conformance suite.
struct Capabilities {
  // With neither of these, it needs no target.
  bool regression = false;
  bool classification = false;
  bool several_targets = false;
  bool weights = false;
  // It draws targets at given rows.
  bool samples = false;
  // It draws new rows.
  bool generates = false;
  // A row's prediction does not depend on the rows around it. Not so for models of sequences.
  bool independent_rows = true;
  // It is fitted with or without a target. If it does neither regression nor classification, a
  // target labels the rows with classes, and may have gaps.
  bool optional_target = false;
  // Its options alone can define a model.
  bool optional_data = false;
  // It takes the task "sequence".
  bool sequence_targets = false;
  // It can go on training a stored version.
  bool continues = false;
};

// A row of the catalog.
struct Algorithm {
  // Also the name of its field in its family's Fit request.
  std::string name;
  std::shared_ptr<const Learner> learner;
  Capabilities capabilities;
};

}  // namespace leadline
