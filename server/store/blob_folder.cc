#include "server/store/blob_folder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>

#include "core/base/huge_pages.h"
#include "server/runtime/names.h"
#include "server/store/file_descriptor.h"
#include "server/store/records.h"

namespace leadline::server {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

constexpr int kIdLength = 32;

absl::Status Failure(int error) {
  if (error == ENOSPC || error == EDQUOT) {
    return DiskFull();
  }
  return absl::InternalError(
      absl::StrFormat("the store failed: %s; check the server's disk and limits",
                      std::generic_category().message(error)));
}

// Each of these returns false with errno set.
bool WriteAll(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0) {
      return false;
    }
    bytes.remove_prefix(written);
  }
  return true;
}

bool WriteDurably(int file, const std::vector<std::string_view>& parts) {
  // The disk starts on each run while the next is copied, which leaves fsync little to wait for.
  constexpr size_t kRunBytes = size_t{4} << 20U;
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  size_t unsent = 0;
  for (const std::string_view part : parts) {
    for (size_t start = 0; start < part.size(); start += kRunBytes) {
      const std::string_view run = part.substr(start, kRunBytes);
      XXH3_64bits_update(&state, run.data(), run.size());
      if (!WriteAll(file, run)) {
        return false;
      }
      if (unsent += run.size(); unsent >= kRunBytes) {
        sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
        unsent = 0;
      }
    }
  }
  const uint64_t checksum = XXH3_64bits_digest(&state);
  return WriteAll(file, {reinterpret_cast<const char*>(&checksum), sizeof checksum}) &&
         fsync(file) == 0;
}

}  // namespace

absl::StatusOr<std::string> BlobFolder::Put(const std::vector<std::string_view>& parts) const {
  std::string id = RandomHex(kIdLength);
  const FileDescriptor folder(folder_, O_RDONLY);
  if (folder.number() < 0) {
    return Failure(errno);
  }
  const FileDescriptor file(folder_ / id, O_WRONLY | O_CREAT | O_EXCL);
  if (file.number() < 0) {
    return Failure(errno);
  }
  if (!WriteDurably(file.number(), parts) || fsync(folder.number()) != 0) {
    absl::Status failure = Failure(errno);
    Erase(id).IgnoreError();
    return failure;
  }
  return id;
}

absl::StatusOr<std::string> BlobFolder::Get(const std::string& id) const {
  const FileDescriptor file(folder_ / id, O_RDONLY);
  struct stat about{};
  if (file.number() < 0 || fstat(file.number(), &about) != 0) {
    return errno == ENOENT ? Damaged({"blob", id}) : Failure(errno);
  }
  uint64_t checksum = 0;
  if (about.st_size < sizeof checksum) {
    return Damaged({"blob", id});
  }
  std::string bytes;
  ReserveHugePages(bytes, about.st_size);
  bytes.resize(about.st_size);
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(file.number(), &bytes[done], bytes.size() - done);
    if (count <= 0) {
      return count == 0 ? Damaged({"blob", id}) : Failure(errno);
    }
    done += count;
  }
  std::memcpy(&checksum, &bytes[bytes.size() - sizeof checksum], sizeof checksum);
  bytes.resize(bytes.size() - sizeof checksum);
  if (XXH3_64bits(bytes.data(), bytes.size()) != checksum) {
    return Damaged({"blob", id});
  }
  return bytes;
}

absl::StatusOr<bool> BlobFolder::Has(const std::string& id) const {
  std::error_code error;
  const bool present = fs::exists(folder_ / id, error);
  return error ? absl::StatusOr<bool>(Failure(error.value())) : present;
}

absl::StatusOr<std::vector<std::string>> BlobFolder::Ids() const {
  std::vector<std::string> ids;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    // Whatever else someone has put here is not ours to erase.
    const std::string name = entry->path().filename();
    if (name.size() == kIdLength && name.find_first_not_of("0123456789abcdef") == name.npos) {
      ids.push_back(name);
    }
  }
  if (error) {
    return Failure(error.value());
  }
  return ids;
}

absl::Status BlobFolder::Erase(const std::string& id) const {
  std::error_code error;
  fs::remove(folder_ / id, error);
  return error ? Failure(error.value()) : absl::OkStatus();
}

}  // namespace leadline::server
