#include "server/store/blob_file.h"

#include "server/runtime/names.h"
#include "server/store/records.h"

namespace leadline::server {
namespace {

using sqlite::Connection;
using sqlite::Row;

constexpr size_t kChunkBytes = size_t{1} << 20U;

constexpr const char* kTables = R"(
  CREATE TABLE blobs (id TEXT PRIMARY KEY, size INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE chunks (
    blob TEXT NOT NULL,
    start INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (blob, start)
  ) STRICT)";

}  // namespace

absl::StatusOr<BlobFile> BlobFile::Open(const std::string& path, int format_version) {
  // Large pages mean fewer system calls, and vacuuming gives erased blobs' space back to the disk.
  const sqlite::Schema schema = {format_version,
                                 "PRAGMA page_size = 32768; PRAGMA auto_vacuum = FULL", kTables};
  BlobFile file;
  ASSIGN_OR_RETURN(file.database_, sqlite::Database::Open(path, schema));
  return file;
}

absl::StatusOr<std::string> BlobFile::Put(std::string_view bytes) {
  std::string id = RandomHex(32);
  RETURN_IF_ERROR(database_->Write([&](Connection& connection) {
    for (size_t start = 0; start < bytes.size(); start += kChunkBytes) {
      const std::string_view chunk = bytes.substr(start, kChunkBytes);
      RETURN_IF_ERROR(connection.Run(
          "INSERT INTO chunks VALUES (?, ?, ?, ?)",
          {id, static_cast<int64_t>(start), sqlite::Checksum(chunk), sqlite::Bytes{chunk}}));
    }
    return connection.Run("INSERT INTO blobs VALUES (?, ?)",
                          {id, static_cast<int64_t>(bytes.size())});
  }));
  return id;
}

absl::StatusOr<std::string> BlobFile::Get(const std::string& id) {
  std::string bytes;
  int64_t size = -1;
  RETURN_IF_ERROR(database_->Read([&](Connection& connection) {
    return connection.Query(
        "SELECT size, checksum, bytes FROM blobs LEFT JOIN chunks ON blob = id "
        "WHERE id = ? ORDER BY start",
        {id}, [&](const Row& row) {
          size = row.Integer(0);
          const std::string_view chunk = row.View(2);
          if (size != 0 && sqlite::Checksum(chunk) != row.Integer(1)) {
            return Damaged({"blob", id});
          }
          bytes.reserve(size);
          bytes += chunk;
          return absl::OkStatus();
        });
  }));
  if (size != std::ssize(bytes)) {
    return Damaged({"blob", id});
  }
  return bytes;
}

absl::StatusOr<bool> BlobFile::Has(const std::string& id) {
  int64_t count = 0;
  RETURN_IF_ERROR(database_->Read([&](Connection& connection) -> absl::Status {
    ASSIGN_OR_RETURN(count, connection.Integer("SELECT 1 FROM blobs WHERE id = ?", {id}));
    return absl::OkStatus();
  }));
  return count > 0;
}

absl::StatusOr<std::vector<std::string>> BlobFile::Ids() {
  std::vector<std::string> ids;
  RETURN_IF_ERROR(database_->Read([&](Connection& connection) {
    return connection.Query("SELECT id FROM blobs", {}, [&](const Row& row) {
      ids.emplace_back(row.View(0));
      return absl::OkStatus();
    });
  }));
  return ids;
}

absl::Status BlobFile::Erase(const std::string& id) {
  return database_->Write([&](Connection& connection) {
    RETURN_IF_ERROR(connection.Run("DELETE FROM chunks WHERE blob = ?", {id}));
    return connection.Run("DELETE FROM blobs WHERE id = ?", {id});
  });
}

}  // namespace leadline::server
