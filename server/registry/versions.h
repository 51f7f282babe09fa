// From a reference such as "name@alias" to the records of a model and its version.
#pragma once

#include <string>

#include "server/store/records.pb.h"
#include "server/store/store.h"

namespace leadline::server {

inline constexpr const char* kLatest = "latest";

struct Head {
  // Its revision is 0 if no model has had this name.
  Record record;
  stored::ModelHead value;

  static absl::StatusOr<Head> Read(Store& store, const std::string& name);
  // Writes `value`, on condition that the head is as it was read.
  void AddTo(Batch& batch) const;
  // A record of one of this model's versions, with the aliases that it has now.
  [[nodiscard]] absl::StatusOr<v1::ModelVersion> Describe(const Record& version) const;
};

struct Found {
  Head head;
  Record version;
};

absl::StatusOr<Found> FindVersion(Store& store, const std::string& reference);

}  // namespace leadline::server
