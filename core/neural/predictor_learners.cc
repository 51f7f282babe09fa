// mlp, cnn, transformer and vit. They differ in their layers, and share the rest.
#include "core/base/status.h"
#include "core/neural/learners.h"
#include "core/neural/supervised_fit.h"
#include "core/neural/supervised_model.h"
#include "core/neural/token_writer.h"
#include "core/neural/token_writer_fit.h"

namespace leadline {
namespace {

using neural::Family;

template <typename Options, Family Kind>
class PredictorLearner final : public TypedLearner<Options, state::Predictor> {
 private:
  static neural::SupervisedRequest RequestOf(const Options& options) {
    neural::SupervisedRequest request = {Kind, options.training(), options.uncertainty()};
    if constexpr (Kind == Family::kTransformer) {
      request.sequence = options.column();
      request.tokens = options.tokens();
    } else {
      request.signal = options.signal();
      request.augmentation = options.augmentation();
    }
    if constexpr (Kind == Family::kMlp || Kind == Family::kCnn) {
      *request.layers.mutable_dense() = options.dense();
    } else {
      *request.layers.mutable_attention() = options.attention();
    }
    if constexpr (Kind == Family::kCnn) {
      *request.layers.mutable_convolution() = options.convolution();
    } else if constexpr (Kind == Family::kVit) {
      request.layers.set_patch(options.patch());
    }
    return request;
  }

  static bool WritesTokens(const TrainingData& data) {
    return data.targets.empty() || data.sequence_target;
  }

  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    if constexpr (Kind == Family::kTransformer) {
      if (WritesTokens(data)) {
        return neural::AdmitTokenWriter(data, options);
      }
    }
    return neural::AdmitSupervised(data, RequestOf(options));
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    if constexpr (Kind == Family::kTransformer) {
      if (WritesTokens(data)) {
        return neural::TrainTokenWriter(data, options, context);
      }
    }
    return neural::TrainSupervised(data, RequestOf(options), context);
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Predictor& state) const override {
    return state.has_writer() ? neural::TokenWriterBytes(state) : neural::SupervisedBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Predictor state, const Context& /*context*/) const override {
    return state.has_writer() ? neural::MakeTokenWriter(std::move(state))
                              : neural::MakeSupervisedModel(std::move(state));
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeMlpLearner() {
  return std::make_shared<PredictorLearner<v1::MlpOptions, Family::kMlp>>();
}

std::shared_ptr<const Learner> MakeCnnLearner() {
  return std::make_shared<PredictorLearner<v1::CnnOptions, Family::kCnn>>();
}

std::shared_ptr<const Learner> MakeTransformerLearner() {
  return std::make_shared<PredictorLearner<v1::TransformerOptions, Family::kTransformer>>();
}

std::shared_ptr<const Learner> MakeVitLearner() {
  return std::make_shared<PredictorLearner<v1::VitOptions, Family::kVit>>();
}

}  // namespace leadline
