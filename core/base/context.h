#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "absl/status/status.h"
#include "core/base/random.h"

namespace leadline {

// What a computation needs from whoever runs it: a seed, a way to be stopped, and somewhere to
// report progress. Both callbacks may be called from several threads at once.
struct Context {
  uint64_t seed = 0;
  std::function<bool()> cancelled = nullptr;
  std::function<void(double fraction, double loss)> on_progress = nullptr;

  [[nodiscard]] Random Stream(std::string_view name, uint64_t index = 0) const {
    return Random(seed, name, index);
  }

  // Fails once cancelled. Long work calls this or Step several times a second.
  [[nodiscard]] absl::Status Check() const {
    return cancelled && cancelled() ? absl::CancelledError("the work was cancelled")
                                    : absl::OkStatus();
  }

  // Reports progress, from 0 to 1, and fails once cancelled.
  [[nodiscard]] absl::Status Step(double fraction, double loss) const {
    if (on_progress) {
      on_progress(fraction, loss);
    }
    return Check();
  }
};

}  // namespace leadline
