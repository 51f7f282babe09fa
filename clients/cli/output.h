// Results go to standard output, and remarks about them to standard error.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "google/protobuf/message.h"
#include "leadline/v1/table.pb.h"

namespace leadline::cli {

// Text for people. Control characters, which could drive a terminal, are shown as spaces.
void Print(const std::string& line);
void Remark(const std::string& line);
void PrintAligned(const std::vector<std::vector<std::string>>& rows);

template <typename Texts>
void Warn(const Texts& warnings) {
  for (const std::string& warning : warnings) {
    Remark("warning: " + warning);
  }
}

absl::Status PrintJson(const google::protobuf::Message& message);

// The column of that name, which is added if it is new.
v1::Column& ColumnNamed(v1::Table& table, const std::string& name);

// Consecutive runs of rows as CSV. Each element of a tensor gets a column of its own.
absl::Status PrintCsv(const std::vector<const v1::Table*>& runs);

// Seconds since 1970 in the local time zone; empty for 0.
std::string TimeText(double seconds);

}  // namespace leadline::cli
