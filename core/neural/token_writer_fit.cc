#include "core/neural/token_writer_fit.h"

#include <algorithm>
#include <cmath>

#include "core/autodiff/losses.h"
#include "core/base/status.h"
#include "core/model/report.h"
#include "core/network/backbone.h"
#include "core/network/course.h"
#include "core/network/inputs.h"
#include "core/neural/sequence_columns.h"
#include "core/neural/token_network.h"
#include "core/neural/token_writer.h"

namespace leadline::neural {
namespace {

using network::SequenceCoder;
using network::SequenceRows;

absl::StatusOr<state::TokenWriter> FreshState(const TrainingData& data,
                                              const v1::TransformerOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<const Column*> steps, SequenceColumns(data, options.column()));
  if (steps.size() < data.features.size() && options.column().empty()) {
    return InvalidArgument(
        "features: a transformer that writes tokens reads one sequence and nothing else; name it "
        "in the option column or, to predict another column, name a target");
  }
  ASSIGN_OR_RETURN(const SequenceCoder read,
                   SequenceCoder::Fit(*data.table, steps, options.tokens(), true));
  state::TokenWriter state;
  *state.mutable_output() = read.state();
  if (data.sequence_target) {
    ASSIGN_OR_RETURN(const SequenceCoder written,
                     SequenceCoder::Fit(*data.table, {data.targets[0]}, options.tokens(), true));
    *state.mutable_source() = read.state();
    *state.mutable_output() = written.state();
    state.set_context(written.layout().most_steps);
  } else {
    state.set_context(std::min<Index>(options.context(), read.layout().most_steps));
  }
  if (state.output().tokens().empty()) {
    return InvalidArgument(
        "%s: column %s holds measurements, and a transformer writes only tokens; round them to at "
        "most 1000 whole numbers, or predict them as a regression's targets",
        data.sequence_target ? "targets" : "features", Quoted(state.output().columns(0).name()));
  }
  *state.mutable_attention() = options.attention();
  RETURN_IF_ERROR(network::ResolveAttention(*state.mutable_attention(), 2));
  return state;
}

absl::StatusOr<state::TokenWriter> StoredState(const TrainingData& data,
                                               const v1::TransformerOptions& options) {
  state::Predictor stored;
  stored.ParseFromString(data.start->Save());
  if (!stored.has_writer() || stored.writer().has_source() != data.sequence_target) {
    return InvalidArgument(
        "start_from: it was fitted for another task; give that task, or fit afresh");
  }
  state::TokenWriter state = std::move(*stored.mutable_writer());
  if (data.sequence_target) {
    state.mutable_output()->mutable_columns(0)->set_name(data.target.name());
  }
  RETURN_IF_ERROR(
      CheckSameSequence(state.has_source() ? state.source() : state.output(), options.column()));
  state::Backbone before;
  state::Backbone asked;
  *before.mutable_attention() = state.attention();
  *asked.mutable_attention() = options.attention();
  RETURN_IF_ERROR(network::CheckSameLayers(before, asked));
  return state;
}

// A stored network keeps its context, and the length at which it stops writing.
absl::Status CheckSameLengths(const TokenNetwork& net, const SequenceRows& written,
                              const v1::TransformerOptions& options) {
  if (!net.source &&
      std::min<Index>(options.context(), net.output.layout().most_steps) != net.context) {
    return InvalidArgument("option context: start_from has %d; leave it out", net.context);
  }
  const Index length = net.output.fixed_length();
  if (length > 0 &&
      std::ranges::count(written.runs, length, &network::Run::size) < written.runs.size()) {
    return InvalidArgument(
        "start_from: it writes sequences of %d numbers, and these have other lengths; fit afresh",
        length);
  }
  return absl::OkStatus();
}

struct Plan {
  state::TokenWriter state;
  TokenNetwork net;
  SequenceRows sources;
  Pieces pieces;
  network::Course course;

