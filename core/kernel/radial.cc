#include "core/kernel/radial.h"

#include <algorithm>

namespace leadline {
namespace {

// Every entry goes through the same vector code, so its result never depends on where it lies.
constexpr Index kLanes = 8;
using Lanes = Eigen::Array<double, kLanes, 1>;

// exp(-100) is nothing beside 1, and stopping there keeps slow subnormal numbers out of products.
constexpr double kLargestExponent = 100;

template <Radial Profile>
void Evaluate(const Lanes& squared_distance, Lanes& value, Lanes& slope) {
  if constexpr (Profile == Radial::kRbf) {
    value = (-0.5 * squared_distance.max(0.0).min(2 * kLargestExponent)).exp();
    slope = -0.5 * value;
  } else {
    constexpr double kTwiceNu = Profile == Radial::kMatern12   ? 1
                                : Profile == Radial::kMatern32 ? 3
                                                               : 5;
    const Lanes r = (kTwiceNu * squared_distance).max(0.0).sqrt().min(kLargestExponent);
    const Lanes decay = (-r).exp();
    if constexpr (Profile == Radial::kMatern12) {
      value = decay;
      // r / r^2 is 1 / r, but 0 at the cusp.
      slope = -0.5 * decay * r / r.square().max(1e-200);
    } else if constexpr (Profile == Radial::kMatern32) {
      value = (1 + r) * decay;
      slope = -1.5 * decay;
    } else {
      value = (1 + r + r.square() * (1.0 / 3)) * decay;
      slope = (-5.0 / 6) * (1 + r) * decay;
    }
  }
}

// `slope` may be null.
template <Radial Profile>
[[gnu::flatten]] void EvaluateRun(const double* input, Index count, double* value, double* slope) {
  Lanes values;
  Lanes slopes;
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    Evaluate<Profile>(Lanes::Map(input + i), values, slopes);
    Lanes::Map(value + i) = values;
    if (slope != nullptr) {
      Lanes::Map(slope + i) = slopes;
    }
  }
  if (i < count) {
    Lanes padded = Lanes::Zero();
    std::copy(input + i, input + count, padded.data());
    Evaluate<Profile>(padded, values, slopes);
    std::copy_n(values.data(), count - i, value + i);
    if (slope != nullptr) {
      std::copy_n(slopes.data(), count - i, slope + i);
    }
  }
}

auto RunFor(Radial profile) {
  switch (profile) {
    case Radial::kRbf:
      return &EvaluateRun<Radial::kRbf>;
    case Radial::kMatern12:
      return &EvaluateRun<Radial::kMatern12>;
    case Radial::kMatern32:
      return &EvaluateRun<Radial::kMatern32>;
    case Radial::kMatern52:
      break;
  }
  return &EvaluateRun<Radial::kMatern52>;
}

void EvaluateAll(Radial profile, const ConstMatrixView& input, MatrixView& value,
                 MatrixView* slope) {
  const auto run = RunFor(profile);
  const Index rows = input.rows();
  if (input.outerStride() == rows && value.outerStride() == rows &&
      (slope == nullptr || slope->outerStride() == rows)) {
    run(input.data(), input.size(), value.data(), slope != nullptr ? slope->data() : nullptr);
    return;
  }
  for (Index j = 0; j < input.cols(); ++j) {
    run(input.col(j).data(), rows, value.col(j).data(),
        slope != nullptr ? slope->col(j).data() : nullptr);
  }
}

}  // namespace

void RadialValue(Radial profile, const ConstMatrixView& squared_distance, MatrixView value) {
  EvaluateAll(profile, squared_distance, value, nullptr);
}

void RadialValueAndSlope(Radial profile, const ConstMatrixView& squared_distance, MatrixView value,
                         MatrixView slope) {
  EvaluateAll(profile, squared_distance, value, &slope);
}

}  // namespace leadline
