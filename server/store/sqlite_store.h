#pragma once

#include <filesystem>
#include <memory>

#include "server/store/store.h"

namespace leadline::server {

// Opens the store in `directory`, which is made, private to this user, if it is not there. A kernel
// lock keeps other servers out until the store is closed or the process dies.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& directory);

}  // namespace leadline::server
