#include "core/network/hourglass.h"

#include "core/base/status.h"
#include "core/network/backbone.h"

namespace leadline::network {

absl::StatusOr<Hourglass> Hourglass::Of(v1::DenseOptions dense, const HourglassShape& shape,
                                        autodiff::Start start) {
  RETURN_IF_ERROR(ResolveDense(dense, {}));
  if (shape.components < 1) {
    return absl::DataLossError("its code has no length");
  }
  const autodiff::Activation activation = autodiff::ActivationNamed(dense.activation());
  const std::vector<int32_t> mirrored(dense.hidden().rbegin(), dense.hidden().rend());
  const Index row = shape.width + shape.conditions;
  const Index code = shape.components + shape.conditions;
  Hourglass net = {autodiff::Parameters(start)};
  net.narrowing = {net.parameters, row, WidthsOf(dense), activation};
  net.coder = {net.parameters, net.narrowing.outputs, shape.components * shape.per_component};
  net.widening = {net.parameters, code, mirrored, activation};
  net.rebuilder = {net.parameters, net.widening.outputs, shape.width};
  ASSIGN_OR_RETURN(net.footprint, Footprint::Of(net.parameters.size(), 1, [&](Tape& tape) {
                     net.Encode(tape, tape.Borrowed(nullptr, 1, row));
                     net.Decode(tape, tape.Borrowed(nullptr, 1, code));
                   }));
  return net;
}

state::Backbone LayersOf(const v1::DenseOptions& dense) {
  state::Backbone layers;
  *layers.mutable_dense() = dense;
  return layers;
}

absl::Status CheckSameHourglass(const v1::DenseOptions& stored, int32_t stored_components,
                                const v1::DenseOptions& given, int32_t given_components) {
  if (given_components > 0 && given_components != stored_components) {
    return InvalidArgument("option components: start_from has %d; leave it out", stored_components);
  }
  return CheckSameLayers(LayersOf(stored), LayersOf(given));
}

}  // namespace leadline::network
