#pragma once

#include <vector>

#include "core/numeric/matrix.h"

namespace leadline::campaign {

// One output's readings, a row for each trial. Less is better.
struct Observations {
  [[nodiscard]] Index size() const { return values.size(); }

  [[nodiscard]] Observations Rows(const std::vector<Index>& rows) const;
  // At most `count` rows: a quarter of them the best, and the others a sample of the rest that
  // changes little as rows are added. This campaign's own rows go before a related one's.
  [[nodiscard]] Observations Subset(Index count) const;

  // On the unit scale.
  Matrix points;
  Vector values;
  // Standard errors, or 0 where they are not known.
  Vector errors;
  // 0 for a related campaign's.
  std::vector<int> trial_ids;
};

}  // namespace leadline::campaign
