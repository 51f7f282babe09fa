#pragma once

namespace leadline {

// From now on, all parallel loops together have `threads` - 1 helpers beside their callers. Only
// the first call counts.
void LimitThreads(int threads);

}  // namespace leadline
