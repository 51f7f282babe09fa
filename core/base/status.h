// Errors travel as absl::Status. The message alone names the field, the value and the fix.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

#define LEADLINE_PASTE_TOKENS(a, b) a##b
#define LEADLINE_PASTE(a, b) LEADLINE_PASTE_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define LEADLINE_ASSIGN_OR_RETURN(holder, target, expression) \
  auto holder = (expression);                                 \
  if (!holder.ok()) {                                         \
    return holder.status();                                   \
  }                                                           \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, expression) \
  LEADLINE_ASSIGN_OR_RETURN(LEADLINE_PASTE(status_or_, __LINE__), target, expression)

namespace leadline {

template <typename... Args>
absl::Status InvalidArgument(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

// The same error with "`where`: " before its message.
absl::Status Within(std::string_view where, const absl::Status& status);

// A user's text for an error message: in quotes, and shortened at a character boundary.
std::string Quoted(std::string_view text);

// The shortest decimal that reads back as exactly `value`.
std::string NumberText(double value);

}  // namespace leadline
