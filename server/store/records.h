// The kinds of record, and their values as messages.
#pragma once

#include <string>

#include "core/base/status.h"
#include "server/store/store.h"

namespace leadline::server {

inline constexpr const char* kCampaignKind = "campaign";
inline constexpr const char* kDefinitionKind = "definition";
inline constexpr const char* kCandidatesKind = "candidates";
inline constexpr const char* kRelatedKind = "related";
inline constexpr const char* kTrialKind = "trial";
inline constexpr const char* kDatasetKind = "dataset";
inline constexpr const char* kModelKind = "model";
inline constexpr const char* kVersionKind = "version";
inline constexpr const char* kJobKind = "job";
inline constexpr const char* kTaskKind = "task";
inline constexpr const char* kComparisonKind = "comparison";
inline constexpr const char* kRequestKind = "request";

inline absl::Status Damaged(const Key& key) {
  return absl::DataLossError(
      absl::StrFormat("the stored %s %s (number %d) is damaged or missing; restore the data "
                      "directory from a backup",
                      key.kind, Quoted(key.name), key.number));
}

inline absl::Status DiskFull() {
  return absl::ResourceExhaustedError(
      "the server's disk is full, so nothing was stored; free some space and try again");
}

template <typename Message>
absl::StatusOr<Message> Decode(const Record& record) {
  Message message;
  if (!message.ParseFromString(record.value)) {
    return Damaged(record.key);
  }
  return message;
}

// Reads a record that another record says is there.
template <typename Message>
absl::StatusOr<Message> ReadRequired(Store& store, const Key& key) {
  ASSIGN_OR_RETURN(const std::optional<Record> record, store.Get(key));
  if (!record) {
    return Damaged(key);
  }
  return Decode<Message>(*record);
}

// Calls `attempt`, which reads and then commits, again for as long as it loses to other writers.
template <typename Attempt>
auto RetryConflicts(Attempt attempt) -> decltype(attempt()) {
  // Each loss is another writer's success, so only a crowd larger than this can use them all up.
  constexpr int kMostAttempts = 1000;
  for (int attempts = 1;; ++attempts) {
    auto result = attempt();
    if (attempts == kMostAttempts || !absl::IsAborted(result.status())) {
      return result;
    }
  }
}

}  // namespace leadline::server
