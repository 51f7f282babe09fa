#include "core/gp/partition.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace leadline {
namespace {

// The input along which the rows are most spread. Its middle half is measured, so that neither a
// few far rows nor a rare category can claim a cut that would not divide the rest.
Index WidestInput(const Matrix& x, const Vector& relevance, std::span<const Index> rows) {
  constexpr size_t kSample = 256;
  const size_t stride = 1 + rows.size() / kSample;
  Vector spreads(x.cols());
  std::vector<double> values(rows.size() / stride);
  for (Index k = 0; k < x.cols(); ++k) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = x(rows[i * stride], k);
    }
    std::ranges::sort(values);
    const double middle = values[values.size() * 3 / 4] - values[values.size() / 4];
    spreads[k] = relevance[k] * (middle + 1e-3 * (values.back() - values.front()));
  }
  Index widest = 0;
  spreads.maxCoeff(&widest);
  return widest;
}

// Returns the rows' place in the tree, as a split refers to it.
int Divide(const Matrix& x, const Vector& relevance, std::span<Index> rows, int& blocks,
           state::GpPartition& partition) {
  if (rows.size() <= kMostBlockRows) {
    for (const Index row : rows) {
      partition.set_blocks(row, blocks);
    }
    ++blocks;
    return -blocks;
  }
  const Index input = WidestInput(x, relevance, rows);
  const auto value = [&](Index row) { return x(row, input); };
  std::ranges::stable_sort(rows, {}, value);
  // Equal values stay together, unless that leaves one side nearly empty.
  const Index half = std::ssize(rows) / 2;
  const auto equal = std::ranges::equal_range(rows, value(rows[half]), {}, value);
  const Index before = equal.begin() - rows.begin();
  const Index after = equal.end() - rows.begin();
  Index cut = half - before <= after - half ? before : after;
  cut = std::min(cut, std::ssize(rows) - cut) < half / 4 ? half : cut;

  const int place = partition.splits_size();
  state::GpPartition::Split& split = *partition.add_splits();
  split.set_input(input);
  split.set_threshold(std::midpoint(value(rows[cut]), value(rows[cut - 1])));
  split.set_below(Divide(x, relevance, rows.first(cut), blocks, partition));
  split.set_above(Divide(x, relevance, rows.subspan(cut), blocks, partition));
  return place;
}

}  // namespace

Vector Relevance(const Kernel& kernel, const Vector& values, Index inputs) {
  Vector relevance = Vector::Zero(inputs);
  for (Index i = 0; i < kernel.parameters().size(); ++i) {
    if (const Hyperparameter& parameter = kernel.parameters()[i];
        parameter.role == Hyperparameter::Role::kLengthscale) {
      relevance[parameter.input] = std::max(relevance[parameter.input], 1 / values[i]);
    }
  }
  return relevance.maxCoeff() > 0 ? relevance : Vector::Ones(inputs);
}

state::GpPartition PartitionRows(const Matrix& x, const Vector& relevance) {
  std::vector<Index> rows(x.rows());
  std::iota(rows.begin(), rows.end(), 0);
  state::GpPartition partition;
  partition.mutable_blocks()->Resize(x.rows(), 0);
  int blocks = 0;
  Divide(x, relevance, rows, blocks, partition);
  return partition;
}

std::vector<std::vector<Index>> BlocksOf(const state::GpPartition& partition, const Matrix& x) {
  const int splits = partition.splits_size();
  for (int i = 0; i < splits; ++i) {
    const state::GpPartition::Split& split = partition.splits(i);
    const auto leads_on = [&](int next) {
      return next < 0 ? next >= -1 - splits : next > i && next < splits;
    };
    if (split.input() < 0 || split.input() >= x.cols() || !leads_on(split.below()) ||
        !leads_on(split.above())) {
      return {};
    }
  }
  if (partition.blocks_size() != x.rows() || splits >= x.rows()) {
    return {};
  }
  std::vector<std::vector<Index>> blocks(splits + 1);
  for (Index row = 0; row < x.rows(); ++row) {
    const int block = partition.blocks(row);
    if (block < 0 || block > splits || blocks[block].size() == kMostBlockRows) {
      return {};
    }
    blocks[block].push_back(row);
  }
  if (std::ranges::any_of(blocks, [](const auto& rows) { return rows.empty(); })) {
    return {};
  }
  return blocks;
}

int BlockAt(const state::GpPartition& partition, const Matrix& points, Index row) {
  int place = partition.splits().empty() ? -1 : 0;
  while (place >= 0) {
    const state::GpPartition::Split& split = partition.splits(place);
    place = points(row, split.input()) < split.threshold() ? split.below() : split.above();
  }
  return -1 - place;
}

}  // namespace leadline
