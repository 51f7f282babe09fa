#include "core/base/thread_limit.h"

#include <tbb/global_control.h>

namespace leadline {

void LimitThreads(int threads) {
  static const tbb::global_control kLimit(tbb::global_control::max_allowed_parallelism, threads);
}

}  // namespace leadline
