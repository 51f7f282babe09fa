#include "core/kernel_machine/shared_scales.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::kernel_machine {
namespace {

// So many measurements do not share their least and greatest values by chance.
constexpr int kFewestPixels = 16;
// A column that spans this much of their range loses little by sharing their scale.
constexpr double kWideShare = 0.25;

using Range = std::pair<double, double>;

// Empty, with its first above its second, for categories or only gaps.
Range RangeOf(const InputValues& values, Index rows) {
  Range range = {INFINITY, -INFINITY};
  for (Index row = 0; row < rows && !values.categorical(); ++row) {
    range = {std::min(range.first, values.number(row)), std::max(range.second, values.number(row))};
  }
  return range;
}

// Whether each of an input's numbers is a whole number.
bool IsWhole(const InputValues& values, Index rows) {
  for (Index row = 0; row < rows; ++row) {
    if (const double number = values.number(row); std::floor(number) < number) {
      return false;
    }
  }
  return true;
}

// A column that spans little of the common range may be a rarely inked pixel, or a concentration or
// a flag beside a fingerprint's bits or some percentages. The pixel is mostly blank, and is whole
// if the others are.
bool IsFaintPixel(const InputValues& values, Index rows, double blank, bool whole) {
  constexpr double kMostInked = 0.1;
  Index inked = 0;
  for (Index row = 0; row < rows; ++row) {
    inked += std::abs(values.number(row) - blank) > 0 ? 1 : 0;
  }
  return inked <= kMostInked * rows && (!whole || IsWhole(values, rows));
}

std::vector<Index> Pixels(const MatchedInputs& matched, const std::vector<Range>& ranges,
                          Index rows) {
  std::map<Range, int> counts;
  Range common;
  int most = 0;
  for (Index i = 0; i < ranges.size(); ++i) {
    if (matched.inputs()[i].stride == 1 && ranges[i].first < ranges[i].second) {
      const int count = ++counts[ranges[i]];
      common = count > most ? ranges[i] : common;
      most = std::max(most, count);
    }
  }
  if (most < kFewestPixels) {
    return {};
  }
  bool whole = true;
  for (Index i = 0, seen = 0; seen < kFewestPixels; ++i) {
    if (ranges[i] == common) {
      whole = whole && IsWhole(matched.inputs()[i], rows);
      ++seen;
    }
  }
  std::vector<Index> pixels;
  for (Index i = 0; i < ranges.size(); ++i) {
    const auto [low, high] = ranges[i];
    const InputValues& values = matched.inputs()[i];
    const bool inside = values.stride == 1 && low >= common.first && high <= common.second &&
                        (low == common.first || high == common.second);
    const bool wide = high - low >= kWideShare * (common.second - common.first);
    if (inside && (wide || IsFaintPixel(values, rows, low == common.first ? low : high, whole))) {
      pixels.push_back(i);
    }
  }
  return pixels;
}

void Share(const std::vector<Index>& group, const std::vector<Range>& ranges,
           state::Encoder& state) {
  double squares = 0;
  for (const Index i : group) {
    squares += ranges[i].first < ranges[i].second ? state.scales(i) * state.scales(i) : 0;
  }
  for (const Index i : group) {
    state.set_scales(i, squares > 0 ? std::sqrt(squares / group.size()) : state.scales(i));
  }
}

}  // namespace

absl::StatusOr<Encoder> WithSharedScales(const Encoder& encoder, const Table& table) {
  std::vector<std::string> unused;
  ASSIGN_OR_RETURN(const MatchedInputs matched, encoder.Match(table, unused));
  std::vector<Range> ranges(matched.inputs().size());
  ParallelBlocks(ranges.size(), ColumnsPerTask(table.rows()), [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      ranges[i] = RangeOf(matched.inputs()[i], table.rows());
    }
  });
  state::Encoder state = encoder.state();
  for (Index i = 0; i < ranges.size(); i += matched.inputs()[i].stride) {
    std::vector<Index> tensor(matched.inputs()[i].stride);
    std::iota(tensor.begin(), tensor.end(), i);
    Share(tensor, ranges, state);
  }
  Share(Pixels(matched, ranges, table.rows()), ranges, state);
  return Encoder::Load(std::move(state));
}

}  // namespace leadline::kernel_machine
