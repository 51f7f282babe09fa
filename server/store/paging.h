// Lists are paged. A token is the position of the last item sent, so it stays valid as items come
// and go.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "server/store/store.h"

namespace leadline::server {

// A page ends early once it has this many bytes, to stay within the 4 MiB that clients accept.
inline constexpr size_t kPageBytes = size_t{2} << 20U;

// The number of items that a request's `page_size` stands for.
absl::StatusOr<int> PageSize(int page_size);

absl::Status BadPageToken(const std::string& token);

// Offers the records of `range` to `add` until a page is full, and returns the next page's token,
// which is empty at the end. `add` returns the bytes it put in the reply, or 0 to skip the record.
absl::StatusOr<std::string> FillPage(Store& store, Range range, int page_size,
                                     const std::string& token,
                                     absl::FunctionRef<absl::StatusOr<size_t>(const Record&)> add);

}  // namespace leadline::server
