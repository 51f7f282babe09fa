#include "core/network/augmentation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace leadline::network {
namespace {

enum class Needs { kAnyRow, kSignal, kImage };

struct Kind {
  const char* name;
  double Augmentation::* strength;
  double usual;
  double most;
  Needs needs;
};

constexpr std::array<Kind, 10> kKinds = {{
    {"shift", &Augmentation::shift, 0.08, 1, Needs::kSignal},
    {"rotate", &Augmentation::rotate, 15, 180, Needs::kImage},
    {"zoom", &Augmentation::zoom, 0.2, 0.9, Needs::kSignal},
    {"flip", &Augmentation::flip, 0.5, 1, Needs::kSignal},
    {"flip_vertical", &Augmentation::flip_vertical, 0.5, 1, Needs::kImage},
    {"contrast", &Augmentation::contrast, 0.3, 1, Needs::kSignal},
    {"cutout", &Augmentation::cutout, 0.3, 1, Needs::kSignal},
    {"noise", &Augmentation::noise, 0.1, 100, Needs::kAnyRow},
    {"mask", &Augmentation::mask, 0.2, 1, Needs::kAnyRow},
    {"swap", &Augmentation::swap, 0.2, 1, Needs::kAnyRow},
}};

absl::Status Read(const std::string& text, const RowLayout& layout, Augmentation& augmentation) {
  const std::vector<std::string> sides =
      absl::StrSplit(text, absl::ByAnyChar("= "), absl::SkipEmpty());
  const std::string name = sides.empty() ? "" : sides[0];
  std::vector<std::string> names(kKinds.size());
  std::ranges::transform(kKinds, names.begin(), &Kind::name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    return InvalidArgument("%s is not known%s", Quoted(name), DidYouMean(name, names));
  }
  const Kind& kind = kKinds[found - names.begin()];
  double strength = kind.usual;
  const bool read =
      sides.size() == 1 || (sides.size() == 2 && absl::SimpleAtod(sides[1], &strength));
  if (!read || std::isnan(strength) || strength < 0 || strength > kind.most) {
    return InvalidArgument("%s is not allowed; write %s=%g, with a strength from 0 to %g",
                           Quoted(text), name, kind.usual, kind.most);
  }
  if ((kind.needs == Needs::kSignal && layout.signal() == 0) ||
      (kind.needs == Needs::kImage && !layout.is_image())) {
    return InvalidArgument("%s needs %s; set shape, or choose noise, mask or swap", name,
                           kind.needs == Needs::kImage ? "images" : "images or spectra");
  }
  augmentation.*kind.strength = strength;
  return absl::OkStatus();
}

// Resamples the signal through a random affine map, between its nearest four pixels. Beyond the
// edge the edge goes on, which suits any background.
void Warp(const Augmentation& by, const RowLayout& layout, Random& random, const float* from,
          float* to) {
  const auto either_way = [&](double most) { return most == 0 ? 0 : random.Uniform(-most, most); };
  const auto sign = [&](double chance) { return random.Uniform() < chance ? -1 : 1; };
  const auto [height, width] = layout.extent;
  const double angle = either_way(by.rotate) * std::numbers::pi / 180;
  const double size = 1 + either_way(by.zoom);
  Eigen::Matrix2d turn;
  turn << std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle);
  turn.col(0) *= sign(by.flip_vertical) / size;
  turn.col(1) *= sign(by.flip) / size;
  const Eigen::Vector2d last(height - 1, width - 1);
  Eigen::Vector2d origin = last / 2 - turn * last / 2;
  // By whole pixels, so that a shift alone does not blur.
  origin[0] += std::round(either_way(by.shift * height));
  origin[1] += std::round(either_way(by.shift * width));
  const Index channels = layout.channels;
  for (Index down = 0; down < height; ++down) {
    for (Index across = 0; across < width; ++across) {
      const Eigen::Vector2d at =
          (origin + turn * Eigen::Vector2d(down, across)).cwiseMax(0).cwiseMin(last);
      const auto top = static_cast<Index>(at[0]);
      const auto left = static_cast<Index>(at[1]);
      const Index below = top + 1 < height ? width * channels : 0;
      const Index beside = left + 1 < width ? channels : 0;
      const auto lower = static_cast<float>(at[0] - top);
      const auto further = static_cast<float>(at[1] - left);
      const float* corner = from + (top * width + left) * channels;
      for (Index channel = 0; channel < channels; ++channel, ++corner) {
        const float upper_row = corner[0] + further * (corner[beside] - corner[0]);
        const float lower_row = corner[below] + further * (corner[below + beside] - corner[below]);
        *to++ = upper_row + lower * (lower_row - upper_row);
      }
    }
  }
}

void CutOut(double share, const RowLayout& layout, Random& random, float* signal) {
  const auto [height, width] = layout.extent;
  const Index tall = layout.is_image() ? std::lround(share * height) : 1;
  const Index wide = std::lround(share * width);
  const Index top = random.Below(height - tall + 1);
  const Index left = random.Below(width - wide + 1);
  autodiff::RowMatrix<float>::Map(signal, height, width * layout.channels)
      .block(top, left * layout.channels, tall, wide * layout.channels)
      .setZero();
}

}  // namespace

absl::StatusOr<Augmentation> Augmentation::Of(
    const google::protobuf::RepeatedPtrField<std::string>& given, const RowLayout& layout) {
  Augmentation augmentation;
  for (const std::string& list : given) {
    for (const auto text : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
      if (text != "none") {
        RETURN_IF_ERROR(Within("option augment", Read(std::string(text), layout, augmentation)));
      }
    }
  }
  return augmentation;
}

void Augmentation::Apply(const Tensor& values, const Examples& examples, Random& random) const {
  const RowLayout& layout = examples.layout.row;
  std::vector<float> original;
  for (Index row = 0; row < values.rows; ++row) {
    float* own = values.row(row);
    if (shift + rotate + zoom + flip + flip_vertical > 0) {
      original.assign(own, own + layout.signal());
      Warp(*this, layout, random, original.data(), own);
    }
    if (contrast > 0) {
      Eigen::ArrayXf::Map(own, layout.signal()) *= 1 + random.Uniform(-contrast, contrast);
    }
    if (cutout > 0) {
      CutOut(cutout, layout, random, own);
    }
    for (Index i = 0; i < values.columns && mask + swap > 0; ++i) {
      if (const double draw = random.Uniform(); draw < mask) {
        own[i] = 0;
      } else if (draw < mask + swap) {
        own[i] = examples.values[random.Below(examples.count) * values.columns + i];
      }
    }
    for (Index i = 0; i < values.columns && noise > 0; ++i) {
      own[i] += static_cast<float>(noise * random.Normal());
    }
  }
}

}  // namespace leadline::network
