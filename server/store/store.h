// Everything durable goes through this interface: revisioned records, and immutable blobs.
//
// It assumes nothing that several servers sharing one database could not keep. There are no locks
// and no open transactions: a caller reads, decides, and commits on condition that what it read is
// unchanged. Every method is safe to call from any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace leadline::server {

// records.proto lists the kinds, and what their names, numbers and values are.
struct Key {
  std::string kind;
  std::string name;
  int64_t number = 0;
};

struct Record {
  Key key;
  std::string value;
  // Chosen by the writer, and at least 1.
  int64_t revision = 1;
  // A blob that is kept for as long as this record is, or empty.
  std::string blob = {};
  // Sweep erases the record after this time; 0 for never.
  double expires_at = 0;
};

struct Condition {
  Key key;
  // 0: there is no such record.
  int64_t revision = 0;
};

struct Batch {
  std::vector<Condition> conditions;
  // Erased before `writes` are made.
  std::vector<Key> erasures;
  std::vector<Record> writes;
};

// Records of one kind, in order of name (by bytes) and then of number.
struct Range {
  std::string kind;
  // Only records of this name, if it is not empty.
  std::string name = {};
  // Only records that come after this one's name and number, in the order asked for.
  std::optional<Key> after = std::nullopt;
  bool descending = false;
  // 0 for all.
  int limit = 0;
};

class Store {
 public:
  virtual ~Store() = default;

  // Reads see every commit that has returned, and never wait for one in progress. Bytes that fail
  // their checksum give DATA_LOSS.
  virtual absl::StatusOr<std::optional<Record>> Get(const Key& key) = 0;
  virtual absl::StatusOr<std::vector<Record>> Scan(const Range& range) = 0;

  // Applies all of the batch or none. Once it returns OK, no crash or power cut undoes it. Gives
  // ABORTED, having changed nothing, if a condition does not hold.
  virtual absl::Status Commit(const Batch& batch) = 0;

  // Stores the parts' bytes, one after another, durably and without holding up commits. Returns
  // their id for `Record::blob`.
  virtual absl::StatusOr<std::string> PutBlob(const std::vector<std::string_view>& parts) = 0;
  virtual absl::StatusOr<std::string> GetBlob(const std::string& id) = 0;

  // Erases the records that expired before `now`, and the blobs that no record has named at this
  // sweep or the one before. The time between sweeps is thus the grace that a blob has.
  virtual absl::Status Sweep(double now) = 0;
};

}  // namespace leadline::server
