#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "leadline/v1/table.pb.h"

namespace leadline {

// How a delimited text is laid out, worked out from its first thousand records.
struct Layout {
  char separator = ',';
  // The mark that most of the numbers there can only have been written with; 0 if none shows it.
  char decimal_mark = 0;
  // Empty where the header leaves a column unnamed, or there is no header.
  std::vector<std::string> names;
  // The text below the header, and the number of its first line.
  std::string_view body;
  int64_t first_line = 1;
  // The columns in which those records have something other than plain numbers and gaps.
  std::vector<bool> has_words;
};

// Follows `format` where it speaks. What was skipped or assumed goes in `notes`.
absl::StatusOr<Layout> FindLayout(std::string_view text, const v1::FileFormat& format,
                                  std::vector<std::string>& notes);

}  // namespace leadline
