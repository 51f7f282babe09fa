#include "core/tree/bins.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/tree/key_sort.h"
#include "core/tree/node.h"

namespace leadline::tree {
namespace {

// The rows that place the thresholds: some 250 for each.
constexpr int64_t kSampleRows = 1 << 16;
constexpr Index kRowsPerTask = 4096;

// One row at random from each of equally long runs.
std::vector<int32_t> SampleOfRows(int64_t rows, const Context& context) {
  Random random = context.Stream("bins");
  const int64_t size = std::min(rows, kSampleRows);
  std::vector<int32_t> sample(size);
  for (int64_t i = 0; i < size; ++i) {
    const int64_t begin = i * rows / size;
    sample[i] = begin + random.Below((i + 1) * rows / size - begin);
  }
  return sample;
}

std::vector<double> Thresholds(const std::vector<double>& numbers, int most) {
  std::vector<double> distinct;
  std::vector<double> counts;
  for (const Keyed keyed : Ranked(numbers)) {
    if (KeyOf(keyed) == distinct.size()) {
      distinct.push_back(numbers[PositionOf(keyed)]);
      counts.push_back(0);
    }
    ++counts.back();
  }
  // A number that fills several bins' worth still takes only one, which leaves more for the rest.
  constexpr int kCappings = 4;
  auto capped = Eigen::ArrayXd::Map(counts.data(), counts.size());
  for (int pass = 0; pass < kCappings; ++pass) {
    capped = capped.min(std::max(std::floor(capped.sum() / most), 1.0));
  }
  std::vector<double> thresholds;
  double rest = capped.sum();
  double held = 0;
  for (size_t next = 1; next < distinct.size() && most > 1; ++next) {
    held += counts[next - 1];
    if (distinct.size() - next < most || held + counts[next] / 2 >= rest / most) {
      thresholds.push_back(Between(distinct[next - 1], distinct[next]));
      rest -= std::exchange(held, 0);
      --most;
    }
  }
  return thresholds;
}

// Binary searches, several at once and without branches.
void CodeNumbers(const InputValues& values, const std::vector<double>& thresholds, Index first,
                 std::span<Bins::Codes> rows, int lane) {
  constexpr size_t kAtOnce = 8;
  std::array<double, kMostGroups> padded;
  std::fill(std::ranges::copy(thresholds, padded.begin()).out, padded.end(), INFINITY);
  const size_t widest = std::bit_floor(thresholds.size());
  for (size_t begin = 0; begin < rows.size(); begin += kAtOnce) {
    std::array<double, kAtOnce> numbers;
    std::array<size_t, kAtOnce> below = {};
    for (size_t i = 0; i < kAtOnce; ++i) {
      numbers[i] = values.number(first + std::min(begin + i, rows.size() - 1));
    }
    for (size_t step = widest; step > 0; step /= 2) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kAtOnce; ++i) {
        below[i] += step & -static_cast<size_t>(numbers[i] > padded[below[i] + step - 1]);
      }
    }
    for (size_t i = 0; i < std::min(kAtOnce, rows.size() - begin); ++i) {
      rows[begin + i][lane] = below[i] + (std::isnan(numbers[i]) ? 0 : 1);
    }
  }
}

void Code(const Bins& bins, Index first, Index count, Bins::Block& block) {
  for (int lane = 0; lane < block.inputs; ++lane) {
    const int input = block.first + lane;
    const InputValues& values = bins.set->input(input);
    if (!values.categorical()) {
      CodeNumbers(values, bins.thresholds[input], first,
                  std::span(block.rows).subspan(first, count), lane);
      continue;
    }
    for (Index row = first; row < first + count; ++row) {
      block.rows[row][lane] = bins.set->groups[input].of_category[values.categories[row]];
    }
  }
}

}  // namespace

int64_t Bins::Blocks(int64_t inputs) {
  // An even number shares out better among threads.
  return inputs <= kMostInBlock ? 1 : 2 * ((inputs - 1) / (2 * kMostInBlock) + 1);
}

absl::StatusOr<Bins> Bins::Of(const TrainingSet& set, int most, const Context& context) {
  Bins bins{.set = &set};
  bins.sizes.resize(set.inputs());
  bins.thresholds.resize(set.inputs());
  const std::vector<int32_t> sample = SampleOfRows(set.rows(), context);
  ParallelBlocks(set.inputs(), ColumnsPerTask(sample.size()), [&](Index first, Index count) {
    std::vector<double> numbers(sample.size());
    for (Index input = first; input < first + count && context.Check().ok(); ++input) {
      const InputValues& values = set.input(input);
      if (values.categorical()) {
        bins.sizes[input] = set.groups[input].category.size();
        continue;
      }
      std::ranges::transform(sample, numbers.begin(), [&](int row) { return values.number(row); });
      bins.thresholds[input] = Thresholds(numbers, most);
      bins.sizes[input] = bins.thresholds[input].size() + 2;
    }
  });
  const int64_t blocks = Blocks(set.inputs());
  for (int64_t index = 0; index < blocks; ++index) {
    const int first = index * set.inputs() / blocks;
    const int end = (index + 1) * set.inputs() / blocks;
    bins.blocks.push_back({.first = first, .inputs = end - first});
    bins.block_of.resize(end, index);
  }
  ParallelFor(blocks, [&](Index index) {
    Block& block = bins.blocks[index];
    ReserveHugePages(block.rows, set.rows());
    block.rows.resize(set.rows());
    ParallelBlocks(set.rows(), kRowsPerTask, [&](Index first, Index count) {
      if (context.Check().ok()) {
        Code(bins, first, count, block);
      }
    });
  });
  RETURN_IF_ERROR(context.Check());
  return bins;
}

}  // namespace leadline::tree
