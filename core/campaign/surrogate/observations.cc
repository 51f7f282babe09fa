#include "core/campaign/surrogate/observations.h"

#include <algorithm>
#include <numeric>

namespace leadline::campaign {
namespace {

uint64_t ArbitraryRank(Index row) {
  // Multiples of the golden ratio, which spread evenly.
  return static_cast<uint64_t>(row + 1) * 0x9E3779B97F4A7C15U;
}

}  // namespace

Observations Observations::Rows(const std::vector<Index>& rows) const {
  Observations subset{points(rows, Eigen::all), values(rows), errors(rows), {}};
  for (const Index row : rows) {
    subset.trial_ids.push_back(trial_ids[row]);
  }
  return subset;
}

Observations Observations::Subset(Index count) const {
  if (size() <= count) {
    return *this;
  }
  std::vector<Index> rows(size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto sampled = rows.begin() + count / 4;
  std::nth_element(rows.begin(), sampled, rows.end(), [&](Index a, Index b) {
    return std::pair(values[a], a) < std::pair(values[b], b);
  });
  std::nth_element(sampled, rows.begin() + count, rows.end(), [&](Index a, Index b) {
    return std::pair(trial_ids[a] == 0, ArbitraryRank(a)) <
           std::pair(trial_ids[b] == 0, ArbitraryRank(b));
  });
  rows.resize(count);
  std::sort(rows.begin(), rows.end());
  return Rows(rows);
}

}  // namespace leadline::campaign
