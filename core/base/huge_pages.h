#pragma once

#include <cstddef>

namespace leadline {

// Asks the kernel to back a large range with huge pages. It is free to refuse.
void AdviseHugePages(void* start, size_t bytes);

// Reserves room in a vector or string that is about to be filled. In ordinary pages, the faults of
// a large array cost more than filling it does. Room that is never touched takes no memory.
template <typename Container>
void ReserveHugePages(Container& values, size_t count) {
  values.reserve(count);
  AdviseHugePages(values.data(), count * sizeof(*values.data()));
}

}  // namespace leadline
