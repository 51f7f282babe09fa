#include "clients/cli/files.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "core/base/status.h"

namespace leadline::cli {

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    return InvalidArgument("cannot read %s: %s", path, std::strerror(file ? EISDIR : errno));
  }
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

absl::Status WriteFile(const std::string& path, const std::string& content) {
  if (path == "-") {
    std::cout << content;
    return absl::OkStatus();
  }
  std::ofstream file(path, std::ios::binary);
  if (!(file << content).flush()) {
    return InvalidArgument("cannot write %s: %s", path, std::strerror(errno));
  }
  return absl::OkStatus();
}

}  // namespace leadline::cli
