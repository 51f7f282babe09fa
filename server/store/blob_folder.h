#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace leadline::server {

// Blobs, a file each, named by its id: the bytes, and then their XXH3 checksum in 8 little-endian
// bytes. A file that a crash cuts short is named by no record, so the sweep erases it.
class BlobFolder {
 public:
  explicit BlobFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] absl::StatusOr<std::string> Put(const std::vector<std::string_view>& parts) const;
  [[nodiscard]] absl::StatusOr<std::string> Get(const std::string& id) const;
  [[nodiscard]] absl::StatusOr<bool> Has(const std::string& id) const;
  [[nodiscard]] absl::StatusOr<std::vector<std::string>> Ids() const;
  [[nodiscard]] absl::Status Erase(const std::string& id) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace leadline::server
