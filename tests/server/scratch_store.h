#pragma once

#include <filesystem>
#include <memory>

#include "server/runtime/names.h"
#include "server/store/sqlite_store.h"

namespace leadline::server {

// A real store in a folder that goes with it.
class ScratchStore {
 public:
  ScratchStore() { Reopen(); }
  ScratchStore(const ScratchStore&) = delete;
  ScratchStore& operator=(const ScratchStore&) = delete;
  ~ScratchStore() {
    Close();
    std::filesystem::remove_all(directory_);
  }

  void Close() { store_.reset(); }
  void Reopen() {
    Close();
    store_ = OpenSqliteStore(directory_).value();
  }

  Store& operator*() const { return *store_; }
  Store* operator->() const { return store_.get(); }
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

 private:
  std::filesystem::path directory_ =
      std::filesystem::temp_directory_path() / ("leadline-test-" + RandomHex(12));
  std::unique_ptr<Store> store_;
};

}  // namespace leadline::server
