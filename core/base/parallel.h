// The one seam for parallel loops. Work is cut into pieces by its size alone, and partial results
// are combined in the pieces' order, so the number of threads never changes a result.
#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace leadline {

// Calls body(i) for each i in 0 .. count - 1, in any order, and returns when all have finished.
void ParallelFor(std::ptrdiff_t count, absl::FunctionRef<void(std::ptrdiff_t)> body);

// Calls body(begin, size) for consecutive blocks of `block` items; the last may be shorter.
void ParallelBlocks(std::ptrdiff_t count, std::ptrdiff_t block,
                    absl::FunctionRef<void(std::ptrdiff_t begin, std::ptrdiff_t size)> body);

// Runs `work` on this thread, with its parallel loops on at most `threads` threads.
void WithThreads(int threads, absl::FunctionRef<void()> work);

// As WithThreads, but every thread that takes part drops to a low OS priority for good, the
// calling one included. Fits run this way so that they never hold up an instrument.
void InBackground(int threads, absl::FunctionRef<void()> work);

// How many threads this process may run at once.
int AvailableThreads();

}  // namespace leadline
