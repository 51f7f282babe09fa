#include "core/base/status.h"

#include <array>
#include <charconv>

namespace leadline {

absl::Status Within(std::string_view where, const absl::Status& status) {
  if (status.ok()) {
    return status;
  }
  return {status.code(), std::string(where) + ": " + std::string(status.message())};
}

std::string Quoted(std::string_view text) {
  // gRPC carries an error in trailers of at most 8 KiB, and a message may quote several texts.
  constexpr size_t kMostBytes = 120;
  if (text.size() <= kMostBytes) {
    return '"' + std::string(text) + '"';
  }
  size_t end = kMostBytes;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) {
    --end;
  }
  return '"' + std::string(text.substr(0, end)) + "...\"";
}

std::string NumberText(double value) {
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

}  // namespace leadline
