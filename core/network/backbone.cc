#include "core/network/backbone.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/autodiff/pooling.h"
#include "core/base/status.h"
#include "core/model/options.h"

namespace leadline::network {
namespace {

using autodiff::Activation;
using autodiff::Window;

constexpr int kMostLayers = 64;

absl::Status CheckDepth(const char* option, int layers) {
  return layers <= kMostLayers ? absl::OkStatus()
                               : InvalidArgument("option %s: %d layers are too many; give up to %d",
                                                 option, layers, kMostLayers);
}

// Patches side by side, with just enough padding to cover the image.
Window PatchWindow(Index side, Extent image) {
  const Extent size = {std::min(side, image.height), std::min(side, image.width)};
  const auto padding = [](Index patch, Index length) { return (patch - (length - 1) % patch) / 2; };
  return {size, size, {padding(size.height, image.height), padding(size.width, image.width)}};
}

}  // namespace

absl::Status ResolveDense(v1::DenseOptions& options, const std::vector<int32_t>& usual) {
  RETURN_IF_ERROR(ResolveOptions(options));
  auto& hidden = *options.mutable_hidden();
  if (hidden.empty()) {
    hidden.Add(usual.begin(), usual.end());
  }
  hidden.erase(std::remove(hidden.begin(), hidden.end(), 0), hidden.end());
  return CheckDepth("hidden", hidden.size());
}

std::vector<int32_t> WidthsOf(const v1::DenseOptions& options) {
  return {options.hidden().begin(), options.hidden().end()};
}

absl::Status ResolveConvolution(v1::ConvolutionOptions& options, const RowLayout& layout) {
  constexpr Index kFewPixels = 64;
  constexpr int kFirstChannels = 16;
  constexpr int kMostChannels = 64;
  RETURN_IF_ERROR(ResolveOptions(options));
  if (!options.has_kernel_size()) {
    options.set_kernel_size(layout.is_image() ? 3 : 7);
  }
  if (options.kernel_size() % 2 == 0) {
    return InvalidArgument("option kernel_size: %d is even, so its window has no centre; give %d",
                           options.kernel_size(), options.kernel_size() + 1);
  }
  if (options.channels().empty()) {
    Extent left = layout.extent;
    for (int channels = kFirstChannels; options.channels_size() < 2 || left.pixels() > kFewPixels;
         channels = std::min(2 * channels, kMostChannels)) {
      options.add_channels(channels);
      left = autodiff::Pooled(left, autodiff::Halving(left));
    }
  }
  return CheckDepth("channels", options.channels_size());
}

absl::Status CheckSameLayers(const state::Backbone& stored, const state::Backbone& given) {
  state::Backbone asked = stored;
  if (stored.has_convolution()) {
    OverlayOptions(given.convolution(), *asked.mutable_convolution());
  }
  if (stored.has_attention()) {
    OverlayOptions(given.attention(), *asked.mutable_attention());
  }
  if (given.has_dense()) {
    OverlayOptions(given.dense(), *asked.mutable_dense());
    RETURN_IF_ERROR(ResolveDense(*asked.mutable_dense(), {}));
  }
  asked.set_patch(given.patch() > 0 ? given.patch() : stored.patch());
  std::string difference;
  {
    google::protobuf::util::MessageDifferencer differencer;
    differencer.ReportDifferencesToString(&difference);
    if (differencer.Compare(stored, asked)) {
      return absl::OkStatus();
    }
  }
  return InvalidArgument(
      "start_from: the options ask for other layers than it has (%s); leave them out, or fit "
      "afresh",
      difference.substr(0, difference.find('\n')));
}

void DescribeNetwork(const Layout& layout, const state::Backbone& layers, v1::Report& report) {
  const RowLayout& row = layout.row;
  std::vector<std::string> inputs;
  if (layout.sequence.present()) {
    const Index channels = layout.sequence.channels;
    inputs.push_back(absl::StrCat("a sequence of ", channels > 0 ? "measurements" : "tokens",
                                  channels > 1 ? absl::StrCat(" in ", channels, " channels") : ""));
  }
  if (row.signal() > 0) {
    inputs.push_back(absl::StrCat(
        row.is_image() ? absl::StrCat("an image of ", row.extent.height, " x ") : "a spectrum of ",
        row.extent.width, row.channels > 1 ? absl::StrCat(" in ", row.channels, " channels") : ""));
  }
  if (row.others > 0) {
    inputs.push_back(absl::StrCat(row.others, " numbers"));
  }
  std::vector<std::string> stages;
  if (layers.has_convolution()) {
    stages.push_back("convolutions of " + absl::StrJoin(layers.convolution().channels(), ", ") +
                     " channels");
  }
  if (layers.has_attention()) {
    stages.push_back(
        absl::StrCat(layers.attention().blocks(), " blocks of width ", layers.attention().width(),
                     layers.class_token() ? absl::StrCat(" on patches of ", layers.patch()) : ""));
  }
  if (!layers.dense().hidden().empty()) {
    stages.push_back("dense layers of " + absl::StrJoin(layers.dense().hidden(), ", "));
  }
  (*report.mutable_details())["inputs"] = absl::StrJoin(inputs, ", and ");
  (*report.mutable_details())["layers"] = absl::StrJoin(stages, "; ");
}

Index Backbone::AddConvolutions(autodiff::Parameters& parameters, const state::Backbone& state) {
  const v1::ConvolutionOptions& options = state.convolution();
  pooling_ = options.pooling() == "max"    ? Pooling::kMax
             : options.pooling() == "mean" ? Pooling::kMean
                                           : Pooling::kNone;
  Extent extent = layout_.row.extent;
  Index inputs = layout_.row.channels;
  for (const int32_t channels : options.channels()) {
    Window window = Window::Centred(options.kernel_size(), extent);
    if (options.padding() == "valid" && window.size.height <= extent.height &&
        window.size.width <= extent.width) {
      window.padding = {0, 0};
    }
    if (options.pooling() == "stride") {
      window.stride = autodiff::Halving(extent);
    }
    convolutions_.emplace_back(parameters, window, std::exchange(inputs, channels), channels,
                               autodiff::ActivationNamed(state.dense().activation()));
    extent = window.Places(extent);
    if (pooling_ != Pooling::kNone) {
      extent = autodiff::Pooled(extent, autodiff::Halving(extent));
    }
  }
  return extent.pixels() * inputs;
}

absl::Status Backbone::AddAttention(autodiff::Parameters& parameters,
                                    const state::Backbone& state) {
  const autodiff::TransformerShape shape = ShapeOf(state.attention(), state.dropout());
  attends_ = true;
  class_token_ = state.class_token();
  if (layout_.sequence.present()) {
    encoder_ = {parameters, layout_.sequence, shape};
    return absl::OkStatus();
  }
  const Window window = PatchWindow(std::max(state.patch(), 1), layout_.row.extent);
  patches_ = window.Places(layout_.row.extent);
  if (patches_.pixels() > kMostSteps) {
    return InvalidArgument(
        "the inputs make %d tokens, and the limit is %d; use vit, with a larger patch",
        patches_.pixels(), kMostSteps);
  }
  const double inputs = window.size.pixels() * layout_.row.channels;
  patcher_ = {parameters,           window,
              layout_.row.channels, shape.width,
              Activation::kNone,    std::sqrt((inputs + shape.width) / (4 * inputs))};
  encoder_ = {parameters, {.most_steps = patches_.pixels()}, shape, layout_.row.is_image()};
  return absl::OkStatus();
}

absl::StatusOr<Backbone> Backbone::Of(autodiff::Parameters& parameters, state::Backbone state,
                                      const Layout& layout) {
  const bool has_signal = layout.row.signal() > 0;
  const bool sound = state.dropout() >= 0 && state.dropout() < 1 &&
                     (state.has_attention() ? has_signal || layout.sequence.present()
                                            : !layout.sequence.present()) &&
                     (!state.has_convolution() || (has_signal && !state.has_attention()));
  if (!sound) {
    return absl::DataLossError("its layers do not fit its inputs");
  }
  RETURN_IF_ERROR(ResolveDense(*state.mutable_dense(), {}));
  Backbone backbone;
  backbone.layout_ = layout;
  Index features = layout.row.width();
  if (state.has_convolution()) {
    RETURN_IF_ERROR(ResolveConvolution(*state.mutable_convolution(), layout.row));
    features = backbone.AddConvolutions(parameters, state) + layout.row.others;
  } else if (state.has_attention()) {
    RETURN_IF_ERROR(ResolveAttention(*state.mutable_attention(), 1));
    RETURN_IF_ERROR(backbone.AddAttention(parameters, state));
    features = state.attention().width() +
               (layout.sequence.present() ? layout.row.width() : layout.row.others);
  }
  backbone.dense_ = {parameters, features, WidthsOf(state.dense()),
                     autodiff::ActivationNamed(state.dense().activation()), state.dropout()};
  return backbone;
}

Images Backbone::SignalOf(Tape& tape, const Batch& batch) const {
  const RowLayout& row = layout_.row;
  return {TakeColumns(tape, batch.values, 0, row.signal()).Reshaped(row.channels), row.extent};
}

Tensor Backbone::Convolved(Tape& tape, Images images) const {
  for (autodiff::ConvolutionLayer layer : convolutions_) {
    // The largest value stays the largest through a ReLU, so it can wait until there are fewer.
    const bool waits = pooling_ == Pooling::kMax && layer.filters.activation == Activation::kRelu;
    layer.filters.activation = waits ? Activation::kNone : layer.filters.activation;
    images = layer(tape, images);
    if (pooling_ != Pooling::kNone) {
      const auto pool =
          pooling_ == Pooling::kMax ? autodiff::MaxPool<float> : autodiff::MeanPool<float>;
      images = pool(tape, images, autodiff::Halving(images.extent));
    }
    images.pixels = waits ? Activate(tape, images.pixels, Activation::kRelu) : images.pixels;
  }
  return Dropout(tape, images.Flattened(), dense_.dropout);
}

Tensor Backbone::Attended(Tape& tape, const Batch& batch, std::vector<float>* attention) const {
  const autodiff::TransformerInputs<float> with = {.attention = attention};
  Sequences found =
      layout_.sequence.present()
          ? encoder_(tape, encoder_.Embed(tape, batch.sequences), batch.sequences.runs, with)
          : encoder_(tape, patcher_(tape, SignalOf(tape, batch)).pixels,
                     autodiff::EqualRuns(batch.values.rows, patches_.pixels()), with);
  for (Run& run : found.runs) {
    run.size = class_token_ ? 1 : run.size;
  }
  return MeanOfRuns(tape, found.tokens, std::move(found.runs));
}

Tensor Backbone::operator()(Tape& tape, const Batch& batch, std::vector<float>* attention) const {
  if (!attends_ && convolutions_.empty()) {
    return dense_(tape, batch.values);
  }
  const Tensor found =
      attends_ ? Attended(tape, batch, attention) : Convolved(tape, SignalOf(tape, batch));
  const Index used = layout_.sequence.present() ? 0 : layout_.row.signal();
  const Index others = layout_.row.width() - used;
  return dense_(
      tape, others == 0 ? found
                        : JoinColumns(tape, found, TakeColumns(tape, batch.values, used, others)));
}

}  // namespace leadline::network
