#include "server/backend.h"

#include <unistd.h>

#include "core/base/parallel.h"

namespace leadline::server {
namespace {

int Threads(const Settings& settings) {
  return settings.threads > 0 ? settings.threads : std::min(AvailableThreads(), kMostThreads);
}

int64_t MemoryBudget(const Settings& settings) {
  return settings.memory_bytes > 0 ? settings.memory_bytes
                                   : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
}

}  // namespace

Backend::Backend(Store& store, const Settings& settings, const Clock& clock)
    : machine(Threads(settings), MemoryBudget(settings)),
      campaigns(store, machine, clock, settings.campaign_cache_bytes),
      datasets(store, machine, clock),
      registry(store, machine, clock, settings.model_cache_bytes),
      inference(registry, datasets, machine),
      jobs(store, datasets, registry, machine, clock),
      analyses(store, datasets, registry, jobs, machine, clock) {}

}  // namespace leadline::server
