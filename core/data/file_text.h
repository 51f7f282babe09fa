#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace leadline {

bool IsUtf8(std::string_view bytes);

// A file's text in UTF-8, unzipped if need be. A byte-order mark decides the encoding; without one
// it is UTF-8 if valid, and otherwise Windows-1252. The result points into `content` or `storage`.
absl::StatusOr<std::string_view> FileText(std::string_view content, int64_t most_bytes,
                                          std::string& storage);

// The size of a gzip file's text, found without holding it; 0 for any other file.
absl::StatusOr<int64_t> UnzippedBytes(std::string_view content, int64_t most_bytes);

}  // namespace leadline
