// SQLite's C interface with ownership and statuses, and the way the store uses a database file.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace leadline::server::sqlite {

struct Bytes {
  std::string_view bytes;
};
using Argument = std::variant<int64_t, double, std::string_view, Bytes>;

// A result row, valid during the call that it is passed to.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] int64_t Integer(int column) const;
  [[nodiscard]] double Real(int column) const;
  // Text or a blob.
  [[nodiscard]] std::string_view View(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// For one thread at a time. Statements are prepared once and kept.
class Connection {
 public:
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& path);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  absl::Status RunScript(const std::string& sql);
  absl::Status Run(const std::string& sql, std::initializer_list<Argument> arguments = {});
  absl::Status Query(const std::string& sql, std::initializer_list<Argument> arguments,
                     absl::FunctionRef<absl::Status(const Row&)> visit);
  // The first column of the last row, or 0 if there are no rows.
  absl::StatusOr<int64_t> Integer(const std::string& sql,
                                  std::initializer_list<Argument> arguments = {});
  [[nodiscard]] bool InTransaction() const;

 private:
  Connection() = default;
  [[nodiscard]] absl::Status Check(int code) const;

  sqlite3* handle_ = nullptr;
  std::unordered_map<std::string, sqlite3_stmt*> statements_;
};

struct Schema {
  // The format's version. A file of a later one is refused.
  int version = 0;
  // Run on a new file.
  std::string tables;
};

// A file in WAL mode with synchronous=FULL. One connection does all writing and checkpointing,
// since SQLite 3.40 can corrupt a file when those race. Readers have connections of their own.
class Database {
 public:
  using Work = absl::FunctionRef<absl::Status(Connection&)>;

  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& path,
                                                        const Schema& schema);

  absl::Status Read(Work work);
  // One transaction, which is rolled back unless `work` succeeds.
  absl::Status Write(Work work);

 private:
  absl::Status Prepare(const Schema& schema);

  std::string path_;
  std::mutex writer_mutex_;
  // Declared before the readers so that it closes last, and makes the final checkpoint.
  std::unique_ptr<Connection> writer_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
};

// SQLite's pages have no checksum, so every stored value has one: XXH3, 64 bits.
int64_t Checksum(std::string_view bytes);

}  // namespace leadline::server::sqlite
