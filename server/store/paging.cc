#include "server/store/paging.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace leadline::server {

absl::StatusOr<int> PageSize(int page_size) {
  constexpr int kDefault = 1000;
  constexpr int kMost = 10'000;
  if (page_size < 0) {
    return InvalidArgument("page_size is %d; give a positive number, or 0 for %d", page_size,
                           kDefault);
  }
  return page_size == 0 ? kDefault : std::min(page_size, kMost);
}

absl::Status BadPageToken(const std::string& token) {
  return InvalidArgument("page_token %s is not one that this list gave; start again without it",
                         Quoted(token));
}

absl::StatusOr<std::string> FillPage(Store& store, Range range, int page_size,
                                     const std::string& token,
                                     absl::FunctionRef<absl::StatusOr<size_t>(const Record&)> add) {
  constexpr int kReadAtOnce = 100;
  ASSIGN_OR_RETURN(int room, PageSize(page_size));
  if (!token.empty()) {
    const size_t colon = token.find(':');
    int64_t number = 0;
    if (colon == std::string::npos || !absl::SimpleAtoi(token.substr(0, colon), &number)) {
      return BadPageToken(token);
    }
    range.after = Key{range.kind, token.substr(colon + 1), number};
  }
  range.limit = kReadAtOnce;
  size_t bytes = 0;
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<Record> records, store.Scan(range));
    for (const Record& record : records) {
      if (room == 0 || bytes >= kPageBytes) {
        return absl::StrFormat("%d:%s", range.after->number, range.after->name);
      }
      ASSIGN_OR_RETURN(const size_t added, add(record));
      room -= added > 0 ? 1 : 0;
      bytes += added;
      range.after = record.key;
    }
    if (records.size() < kReadAtOnce) {
      return std::string();
    }
  }
}

}  // namespace leadline::server
