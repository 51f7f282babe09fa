#pragma once

#include "core/base/context.h"

namespace leadline {

// The context for one of several equal stages of some work. `whole` must outlive it.
inline Context StageOf(const Context& whole, double stage, double stages) {
  Context part = whole;
  part.on_progress = [&whole, stage, stages](double fraction, double loss) {
    if (whole.on_progress) {
      whole.on_progress((stage + fraction) / stages, loss);
    }
  };
  return part;
}

}  // namespace leadline
