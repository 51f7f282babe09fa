#include "core/base/huge_pages.h"

#include <sys/mman.h>

#include <memory>

namespace leadline {

void AdviseHugePages(void* start, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20U;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace leadline
