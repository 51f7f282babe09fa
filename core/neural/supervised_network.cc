#include "core/neural/supervised_network.h"

#include "core/base/status.h"
#include "core/network/inputs.h"

namespace leadline::neural {

absl::StatusOr<SupervisedNetwork> SupervisedNetwork::Of(const state::Supervised& state,
                                                        const network::Layout& layout, int members,
                                                        autodiff::Start start) {
  // Small first answers keep the first steps from being spent on undoing them.
  constexpr double kHeadGain = 0.3;
  SupervisedNetwork net = {autodiff::Parameters(start)};
  ASSIGN_OR_RETURN(net.backbone, network::Backbone::Of(net.parameters, state.backbone(), layout));
  const Index features = net.backbone.features();
  const Index outputs = Classifies(state) ? state.targets(0).levels_size() : state.targets_size();
  net.head = {net.parameters, features, outputs, autodiff::Activation::kNone, kHeadGain};
  if (!Classifies(state)) {
    net.noise_head = {net.parameters, features, outputs, autodiff::Activation::kNone, 0};
  }
  const auto measure = [&](double steps) {
    return network::Footprint::Of(net.parameters.size(), members, [&](network::Tape& tape) {
      const Index length = std::min<Index>(std::lround(steps), layout.sequence.most_steps);
      net.head(tape, net.backbone(tape, BlankBatch(tape, layout, length)));
    });
  };
  ASSIGN_OR_RETURN(net.footprint, measure(state.inputs().sequence().longest()));
  ASSIGN_OR_RETURN(const network::Footprint usual,
                   measure(state.inputs().sequence().mean_length()));
  net.footprint.row.multiplications = usual.row.multiplications;
  return net;
}

}  // namespace leadline::neural
