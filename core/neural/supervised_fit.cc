#include "core/neural/supervised_fit.h"

#include <algorithm>
#include <cmath>

#include "core/autodiff/losses.h"
#include "core/base/status.h"
#include "core/model/query.h"
#include "core/model/schema.h"
#include "core/network/outliers.h"
#include "core/neural/noise_calibration.h"
#include "core/neural/supervised_model.h"

namespace leadline::neural {
namespace {

using network::Tape;
using network::Tensor;

// For each row: its class, or each target in the network's units.
struct Truths {
  std::vector<int32_t> labels{};
  std::vector<float> values{};
  // They average 1.
  std::vector<float> weights{};
};

template <typename Value>
std::vector<Value> Picked(const std::vector<Value>& all, std::span<const int32_t> rows) {
  std::vector<Value> picked(all.empty() ? 0 : rows.size());
  std::ranges::transform(rows.first(picked.size()), picked.begin(),
                         [&](int32_t row) { return all[row]; });
  return picked;
}

class Fitness final : public autodiff::Criterion<float> {
 public:
  Fitness(const SupervisedPlan& plan, const network::Examples& examples, const Truths& truths)
      : plan_(plan), examples_(examples), truths_(truths) {}

  Tensor Loss(Tape& tape, const autodiff::Shard& shard) const override {
    const network::Batch batch = examples_.Take(tape, shard.rows);
    if (shard.training) {
      plan_.augmentation.Apply(batch.values, examples_, shard.random);
    }
    const Tensor features = plan_.net.backbone(tape, batch);
    const Tensor answers = plan_.net.head(tape, features);
    const std::vector<float> weights = Picked(truths_.weights, shard.rows);
    if (!truths_.labels.empty()) {
      return CrossEntropy(tape, answers, Picked(truths_.labels, shard.rows), weights);
    }
    const Tensor targets = tape.Constant(answers.rows, answers.columns);
    for (Index i = 0; i < targets.rows; ++i) {
      std::copy_n(&truths_.values[shard.rows[i] * targets.columns], targets.columns,
                  targets.row(i));
    }
    const Tensor error = SquaredError(tape, answers, targets, weights);
    if (!shard.training) {
      return error;
    }
    const Tensor deviance =
        NormalDeviance(tape, plan_.net.noise_head(tape, tape.Detached(features)),
                       Add(tape, targets, tape.Detached(answers), -1), weights);
    // It trains the noise head alone, so it is no part of the loss that is shown, and is kept too
    // small to cause clipping.
    constexpr double kNoiseShare = 1e-3;
    *deviance.values() = 0;
    return Add(tape, error, deviance, kNoiseShare);
  }

