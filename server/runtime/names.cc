#include "server/runtime/names.h"

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace leadline::server {
namespace {

constexpr const char* kScratchPrefix = "scratch:";

}  // namespace

absl::Status CheckName(const std::string& field, const std::string& name) {
  constexpr size_t kMostBytes = 120;
  if (name.empty()) {
    return InvalidArgument("%s is empty; give a name", field);
  }
  if (name.size() > kMostBytes) {
    return InvalidArgument("%s %s is too long; use at most %d bytes", field, Quoted(name),
                           kMostBytes);
  }
  if (std::ranges::any_of(name, [](char c) { return c == '@' || absl::ascii_iscntrl(c); }) ||
      name.front() == ' ' || name.back() == ' ' || IsScratchName(name)) {
    return InvalidArgument(
        "%s %s cannot be used; a name has no \"@\" or control characters, no space at either "
        "end, and does not start with \"%s\"",
        field, Quoted(name), kScratchPrefix);
  }
  return absl::OkStatus();
}

std::string ScratchName() { return kScratchPrefix + RandomHex(16); }

bool IsScratchName(const std::string& name) { return name.starts_with(kScratchPrefix); }

double ExpiryOf(const std::string& name, double now) {
  return IsScratchName(name) ? now + kScratchSeconds : 0;
}

std::string RandomHex(int digits) {
  std::random_device device;
  std::string hex;
  while (std::ssize(hex) < digits) {
    absl::StrAppendFormat(&hex, "%08x", device());
  }
  hex.resize(digits);
  return hex;
}

}  // namespace leadline::server
