#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/sqlite.h"

namespace leadline::server {

// Blobs, in checksummed chunks. They have a database file of their own, so that writing or
// checkpointing a large one never holds the lock that a Tell needs.
class BlobFile {
 public:
  static absl::StatusOr<BlobFile> Open(const std::string& path, int format_version);

  absl::StatusOr<std::string> Put(std::string_view bytes);
  absl::StatusOr<std::string> Get(const std::string& id);
  absl::StatusOr<bool> Has(const std::string& id);
  absl::StatusOr<std::vector<std::string>> Ids();
  absl::Status Erase(const std::string& id);

 private:
  std::unique_ptr<sqlite::Database> database_;
};

}  // namespace leadline::server
