#include "core/generative/denoiser.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "core/autodiff/pooling.h"
#include "core/base/status.h"
#include "core/model/options.h"

namespace leadline::generative {
namespace {

using autodiff::Activation;
using autodiff::Window;
using network::Extent;

constexpr Index kHarmonics = 8;
constexpr Index kConditionWidth = 32;
constexpr int kMostStoreys = 16;

// The pixels that become one at the next resolution.
Extent Coarsening(Extent extent) {
  constexpr Index kAlongASpectrum = 4;
  return extent.height > 1 ? autodiff::Halving(extent)
                           : Extent{1, std::min(kAlongASpectrum, extent.width)};
}

// Patches that cover the signal, each seen with a little of the one before.
Window Patching(Extent extent) {
  const Extent patch = Coarsening(extent);
  return {{2 * patch.height - 1, 2 * patch.width - 1}, patch, {patch.height - 1, patch.width - 1}};
}

// Neighbouring pixels are alike, so it takes more noise to hide a large image's shape. A table may
// have clusters that only a little noise hides.
double UsualNoiseScale(const network::RowLayout& layout) {
  constexpr double kPixelsAtOne = 128;
  return std::clamp(std::sqrt(layout.extent.pixels() / kPixelsAtOne), 0.5, 8.0);
}

}  // namespace

absl::Status ResolveDenoising(v1::DenoisingOptions& options, const network::RowLayout& layout) {
  constexpr Index kFewPixels = 16;
  RETURN_IF_ERROR(ResolveOptions(options));
  if (!options.has_denoiser()) {
    options.set_denoiser(layout.signal() > 0 ? "unet" : "mlp");
  }
  const bool convolves = options.denoiser() == "unet";
  if (convolves && layout.signal() == 0) {
    return InvalidArgument(
        "option denoiser: unet needs an image or a spectrum; give a tensor, or set shape");
  }
  if (!convolves && !options.channels().empty()) {
    return InvalidArgument("option channels: the denoiser is an mlp, which has none; set width");
  }
  if (options.channels_size() > kMostStoreys) {
    return InvalidArgument("option channels: %d levels are too many; give up to %d",
                           options.channels_size(), kMostStoreys);
  }
  if (convolves && options.channels().empty()) {
    options.add_channels(32);
    for (Extent left = Patching(layout.extent).Places(layout.extent); left.pixels() > kFewPixels;
         left = autodiff::Pooled(left, Coarsening(left))) {
      options.add_channels(64);
    }
  }
  if (!options.has_blocks()) {
    options.set_blocks(convolves ? 1 : 3);
  }
  if (!options.has_noise_scale()) {
    options.set_noise_scale(UsualNoiseScale(layout));
  }
  return absl::OkStatus();
}

Denoiser::Block::Block(autodiff::Parameters& parameters, const Window& window, Index channels)
    : norm(parameters, channels),
      shift(parameters, kConditionWidth, channels),
      filter(parameters, window, channels, channels, Activation::kSilu),
      mixer(parameters, channels, channels, Activation::kNone, 0.5) {}

network::Images Denoiser::Block::operator()(Tape& tape, const Images& x,
                                            const Tensor& condition) const {
  const Tensor normal = norm(tape, x.pixels);
  const Tensor told = AddToGroups(tape, normal, shift(tape, condition));
  const Tensor found = filter.window.size.pixels() == 1 ? filter.filters(tape, told)
                                                        : filter(tape, {told, x.extent}).pixels;
  return {Add(tape, x.pixels, mixer(tape, found)), x.extent};
}

Denoiser::Denoiser(autodiff::Parameters& parameters, const v1::DenoisingOptions& options,
                   const network::RowLayout& layout, int32_t classes)
    : layout_(layout),
      of_level_(parameters, 2 * kHarmonics, kConditionWidth, Activation::kSilu),
      of_class_(parameters.Add(classes + 1, kConditionWidth, 0, classes > 0 ? 0.5 : 0)),
      of_both_(parameters, kConditionWidth, kConditionWidth, Activation::kSilu) {
  const bool convolves = !options.channels().empty();
  const Index features =
      convolves ? AddStoreys(parameters, options) + layout.others : layout.width();
  entry_ = {parameters, features, options.width()};
  blocks_.reserve(options.blocks());
  for (int i = 0; i < options.blocks(); ++i) {
    blocks_.emplace_back(parameters, Window{{1, 1}}, options.width());
  }
  // It starts by giving 0, which for a velocity is right if the values are independent normals.
  exit_ = {parameters, options.width(), features, Activation::kNone, 0};
  gain_ = {parameters, kConditionWidth, layout.width(), Activation::kExp, 0};
  gate_ = {parameters, kConditionWidth, layout.width(), Activation::kNone, 0};
}

Index Denoiser::AddStoreys(autodiff::Parameters& parameters, const v1::DenoisingOptions& options) {
  const Window patching = Patching(layout_.extent);
  Extent extent = patching.Places(layout_.extent);
  Index above = options.channels(0);
  patcher_ = {parameters, patching, layout_.channels, above};
  unpatcher_ = {parameters, above, patching.stride.pixels() * layout_.channels, Activation::kNone,
                0};
  storeys_.reserve(options.channels_size());
  for (const int32_t channels : options.channels()) {
    const bool top = storeys_.empty();
    extent = top ? extent : autodiff::Pooled(extent, Coarsening(extent));
    const Window window = Window::Centred(layout_.is_image() ? 3 : 5, extent);
    storeys_.push_back({{parameters, window, channels}, {parameters, window, channels}});
    if (!top) {
      storeys_.back().enter = {parameters, above, channels};
      storeys_.back().leave = {parameters, channels, above};
    }
    above = channels;
  }
  return extent.pixels() * above;
}

network::Tensor Denoiser::Condition(Tape& tape, std::span<const Level> levels,
                                    std::span<const int32_t> classes) const {
  // One turn of the first harmonic covers every log ratio of noise to signal that matters.
  constexpr float kRadiansPerLog = 0.25;
  const Tensor waves = tape.Constant(levels.size(), 2 * kHarmonics);
  for (Index row = 0; row < waves.rows; ++row) {
    const auto first =
        std::polar(1.0F, kRadiansPerLog * std::log(levels[row].noise / levels[row].signal));
    std::complex<float> wave = first;
    for (Index k = 0; k < kHarmonics; ++k, wave *= first) {
      waves.row(row)[2 * k] = wave.real();
      waves.row(row)[2 * k + 1] = wave.imag();
    }
  }
  const Tensor level = of_level_(tape, waves);
  const Tensor label = TakeRows(tape, tape.Use(of_class_), {classes.begin(), classes.end()});
  return of_both_(tape, Add(tape, level, label));
}

network::Tensor Denoiser::Perceived(Tape& tape, const Tensor& features,
                                    const Tensor& condition) const {
  Images x = {entry_(tape, features), {1, 1}};
  for (const Block& block : blocks_) {
    x = block(tape, x, condition);
  }
  return exit_(tape, x.pixels);
}

// Each patch's channels become its pixels. Those beyond the signal's edge are dropped.
network::Tensor Denoiser::Unpatched(Tape& tape, const Images& patches) const {
  const Extent patch = patcher_.window.stride;
  std::vector<int32_t> places;
  places.reserve(patches.count() * layout_.extent.pixels());
  for (Index i = 0; i < patches.count(); ++i) {
    for (Index down = 0; down < layout_.extent.height; ++down) {
      const Index first = (i * patches.extent.height + down / patch.height) * patches.extent.width;
      Index place = first * patch.pixels() + down % patch.height * patch.width;
      for (Index across = 0; across < layout_.extent.width; place += patch.pixels()) {
        for (Index k = 0; k < patch.width && across < layout_.extent.width; ++k, ++across) {
          places.push_back(place + k);
        }
      }
    }
  }
  const Tensor pixels = unpatcher_(tape, patches.pixels).Reshaped(layout_.channels);
  return TakeRows(tape, pixels, std::move(places)).Reshaped(layout_.signal());
}

network::Tensor Denoiser::Convolved(Tape& tape, const Tensor& noisy,
                                    const Tensor& condition) const {
  const Tensor signal = TakeColumns(tape, noisy, 0, layout_.signal());
  Images x = patcher_(tape, Images{signal.Reshaped(layout_.channels), layout_.extent});
  std::vector<Images> skips;
  skips.reserve(storeys_.size());
  for (const Storey& storey : storeys_) {
    if (!skips.empty()) {
      x = MeanPool(tape, x, Coarsening(x.extent));
      x.pixels = storey.enter(tape, x.pixels);
    }
    x = skips.emplace_back(storey.down(tape, x, condition));
  }

  const Index others = layout_.others;
  const Tensor bottom = x.Flattened();
  const Tensor whole = Perceived(
      tape,
      others == 0 ? bottom
                  : JoinColumns(tape, bottom, TakeColumns(tape, noisy, layout_.signal(), others)),
      condition);
  x.pixels = TakeColumns(tape, whole, 0, bottom.columns).Reshaped(x.channels());

  for (Index i = std::ssize(storeys_) - 1; i >= 0; --i) {
    x = storeys_[i].up(tape, {Add(tape, skips[i].pixels, x.pixels), x.extent}, condition);
    if (i > 0) {
      x = Upsample(tape, Images{storeys_[i].leave(tape, x.pixels), x.extent}, skips[i - 1].extent);
    }
  }
  const Tensor made = Unpatched(tape, x);
  return others == 0 ? made
                     : JoinColumns(tape, made, TakeColumns(tape, whole, bottom.columns, others));
}

network::Tensor Denoiser::operator()(Tape& tape, const Tensor& noisy, std::span<const Level> levels,
                                     std::span<const int32_t> classes) const {
  const Tensor condition = Condition(tape, levels, classes);
  const Tensor made =
      storeys_.empty() ? Perceived(tape, noisy, condition) : Convolved(tape, noisy, condition);
  const auto times = [&](const autodiff::DenseLayer& layer, const Tensor& values) {
    const Tensor factors = layer(tape, condition);
    return Multiply(tape, values,
                    factors.rows == values.rows
                        ? factors
                        : TakeRows(tape, factors, std::vector<int32_t>(values.rows)));
  };
  const Tensor scaled = times(gain_, made);
  return Add(tape, scaled, times(gate_, noisy));
}

}  // namespace leadline::generative
