#pragma once

#include <optional>
#include <vector>

#include "server/campaigns/add.h"

namespace leadline::server {

// For each row without a trial id, the trial that it already is, or else 0. No trial is given to
// two rows, nor to a row when another names it by id. Rows must be cleaned, and have a result.
// O((rows + trials) log trials).
//
// Rows that are exactly what a trial was when it first had a result are paired first. The rest may
// pair with a trial at the same settings whose result, now or earlier, agrees in every output and
// identifier that both have. A pending trial is never paired: its instrument has yet to tell.
std::vector<int> FindKnownRows(const Draft& draft, const std::vector<IncomingRow>& rows);

struct Correction {
  size_t row;
  int trial_id;
};

// The first new row with the settings of an added trial that no row stands for any longer. `known`
// is from FindKnownRows.
std::optional<Correction> FindLikelyCorrection(const Draft& draft,
                                               const std::vector<IncomingRow>& rows,
                                               const std::vector<int>& known);

}  // namespace leadline::server
