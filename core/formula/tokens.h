#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace leadline {

struct Token {
  // The words and, or, not and in are symbols. Each symbol has one spelling here: ** becomes ^.
  enum class Kind { kNumber, kName, kText, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  // In characters from 1.
  int position = 0;
  std::string text;
  double number = 0;
};

// The last token is always kEnd.
absl::StatusOr<std::vector<Token>> Tokenize(std::string_view source);

}  // namespace leadline
