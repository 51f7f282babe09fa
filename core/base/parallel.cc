#include "core/base/parallel.h"

#include <sys/resource.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>
#include <unistd.h>

#include <algorithm>

namespace leadline {
namespace {

// On Linux a nice value belongs to a thread, not to its process.
void LowerThreadPriority() {
  constexpr int kBackgroundNice = 19;
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kBackgroundNice);
}

class LowPriorityWorkers : public tbb::task_scheduler_observer {
 public:
  explicit LowPriorityWorkers(tbb::task_arena& arena) : task_scheduler_observer(arena) {
    observe(true);
  }
  ~LowPriorityWorkers() override { observe(false); }

  void on_scheduler_entry(bool /*is_worker*/) override { LowerThreadPriority(); }
};

}  // namespace

void ParallelFor(std::ptrdiff_t count, absl::FunctionRef<void(std::ptrdiff_t)> body) {
  if (count == 1) {
    body(0);
    return;
  }
  // Isolated, so that a thread waiting here never picks up another caller's long task.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::ptrdiff_t{0}, count, body); });
}

void ParallelBlocks(std::ptrdiff_t count, std::ptrdiff_t block,
                    absl::FunctionRef<void(std::ptrdiff_t, std::ptrdiff_t)> body) {
  ParallelFor((count + block - 1) / block,
              [&](std::ptrdiff_t i) { body(i * block, std::min(block, count - i * block)); });
}

void WithThreads(int threads, absl::FunctionRef<void()> work) {
  tbb::task_arena(threads).execute(work);
}

void InBackground(int threads, absl::FunctionRef<void()> work) {
  LowerThreadPriority();
  tbb::task_arena arena(threads);
  const LowPriorityWorkers workers(arena);
  arena.execute(work);
}

int AvailableThreads() { return tbb::info::default_concurrency(); }

}  // namespace leadline
