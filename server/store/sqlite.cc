#include "server/store/sqlite.h"

#include <sqlite3.h>
#include <xxhash.h>

#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "server/store/records.h"

namespace leadline::server::sqlite {
namespace {

// "LdLn", in the header of each of our files.
constexpr int64_t kApplicationId = 0x4C644C6E;

// SQLite takes a null pointer for NULL, and an empty view may hold one.
const char* Start(std::string_view view) { return view.empty() ? "" : view.data(); }

int Bind(sqlite3_stmt* statement, int index, const Argument& argument) {
  if (const auto* integer = std::get_if<int64_t>(&argument)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  if (const auto* real = std::get_if<double>(&argument)) {
    return sqlite3_bind_double(statement, index, *real);
  }
  if (const auto* text = std::get_if<std::string_view>(&argument)) {
    return sqlite3_bind_text64(statement, index, Start(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  const std::string_view bytes = std::get<Bytes>(argument).bytes;
  return sqlite3_bind_blob64(statement, index, Start(bytes), bytes.size(), SQLITE_STATIC);
}

}  // namespace

int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

double Row::Real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Row::View(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& path) {
  // A reader can be told to wait for the moment in which the writer restarts the log.
  constexpr int kBusyMilliseconds = 10'000;
  // The database belongs to this process, so a read need not take a file lock.
  constexpr const char* kExclusive = "unix-excl";
  std::unique_ptr<Connection> connection(new Connection);
  RETURN_IF_ERROR(connection->Check(sqlite3_open_v2(
      path.c_str(), &connection->handle_,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, kExclusive)));
  sqlite3_busy_timeout(connection->handle_, kBusyMilliseconds);
  return connection;
}

Connection::~Connection() {
  for (const auto& [sql, statement] : statements_) {
    sqlite3_finalize(statement);
  }
  sqlite3_close(handle_);
}

absl::Status Connection::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) {
    return absl::OkStatus();
  }
  const std::string reason = sqlite3_errmsg(handle_);
  switch (code) {
    case SQLITE_FULL:
      return DiskFull();
    case SQLITE_NOMEM:
    case SQLITE_TOOBIG:
      return absl::ResourceExhaustedError("the store refused: " + reason);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::DataLossError("the store is damaged (" + reason +
                                 "); restore the data directory from a backup");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      return absl::InternalError(
          absl::StrFormat("the store failed: %s (%s); check the server's disk and limits", reason,
                          std::generic_category().message(sqlite3_system_errno(handle_))));
    default:
      return absl::InternalError("the store failed: " + reason);
  }
}

absl::Status Connection::RunScript(const std::string& sql) {
  return Check(sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Connection::Run(const std::string& sql, std::initializer_list<Argument> arguments) {
  return Query(sql, arguments, [](const Row&) { return absl::OkStatus(); });
}

absl::Status Connection::Query(const std::string& sql, std::initializer_list<Argument> arguments,
                               absl::FunctionRef<absl::Status(const Row&)> visit) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    RETURN_IF_ERROR(Check(sqlite3_prepare_v3(handle_, sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT,
                                             &statement, nullptr)));
  }
  const absl::Cleanup reset = [&] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int index = 0;
  for (const Argument& argument : arguments) {
    RETURN_IF_ERROR(Check(Bind(statement, ++index, argument)));
  }
  int code = sqlite3_step(statement);
  for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
    RETURN_IF_ERROR(visit(Row(statement)));
  }
  return Check(code);
}

absl::StatusOr<int64_t> Connection::Integer(const std::string& sql,
                                            std::initializer_list<Argument> arguments) {
  int64_t value = 0;
  RETURN_IF_ERROR(Query(sql, arguments, [&](const Row& row) {
    value = row.Integer(0);
    return absl::OkStatus();
  }));
  return value;
}

bool Connection::InTransaction() const { return sqlite3_get_autocommit(handle_) == 0; }

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path,
                                                         const Schema& schema) {
  auto database = std::make_unique<Database>();
  database->path_ = path;
  ASSIGN_OR_RETURN(database->writer_, Connection::Open(path));
  RETURN_IF_ERROR(Within(path, database->Prepare(schema)));
  return database;
}

absl::Status Database::Prepare(const Schema& schema) {
  ASSIGN_OR_RETURN(const int64_t version, writer_->Integer("PRAGMA user_version"));
  ASSIGN_OR_RETURN(const int64_t application, writer_->Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t tables, writer_->Integer("SELECT count(*) FROM sqlite_schema"));
  if (tables > 0 && application != kApplicationId) {
    return absl::FailedPreconditionError("this is not a Leadline store; use another directory");
  }
  if (version > schema.version) {
    return absl::FailedPreconditionError(
        absl::StrFormat("the store has format %d, and this Leadline reads up to format %d; "
                        "upgrade Leadline",
                        version, schema.version));
  }
  RETURN_IF_ERROR(
      writer_->RunScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                         "PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 16777216"));
  if (tables > 0) {
    // A killed server may have left a commit that can be read but was never synced.
    return writer_->RunScript("PRAGMA wal_checkpoint");
  }
  return Write([&](Connection& connection) {
    return connection.RunScript(
        absl::StrFormat("%s; PRAGMA application_id = %d; PRAGMA user_version = %d", schema.tables,
                        kApplicationId, schema.version));
  });
}

absl::Status Database::Read(Work work) {
  // Reads are short, so few overlap. Each connection kept has a page cache of up to 2 MB.
  constexpr size_t kMostIdleReaders = 8;
  std::unique_ptr<Connection> reader;
  if (const std::lock_guard lock(readers_mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) {
    ASSIGN_OR_RETURN(reader, Connection::Open(path_));
    RETURN_IF_ERROR(reader->RunScript("PRAGMA query_only = ON"));
  }
  absl::Status status = work(*reader);
  if (const std::lock_guard lock(readers_mutex_); idle_readers_.size() < kMostIdleReaders) {
    idle_readers_.push_back(std::move(reader));
  }
  return status;
}

absl::Status Database::Write(Work work) {
  const std::lock_guard lock(writer_mutex_);
  RETURN_IF_ERROR(writer_->Run("BEGIN IMMEDIATE"));
  const absl::Cleanup roll_back = [&] {
    if (writer_->InTransaction()) {
      writer_->Run("ROLLBACK").IgnoreError();
    }
  };
  RETURN_IF_ERROR(work(*writer_));
  return writer_->Run("COMMIT");
}

int64_t Checksum(std::string_view bytes) {
  return static_cast<int64_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace leadline::server::sqlite
