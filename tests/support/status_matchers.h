#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/base/status.h"

namespace leadline {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// The error's message, for matching its wording; "OK" if there was no error.
template <typename T>
std::string ErrorOf(const T& result) {
  const absl::Status status = StatusOf(result);
  return status.ok() ? "OK" : std::string(status.message());
}

}  // namespace leadline

#define ASSERT_OK(expression) ASSERT_EQ(::leadline::StatusOf(expression), absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ(::leadline::StatusOf(expression), absl::OkStatus())

// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define ASSERT_OK_AND_ASSIGN(target, expression)            \
  auto LEADLINE_PASTE(status_or_, __LINE__) = (expression); \
  ASSERT_OK(LEADLINE_PASTE(status_or_, __LINE__));          \
  target = *std::move(LEADLINE_PASTE(status_or_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