  static absl::StatusOr<Plan> Of(const TrainingData& data, const v1::TransformerOptions& options,
                                 std::vector<std::string>& warnings) {
    const v1::UncertaintyOptions& uncertainty = options.uncertainty();
    if (uncertainty.members() > 1 || uncertainty.dropout_passes() > 0 || !data.weights.empty() ||
        data.targets.size() > 1) {
      return InvalidArgument(
          "a transformer that writes tokens takes no members, dropout_passes, weights or second "
          "target; leave them out");
    }
    const bool continues = data.start != nullptr;
    ASSIGN_OR_RETURN(state::TokenWriter state,
                     (continues ? StoredState : FreshState)(data, options));
    RETURN_IF_ERROR(
        CheckTokens(options.tokens(), {state.source().tokens(), state.output().tokens()}));
    constexpr double kUsualDropout = 0.1;
    state.set_dropout(uncertainty.has_dropout() ? uncertainty.dropout() : kUsualDropout);
    ASSIGN_OR_RETURN(TokenNetwork net,
                     TokenNetwork::Of(state, network::StartOf(options.training())));
    ASSIGN_OR_RETURN(const SequenceRows written, net.output.Read(*data.table, warnings));
    RETURN_IF_ERROR(continues ? CheckSameLengths(net, written, options) : absl::OkStatus());
    SequenceRows sources;
    if (net.source) {
      ASSIGN_OR_RETURN(sources, net.source->Read(*data.table, warnings));
      RETURN_IF_ERROR(net.source->CheckLengths(sources));
      RETURN_IF_ERROR(net.output.CheckLengths(written));
    }
    Pieces pieces = net.Cut(written);
    constexpr double kUsualWidth = 64;
    const network::Recipe recipe = {
        .steps = 3000,
        .fewest_epochs = 10,
        .learning_rate = 3e-3 * std::min(kUsualWidth / state.attention().width(), 1.0),
        .weight_decay = 0.05};
    const network::Course course(options.training(), recipe, pieces.rows.size(), net.footprint,
                                 continues);
    return Plan{std::move(state), std::move(net), std::move(sources), std::move(pieces), course};
  }
};

// The mean over tokens of the cross-entropy.
class NextTokens final : public autodiff::Criterion<float> {
 public:
  explicit NextTokens(const Plan& plan) : plan_(plan) {}

  network::Tensor Loss(network::Tape& tape, const autodiff::Shard& shard) const override {
    const Pieces& pieces = plan_.pieces;
    const SequenceRows labels = TakeSequences(pieces.labels, 0, shard.rows);
    // With a source, no row is cut, so a piece is a row.
    const SequenceRows sources =
        TakeSequences(plan_.sources, plan_.state.source().centres_size(), shard.rows);
    return Scale(tape, CrossEntropy(tape, plan_.net.Scores(tape, sources, labels), labels.tokens),
                 static_cast<double>(pieces.rows.size()) / pieces.labels.tokens.size());
  }

 private:
  const Plan& plan_;
};

}  // namespace

absl::StatusOr<int64_t> AdmitTokenWriter(const TrainingData& data,
                                         const v1::TransformerOptions& options) {
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(const Plan plan, Plan::Of(data, options, warnings));
  // A growing vector takes up to three times its size.
  constexpr int64_t kPerStep = 3 * sizeof(int32_t);
  return plan.course.Bytes() + 3 * sizeof(network::Run) * plan.pieces.rows.size() +
         kPerStep * (2 * plan.pieces.labels.tokens.size() + plan.sources.tokens.size() +
                     plan.sources.measurements.size());
}

absl::StatusOr<Fitted> TrainTokenWriter(const TrainingData& data,
                                        const v1::TransformerOptions& options,
                                        const Context& context) {
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(const Plan plan, Plan::Of(data, options, warnings));
  v1::Report report;
  report.mutable_warnings()->Add(warnings.begin(), warnings.end());
  state::Predictor saved;
  state::TokenWriter& state = *saved.mutable_writer() = plan.state;
  ASSIGN_OR_RETURN(*state.mutable_members(),
                   plan.course.Train(NextTokens(plan), plan.net.parameters, state.members(),
                                     plan.course.Deal({}, context), context, report));
  auto& metrics = *report.mutable_metrics();
  if (metrics.contains("validation_loss")) {
    const double perplexity = std::exp(metrics.at("validation_loss"));
    metrics[std::string("validation_perplexity")] = perplexity;
  }
  (*report.mutable_details())["tokens"] = state.output().tokens();
  TextColumnBuilder words;
  for (const char* special : {"(end)", "(unknown)"}) {
    words.Add(special);
  }
  for (const std::string& word : state.output().vocabulary()) {
    words.Add(word);
  }
  RETURN_IF_ERROR(AddTable("vocabulary", {std::move(words).Build("token")}, report));
  ASSIGN_OR_RETURN(auto model, MakeTokenWriter(std::move(saved)));
  return Fitted{std::move(model), std::move(report)};
}

}  // namespace leadline::neural
