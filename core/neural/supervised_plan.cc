#include "core/neural/supervised_plan.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/model/schema.h"
#include "core/neural/sequence_columns.h"
#include "core/neural/supervised_model.h"

namespace leadline::neural {
namespace {

using network::Layout;

// Sixteen patches of a small image, 64 of a large one, and 32 of a spectrum.
int UsualPatch(const network::RowLayout& row) {
  const auto cut = [side = std::max(row.extent.height, row.extent.width)](Index pieces) {
    return static_cast<int>((side + pieces - 1) / pieces);
  };
  constexpr int kRoomy = 8;
  return row.is_image() ? std::max(cut(8), std::min(cut(4), kRoomy)) : cut(32);
}

absl::StatusOr<state::Backbone> ChooseLayers(const SupervisedRequest& request,
                                             const Layout& layout) {
  constexpr Index kFewInputs = 64;
  state::Backbone layers = request.layers;
  std::vector<int32_t> hidden = {128};
  if (request.family == Family::kMlp) {
    hidden = {layout.row.width() <= kFewInputs ? 128 : 256, 128};
  } else if (request.family == Family::kCnn) {
    RETURN_IF_ERROR(ResolveConvolution(*layers.mutable_convolution(), layout.row));
  } else {
    const bool vit = request.family == Family::kVit;
    RETURN_IF_ERROR(network::ResolveAttention(*layers.mutable_attention(),
                                              layout.row.is_image() && vit ? 4 : 2));
    layers.set_class_token(vit);
    layers.set_patch(vit && layers.patch() == 0 ? UsualPatch(layout.row)
                                                : std::max(layers.patch(), 1));
    // Other inputs need a layer in which to meet what attention found.
    const bool joins = layout.sequence.present() ? layout.row.width() > 0 : layout.row.others > 0;
    hidden.resize(joins ? 1 : 0);
  }
  RETURN_IF_ERROR(network::ResolveDense(*layers.mutable_dense(), hidden));
  return layers;
}

absl::Status ChooseInputs(const TrainingData& data, const SupervisedRequest& request,
                          state::Supervised& state, network::RowRequest& rows, Layout& layout) {
  if (request.family == Family::kTransformer) {
    ASSIGN_OR_RETURN(const std::vector<const Column*> steps,
                     SequenceColumns(data, request.sequence));
    // Plain numeric columns have no ends to find, and may each have their own units.
    if (steps[0]->is_text() || !steps[0]->shape.empty() || request.tokens == "numbers") {
      ASSIGN_OR_RETURN(const auto coder,
                       network::SequenceCoder::Fit(*data.table, steps, request.tokens, false));
      *state.mutable_inputs()->mutable_sequence() = coder.state();
      layout.sequence = coder.layout();
      std::erase_if(rows.features,
                    [&](const Column* c) { return std::ranges::count(steps, c) > 0; });
      rows.needs_signal = false;
    }
  }
  if (!rows.features.empty()) {
    ASSIGN_OR_RETURN(layout.row, network::RowCoder::LayoutOf(rows));
  }
  for (const Column* target : data.targets) {
    ASSIGN_OR_RETURN(*state.add_targets(), DescribeTarget(*target, data.classes() > 0));
  }
  ASSIGN_OR_RETURN(*state.mutable_backbone(), ChooseLayers(request, layout));
  return absl::OkStatus();
}

absl::Status TakeStart(const TrainingData& data, const SupervisedRequest& request,
                       state::Supervised& state, Layout& layout) {
  state::Predictor stored;
  stored.ParseFromString(data.start->Save());
  if (stored.has_writer()) {
    return InvalidArgument(
        "start_from: it writes tokens; %s, or fit afresh",
        stored.writer().has_source() ? "set task to sequence" : "give no target");
  }
  if (Classifies(stored.supervised()) != (data.classes() > 0) ||
      stored.supervised().targets_size() != data.targets.size()) {
    return InvalidArgument(
        "start_from: it was fitted for another task, or other targets; fit afresh");
  }
  state = std::move(*stored.mutable_supervised());
  for (int i = 0; i < state.targets_size(); ++i) {
    state.mutable_targets(i)->set_name(data.targets[i]->name);
  }
  if (request.uncertainty.has_members() && request.uncertainty.members() != state.members_size()) {
    return InvalidArgument("option members: start_from has %d; leave it out", state.members_size());
  }
  ASSIGN_OR_RETURN(const network::Inputs inputs, network::Inputs::Load(state.inputs()));
  layout = inputs.layout();
  RETURN_IF_ERROR(CheckSameSequence(state.inputs().sequence(), request.sequence));
  return network::CheckSameLayers(state.backbone(), request.layers);
}

int UsualMembers(const TrainingData& data, Family family, const Layout& layout) {
  // Five networks on a table of this many numbers train in some seconds.
  constexpr double kSmallTable = 5e5;
  constexpr int kEnsemble = 5;
  constexpr Index kNarrow = 32;
  const double size =
      static_cast<double>(data.table->rows()) * std::max(layout.row.width(), kNarrow);
  return family == Family::kMlp && size <= kSmallTable ? kEnsemble : 1;
}

// Dropout blurs a regression, so there it is only enough to measure the uncertainty with.
double UsualDropout(Family family, bool classifies, int members) {
  if (!classifies) {
    return members > 1 ? 0 : 0.02;
  }
  return family == Family::kCnn || (family == Family::kMlp && members == 1) ? 0.25 : 0.1;
}

network::Recipe RecipeFor(const state::Backbone& layers) {
  network::Recipe recipe;
  if (layers.has_attention()) {
    constexpr double kUsualWidth = 64;
    recipe.steps = 6000;
    recipe.learning_rate = 2e-3 * std::min(kUsualWidth / layers.attention().width(), 1.0);
    recipe.weight_decay = 0.05;
  } else if (layers.has_convolution()) {
    recipe.steps = 3000;
  } else {
    constexpr double kUsualWidth = 128;
    const auto& hidden = layers.dense().hidden();
    recipe.steps = 6000;
    recipe.learning_rate =
        hidden.empty() ? 0.02 : 5e-3 * std::min(kUsualWidth / std::ranges::max(hidden), 1.0);
    recipe.weight_decay = 0.05;
  }
  return recipe;
}

}  // namespace

absl::StatusOr<SupervisedPlan> SupervisedPlan::Of(const TrainingData& data,
                                                  const SupervisedRequest& request) {
  state::Supervised state;
  network::RowRequest rows = {data.table, data.features, request.signal,
                              request.family != Family::kMlp, true};
  if (data.classes() == 0) {
    rows.targets = data.targets;
  }
  Layout layout;
  const bool continues = data.start != nullptr;
  rows.features.resize(continues ? 0 : rows.features.size());
  RETURN_IF_ERROR(continues ? TakeStart(data, request, state, layout)
                            : ChooseInputs(data, request, state, rows, layout));

  RETURN_IF_ERROR(CheckTokens(request.tokens, {state.inputs().sequence().tokens()}));

  constexpr int kUsualPasses = 20;
  const v1::UncertaintyOptions& given = request.uncertainty;
  const int members = continues             ? state.members_size()
                      : given.has_members() ? given.members()
                                            : UsualMembers(data, request.family, layout);
  const double dropout = given.has_dropout()
                             ? given.dropout()
                             : UsualDropout(request.family, Classifies(state), members);
  state.mutable_backbone()->set_dropout(dropout);
  state.set_dropout_passes(given.has_dropout_passes()    ? given.dropout_passes()
                           : members == 1 && dropout > 0 ? kUsualPasses
                                                         : 0);
  if (state.dropout_passes() > 0 && dropout == 0) {
    return InvalidArgument(
        "option dropout_passes: with no dropout the passes would all agree; set dropout");
  }
  if (state.dropout_passes() * members > kMostOpinions) {
    return InvalidArgument("option dropout_passes: times members it is over %d; ask for fewer",
                           kMostOpinions);
  }

  auto augment = request.augmentation.augment();
  // Where a thing lies in a picture seldom decides its class, but it may be what is measured.
  if (augment.empty() && layout.row.is_image() && Classifies(state)) {
    augment.Add("shift");
  }
  ASSIGN_OR_RETURN(const auto augmentation, network::Augmentation::Of(augment, layout.row));
  ASSIGN_OR_RETURN(
      SupervisedNetwork net,
      SupervisedNetwork::Of(state, layout, members, network::StartOf(request.training)));
  const network::Course course(request.training, RecipeFor(state.backbone()), data.table->rows(),
                               net.footprint, continues, members);
  return SupervisedPlan{std::move(state), std::move(rows), layout,
                        augmentation,     std::move(net),  course};
}

}  // namespace leadline::neural
