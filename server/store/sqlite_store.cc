#include "server/store/sqlite_store.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <set>
#include <shared_mutex>

#include "server/runtime/exceptions.h"
#include "server/store/blob_folder.h"
#include "server/store/file_descriptor.h"
#include "server/store/records.h"
#include "server/store/sqlite.h"

namespace leadline::server {
namespace {

namespace fs = std::filesystem;
using sqlite::Connection;
using sqlite::Row;

constexpr int kFormatVersion = 1;

constexpr const char* kTables = R"(
  CREATE TABLE records (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    blob TEXT NOT NULL,
    expires_at REAL NOT NULL,
    checksum INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (kind, name, number)
  ) STRICT;
  CREATE INDEX records_by_blob ON records (blob) WHERE blob != '';
  CREATE INDEX records_by_expiry ON records (expires_at) WHERE expires_at > 0)";

const std::string kSelect =
    "SELECT name, number, revision, blob, expires_at, checksum, value FROM records WHERE kind = ?1";

absl::Status Unusable(const fs::path& path, const std::string& reason) {
  return absl::FailedPreconditionError(
      absl::StrFormat("cannot use %s: %s; choose another --data-dir", path.string(), reason));
}

absl::Status LastError(const fs::path& path) {
  return Unusable(path, std::generic_category().message(errno));
}

// Makes the directory and any missing parents, each private, and each entry durable.
absl::Status MakeDirectory(const fs::path& directory) {
  std::error_code unreadable;
  if (fs::exists(directory, unreadable) || directory == directory.parent_path()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(MakeDirectory(directory.parent_path()));
  if (mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return LastError(directory);
  }
  fsync(FileDescriptor(directory.parent_path(), O_RDONLY).number());
  return absl::OkStatus();
}

// SQLite gives its logs the mode of their database, so these stay private in any directory.
absl::Status MakePrivateFile(const fs::path& path) {
  return FileDescriptor(path, O_RDWR | O_CREAT).number() < 0 ? LastError(path) : absl::OkStatus();
}

absl::StatusOr<Record> ReadRecord(const std::string& kind, const Row& row) {
  Record record = {.key = {kind, std::string(row.View(0)), row.Integer(1)},
                   .value = std::string(row.View(6)),
                   .revision = row.Integer(2),
                   .blob = std::string(row.View(3)),
                   .expires_at = row.Real(4)};
  if (sqlite::Checksum(record.value) != row.Integer(5)) {
    return Damaged(record.key);
  }
  return record;
}

// Whether the batch's conditions held, and it was applied.
absl::StatusOr<bool> Apply(const Batch& batch, Connection& connection) {
  for (const auto& [key, expected] : batch.conditions) {
    ASSIGN_OR_RETURN(const int64_t revision,
                     connection.Integer(
                         "SELECT revision FROM records WHERE kind = ? AND name = ? AND number = ?",
                         {key.kind, key.name, key.number}));
    if (revision != expected) {
      return false;
    }
  }
  for (const Key& key : batch.erasures) {
    RETURN_IF_ERROR(connection.Run("DELETE FROM records WHERE kind = ? AND name = ? AND number = ?",
                                   {key.kind, key.name, key.number}));
  }
  for (const Record& record : batch.writes) {
    RETURN_IF_ERROR(connection.Run(
        "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE "
        "SET revision = ?4, blob = ?5, expires_at = ?6, checksum = ?7, value = ?8",
        {record.key.kind, record.key.name, record.key.number, record.revision, record.blob,
         record.expires_at, sqlite::Checksum(record.value), sqlite::Bytes{record.value}}));
  }
  return true;
}

class SqliteStore : public Store {
 public:
  explicit SqliteStore(const fs::path& directory)
      : lock_(directory / "lock", O_RDWR | O_CREAT), blobs_(directory / "blobs") {}

  absl::Status Open(const fs::path& directory) {
    if (lock_.number() < 0) {
      return LastError(directory);
    }
    if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0) {
      return errno == EWOULDBLOCK ? Unusable(directory, "another Leadline server is using it")
                                  : LastError(directory);
    }
    RETURN_IF_ERROR(MakePrivateFile(directory / "records.db"));
    ASSIGN_OR_RETURN(records_,
                     sqlite::Database::Open(directory / "records.db", {kFormatVersion, kTables}));
    RETURN_IF_ERROR(MakeDirectory(fs::absolute(directory / "blobs")));
    fsync(FileDescriptor(directory, O_RDONLY).number());
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Record>> Get(const Key& key) override {
    static const std::string kSql = kSelect + " AND name = ?2 AND number = ?3";
    ASSIGN_OR_RETURN(std::vector<Record> found,
                     Select(key.kind, kSql, {key.kind, key.name, key.number}));
    return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
  }

  absl::StatusOr<std::vector<Record>> Scan(const Range& range) override {
    std::string sql = kSelect + (range.name.empty() ? "" : " AND name = ?2");
    if (range.after) {
      sql += range.descending ? " AND (name, number) < (?3, ?4)" : " AND (name, number) > (?3, ?4)";
    }
    sql += range.descending ? " ORDER BY name DESC, number DESC" : " ORDER BY name, number";
    const Key after = range.after.value_or(Key{});
    const int64_t limit = range.limit > 0 ? range.limit : -1;
    return Select(range.kind, sql + " LIMIT ?5",
                  {range.kind, range.name, after.name, after.number, limit});
  }

  absl::Status Commit(const Batch& batch) override {
    std::shared_lock keep_blobs(erasing_blobs_, std::defer_lock);
    for (const Record& record : batch.writes) {
      if (record.blob.empty()) {
        continue;
      }
      if (!keep_blobs) {
        keep_blobs.lock();
      }
      ASSIGN_OR_RETURN(const bool present, blobs_.Has(record.blob));
      if (!present) {
        return absl::NotFoundError("the data was deleted while this call ran; send it again");
      }
    }
    return CommitInGroup(batch);
  }

  absl::StatusOr<std::string> PutBlob(const std::vector<std::string_view>& parts) override {
    return blobs_.Put(parts);
  }

  absl::StatusOr<std::string> GetBlob(const std::string& id) override { return blobs_.Get(id); }

  absl::Status Sweep(double now) override {
    const std::lock_guard lock(sweep_mutex_);
    RETURN_IF_ERROR(EraseExpired(now));
    ASSIGN_OR_RETURN(const std::vector<std::string> ids, blobs_.Ids());
    std::set<std::string> unnamed;
    for (const std::string& id : ids) {
      const std::lock_guard no_new_names(erasing_blobs_);
      ASSIGN_OR_RETURN(const bool named, IsNamed(id));
      if (!named && unnamed_blobs_.contains(id)) {
        RETURN_IF_ERROR(blobs_.Erase(id));
      } else if (!named) {
        unnamed.insert(id);
      }
    }
    unnamed_blobs_ = std::move(unnamed);
    return absl::OkStatus();
  }

 private:
  struct Waiter {
    const Batch* batch;
    bool applied = false;
    std::optional<absl::Status> status = std::nullopt;
  };

  absl::StatusOr<std::vector<Record>> Select(const std::string& kind, const std::string& sql,
                                             std::initializer_list<sqlite::Argument> arguments) {
    std::vector<Record> found;
    RETURN_IF_ERROR(records_->Read([&](Connection& connection) {
      return connection.Query(sql, arguments, [&](const Row& row) -> absl::Status {
        ASSIGN_OR_RETURN(found.emplace_back(), ReadRecord(kind, row));
        return absl::OkStatus();
      });
    }));
    return found;
  }

  // Batches that arrive during one fsync share the next: the first to find no leader writes all.
  absl::Status CommitInGroup(const Batch& batch) {
    Waiter self{&batch};
    std::unique_lock lock(queue_mutex_);
    queue_.push_back(&self);
    group_done_.wait(lock, [&] { return self.status || !has_leader_; });
    if (!self.status) {
      has_leader_ = true;
      const std::vector<Waiter*> group = std::exchange(queue_, {});
      lock.unlock();
      const absl::Status status = CatchExceptions([&] {
        return records_->Write([&](Connection& connection) -> absl::Status {
          for (Waiter* waiter : group) {
            ASSIGN_OR_RETURN(waiter->applied, Apply(*waiter->batch, connection));
          }
          return absl::OkStatus();
        });
      });
      lock.lock();
      for (Waiter* waiter : group) {
        waiter->status = status;
      }
      has_leader_ = false;
      group_done_.notify_all();
    }
    RETURN_IF_ERROR(*self.status);
    return self.applied ? absl::OkStatus()
                        : absl::AbortedError("another call made a change first; try again");
  }

  absl::StatusOr<bool> IsNamed(const std::string& blob) {
    int64_t found = 0;
    RETURN_IF_ERROR(records_->Read([&](Connection& connection) -> absl::Status {
      ASSIGN_OR_RETURN(
          found, connection.Integer("SELECT 1 FROM records WHERE blob = ? AND blob != '' LIMIT 1",
                                    {blob}));
      return absl::OkStatus();
    }));
    return found > 0;
  }

  // A few at a time, so that a commit never waits long.
  absl::Status EraseExpired(double now) {
    constexpr int64_t kAtOnce = 200;
    for (int64_t erased = kAtOnce; erased == kAtOnce;) {
      RETURN_IF_ERROR(records_->Write([&](Connection& connection) -> absl::Status {
        RETURN_IF_ERROR(
            connection.Run("DELETE FROM records WHERE rowid IN (SELECT rowid FROM records "
                           "WHERE expires_at > 0 AND expires_at < ? LIMIT ?)",
                           {now, kAtOnce}));
        ASSIGN_OR_RETURN(erased, connection.Integer("SELECT changes()"));
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  }

  FileDescriptor lock_;
  std::unique_ptr<sqlite::Database> records_;
  BlobFolder blobs_;

  std::mutex queue_mutex_;
  std::condition_variable group_done_;
  std::vector<Waiter*> queue_;
  bool has_leader_ = false;

  // Held, shared, by commits that name a blob, so that none is erased as it gains a name.
  std::shared_mutex erasing_blobs_;
  std::mutex sweep_mutex_;
  std::set<std::string> unnamed_blobs_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const fs::path& directory) {
  if (directory.empty()) {
    return InvalidArgument("--data-dir is empty; name a directory");
  }
  RETURN_IF_ERROR(MakeDirectory(fs::absolute(directory)));
  auto store = std::make_unique<SqliteStore>(directory);
  RETURN_IF_ERROR(store->Open(directory));
  return store;
}

}  // namespace leadline::server
