#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace leadline::server {

// An open file. One that it creates is private to its owner.
class FileDescriptor {
 public:
  FileDescriptor(const std::filesystem::path& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor() { close(number_); }

  // Negative, with errno set, if it could not be opened.
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace leadline::server
