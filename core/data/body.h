#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "core/data/layout.h"
#include "core/data/table.h"

namespace leadline {

// The rows of a delimited text, without the empty ones.
struct Body {
  // Unnamed. Numbers where the column has only plain numbers and gaps, and otherwise text.
  std::vector<Column> columns;
  std::vector<int64_t> lines;
  // The first line with fewer fields than there are names; 0 if there is none.
  int64_t short_line = 0;
};

// Reads pieces of the text in parallel. The columns marked `as_text` are never read as numbers.
absl::StatusOr<Body> ReadBody(const Layout& layout, std::vector<bool> as_text,
                              const absl::flat_hash_set<std::string>& gap_words);

}  // namespace leadline
