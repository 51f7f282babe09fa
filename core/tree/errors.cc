#include "core/tree/errors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace leadline::tree {
namespace {

// Between the quantiles that are kept. 2.5% is a whole number of them.
constexpr int kIntervals = 200;

double WeightOf(std::span<const Weighted> values) {
  double total = 0;
  for (const Weighted& one : values) {
    total += one.weight;
  }
  return total;
}

double ScaledMeanSquare(const std::vector<Miss>& misses, double floor) {
  double squares = 0;
  double weight = 0;
  for (const Miss& miss : misses) {
    squares += miss.weight * miss.error * miss.error / (floor + miss.variance);
    weight += miss.weight;
  }
  return squares / weight;
}

// How far the trees' disagreement foretells an error varies with the data. This is the floor under
// which normal errors of variance proportional to floor + that among the trees are likeliest.
double LikeliestFloor(const std::vector<Miss>& misses) {
  constexpr int kWidestOctave = 4;
  double weight = 0;
  double typical = 0;
  for (const Miss& miss : misses) {
    weight += miss.weight;
    typical += miss.weight * miss.variance;
  }
  typical /= weight;
  double best = 1;
  double least = INFINITY;
  for (int octave = -kWidestOctave; octave <= kWidestOctave && std::isnormal(typical); ++octave) {
    const double floor = std::ldexp(typical, octave);
    double deviance = weight * std::log(ScaledMeanSquare(misses, floor));
    for (const Miss& miss : misses) {
      deviance += miss.weight * std::log(floor + miss.variance);
    }
    if (deviance < least) {
      least = deviance;
      best = floor;
    }
  }
  return best;
}

}  // namespace

double QuantileOf(std::span<Weighted> values, double share) {
  double wanted = share * WeightOf(values);
  const double rounding = 1e-12 * wanted;
  // The least of the values that have been set aside as too high.
  double next = NAN;
  while (values.size() > 1) {
    const size_t half = values.size() / 2;
    std::ranges::nth_element(values, values.begin() + half, {}, &Weighted::value);
    if (const double below = WeightOf(values.first(half)); below >= wanted - rounding) {
      next = values[half].value;
      values = values.first(half);
    } else {
      wanted -= below;
      values = values.subspan(half);
    }
  }
  const bool between = values[0].weight <= wanted + rounding && !std::isnan(next);
  return between ? std::midpoint(values[0].value, next) : values[0].value;
}

state::TreeErrors SummariseErrors(const std::vector<Miss>& misses, bool held_out) {
  state::TreeErrors errors;
  errors.set_held_out(held_out);
  errors.set_floor(LikeliestFloor(misses));
  errors.set_root_mean_square(std::sqrt(ScaledMeanSquare(misses, errors.floor())));
  std::vector<Weighted> scaled;
  scaled.reserve(misses.size());
  for (const Miss& miss : misses) {
    scaled.push_back({miss.error / std::sqrt(errors.floor() + miss.variance), miss.weight});
  }
  std::ranges::sort(scaled, {}, &Weighted::value);
  // A new error is as likely to fall in any of the n + 1 gaps that n of them leave, so each
  // quantile lies a little further out than the sample's own.
  const double total = WeightOf(scaled);
  const double row = total / scaled.size();
  size_t at = 0;
  double passed = scaled[0].weight;
  for (int step = 0; step <= kIntervals; ++step) {
    const double wanted = (total + row) * step / kIntervals - row / 2;
    while (passed < wanted && at + 1 < scaled.size()) {
      passed += scaled[++at].weight;
    }
    errors.add_quantiles(scaled[at].value);
  }
  return errors;
}

double LikeliestDoubt(std::span<const Weighted> chances, int classes) {
  constexpr int kHalvings = 30;
  const double even = 1.0 / classes;
  // The log-likelihood is concave, so its slope is bisected.
  double low = 0;
  double high = 1;
  for (int step = 0; step < kHalvings; ++step) {
    const double doubt = std::midpoint(low, high);
    // An imagined row of each kind keeps the peak off the ends.
    double slope = 1 / doubt - 1 / (1 - doubt);
    for (const auto& [chance, weight] : chances) {
      slope += weight * (even - chance) / (chance + doubt * (even - chance));
    }
    (slope > 0 ? low : high) = doubt;
  }
  return std::midpoint(low, high);
}

bool AreValid(const state::TreeErrors& errors) {
  const auto finite = [](double number) { return std::isfinite(number); };
  return errors.floor() > 0 && finite(errors.floor()) && errors.root_mean_square() >= 0 &&
         finite(errors.root_mean_square()) && errors.quantiles_size() >= 2 &&
         std::ranges::all_of(errors.quantiles(), finite);
}

double ErrorAt(const state::TreeErrors& errors, double share) {
  const double place = share * (errors.quantiles_size() - 1);
  const int below = std::min<int>(place, errors.quantiles_size() - 2);
  return std::lerp(errors.quantiles(below), errors.quantiles(below + 1), place - below);
}

}  // namespace leadline::tree
