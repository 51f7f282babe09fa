// Compares a few points with a panel: sixteen others, held with their first numbers side by side,
// then their second, and so on. All the sums stay in registers.
#pragma once

#include <cstddef>

#include "core/numeric/lanes.h"

namespace leadline {

inline constexpr int kPanelVectors = 2;
inline constexpr int kPanelPoints = 8 * kPanelVectors;

template <int Count>
struct PanelSums {
  EightFloats of[Count][kPanelVectors];
};

// Squared distances, or else dot products, over the first `width` numbers.
template <bool Distance, int Count>
[[gnu::always_inline]] inline PanelSums<Count> CompareWithPanel(const float* const* points,
                                                                const float* panel,
                                                                std::ptrdiff_t width) {
  PanelSums<Count> sums = {};
  for (std::ptrdiff_t k = 0; k < width; ++k, panel += kPanelPoints) {
#pragma GCC unroll 4
    for (int p = 0; p < Count; ++p) {
#pragma GCC unroll 2
      for (int v = 0; v < kPanelVectors; ++v) {
        const auto own = LoadLanes<EightFloats>(panel + 8 * v);
        if constexpr (Distance) {
          const EightFloats gap = own - points[p][k];
          sums.of[p][v] += gap * gap;
        } else {
          sums.of[p][v] += own * points[p][k];
        }
      }
    }
  }
  return sums;
}

}  // namespace leadline