 private:
  const SupervisedPlan& plan_;
  const network::Examples& examples_;
  const Truths& truths_;
};

absl::StatusOr<Truths> ReadTruths(const TrainingData& data, state::Supervised& state) {
  Truths truths;
  const Index rows = data.table->rows();
  const auto weights = Eigen::ArrayXd::Map(data.weights.data(), data.weights.size());
  truths.weights.resize(weights.size());
  Eigen::ArrayXf::Map(truths.weights.data(), weights.size()) =
      (weights * rows / weights.sum()).cast<float>();
  if (Classifies(state)) {
    ASSIGN_OR_RETURN(const v1::ModelSchema schema, SchemaOf({}, state.targets(0)));
    truths.labels = LabelsOf(*data.targets[0], schema);
    if (std::ranges::max(truths.labels) >= schema.classes_size()) {
      return InvalidArgument(
          "start_from: target %s has classes that it was not fitted on; fit afresh",
          Quoted(data.target.name()));
    }
    return truths;
  }
  const Index count = data.targets.size();
  truths.values.resize(rows * count);
  for (int target = 0; target < count; ++target) {
    const auto values = Vector::Map(data.targets[target]->numbers.data(), rows);
    state::TargetScale& scale =
        target < state.scales_size() ? *state.mutable_scales(target) : *state.add_scales();
    if (scale.scale() == 0) {
      const Spread spread = Spread::Of(values);
      scale.set_centre(spread.centre);
      scale.set_scale(spread.constant ? 0 : spread.scale);
    }
    scale.set_noise_gain(1);
    scale.set_noise_floor(0);
    Eigen::ArrayXXf::Map(truths.values.data(), count, rows).row(target) =
        ((values.array() - scale.centre()) / (scale.scale() > 0 ? scale.scale() : 1)).cast<float>();
  }
  return truths;
}

// Squared errors heed the far rows, and little else.
void WarnOfWildTargets(const TrainingData& data, const state::Supervised& state,
                       v1::Report& report) {
  for (int target = 0; target < state.scales_size(); ++target) {
    const Column& column = *data.targets[target];
    if (const auto found = network::FindOutliers(column, state.scales(target).scale())) {
      report.add_warnings(absl::StrFormat(
          "target %s has values far from the rest, such as %g, which dominate the fit and its "
          "std; correct them, or fit the target's logarithm",
          Quoted(column.name), found->extreme));
    }
  }
}

// Held out, a lone wild row would choose the epoch and the noise by itself. So each tamed input's
// furthest row is trained on, as long as most of the validation rows are left.
void TrainOnExtremes(const network::Examples& examples, const state::RowCoder& coder,
                     autodiff::TrainingRows& rows) {
  const size_t fewest = rows.validation.size() * 3 / 4;
  const auto values =
      Eigen::ArrayXXf::Map(examples.values.data(), examples.layout.row.width(), examples.count);
  for (const int32_t input : coder.tamed()) {
    Index furthest = 0;
    values.row(input).abs().maxCoeff(&furthest);
    if (rows.validation.size() > fewest && std::erase(rows.validation, furthest) > 0) {
      rows.training.push_back(furthest);
    }
  }
}

void ScoreClasses(const Column& predicted, const std::vector<int32_t>& labels, v1::Report& report) {
  std::vector<int> counts(std::ranges::max(labels) + 1);
  int right = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    right += predicted.numbers[i] == labels[i] ? 1 : 0;
    ++counts[labels[i]];
  }
  (*report.mutable_metrics())[std::string("validation_accuracy")] =
      static_cast<double>(right) / labels.size();
  if (const int commonest = std::ranges::max(counts);
      right <= commonest && commonest < labels.size()) {
    report.add_warnings(
        "on the validation rows it does no better than naming the commonest class; it needs more "
        "rows, more epochs or other inputs");
  }
}

// Scores the model on the held-out rows, and sets its noise so that its intervals fit them.
absl::Status Validate(const TrainingData& data, const Truths& truths, std::span<const int32_t> rows,
                      const Context& context, state::Predictor& state, v1::Report& report) {
  constexpr size_t kEnough = 2000;
  rows = rows.first(std::min(rows.size(), kEnough));
  const Table table = data.table->Take(std::vector<int64_t>(rows.begin(), rows.end()));
  ASSIGN_OR_RETURN(const auto model, MakeSupervisedModel(state));
  state::Supervised& own = *state.mutable_supervised();
  std::vector<std::string> outputs = {kPrediction};
  if (!Classifies(own)) {
    outputs.insert(outputs.end(), {kAleatoryStd, kStd});
  }
  ASSIGN_OR_RETURN(const Reply reply, PredictIndexes(*model, table, outputs, context));
  if (Classifies(own)) {
    ScoreClasses(reply.columns[0], Picked(truths.labels, rows), report);
    return absl::OkStatus();
  }
  for (int target = 0; target < own.scales_size(); ++target) {
    state::TargetScale& scale = *own.mutable_scales(target);
    const std::string& name = data.targets[target]->name;
    std::vector<HeldOutReading> readings;
    double squares = 0;
    double guessed = 0;
    for (size_t i = 0; i < rows.size() && scale.scale() > 0; ++i) {
      const auto at = [&](int output) {
        return reply.columns[output].numbers[i * own.scales_size() + target] / scale.scale();
      };
      const double truth = data.targets[target]->numbers[rows[i]];
      const double predicted = reply.columns[0].numbers[i * own.scales_size() + target];
      if (const double error = (truth - predicted) / scale.scale(); !std::isnan(error)) {
        readings.push_back({error, at(1) * at(1), std::max(at(2) * at(2) - at(1) * at(1), 0.0)});
        squares += error * error;
        guessed += std::pow((truth - scale.centre()) / scale.scale(), 2);
      }
    }
    if (readings.empty()) {
      continue;
    }
    CalibrateNoise(readings, scale);
    (*report.mutable_metrics())[own.scales_size() == 1 ? "validation_rmse"
                                                       : "validation_rmse " + name] =
        scale.scale() * std::sqrt(squares / readings.size());
    if (squares >= guessed) {
      report.add_warnings(absl::StrFormat(
          "on the validation rows it predicts %s no better than its mean does; it needs more rows, "
          "more epochs or other inputs",
          Quoted(name)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int64_t> AdmitSupervised(const TrainingData& data,
                                        const SupervisedRequest& request) {
  ASSIGN_OR_RETURN(const SupervisedPlan plan, SupervisedPlan::Of(data, request));
  return plan.course.Bytes() + network::ExampleBytes(plan.layout, *data.table) +
         data.table->rows() * (data.targets.size() + 2) * sizeof(float);
}

absl::StatusOr<Fitted> TrainSupervised(const TrainingData& data, const SupervisedRequest& request,
                                       const Context& context) {
  ASSIGN_OR_RETURN(SupervisedPlan plan, SupervisedPlan::Of(data, request));
  state::Predictor saved;
  state::Supervised& state = *saved.mutable_supervised();
  state = std::move(plan.state);
  v1::Report report;
  ASSIGN_OR_RETURN(const network::Examples examples,
                   network::ReadExamples(plan.rows, *state.mutable_inputs(), report));
  ASSIGN_OR_RETURN(const Truths truths, ReadTruths(data, state));
  WarnOfWildTargets(data, state, report);
  autodiff::TrainingRows rows = plan.course.Deal(truths.labels, context);
  TrainOnExtremes(examples, state.inputs().rows(), rows);
  ASSIGN_OR_RETURN(*state.mutable_members(),
                   plan.course.Train(Fitness(plan, examples, truths), plan.net.parameters,
                                     state.members(), rows, context, report));
  if (!rows.validation.empty()) {
    RETURN_IF_ERROR(Validate(data, truths, rows.validation, context, saved, report));
  } else if (!Classifies(state)) {
    report.add_warnings(
        "no rows were held out, so std rests on the training errors and may be far too small");
  }
  network::DescribeNetwork(plan.layout, state.backbone(), report);
  (*report.mutable_metrics())["members"] = state.members_size();
  (*report.mutable_metrics())["dropout"] = state.backbone().dropout();
  ASSIGN_OR_RETURN(auto model, MakeSupervisedModel(std::move(saved)));
  return Fitted{std::move(model), std::move(report)};
}

}  // namespace leadline::neural
