// How an Ensemble finds the leaves of its small trees without walking them.
#include <algorithm>

#include "core/numeric/lanes.h"
#include "core/tree/ensemble.h"

namespace leadline::tree {

void Ensemble::AddGates() {
  const uint32_t root = roots_.back().step;
  const auto listed = [](const Step& step) { return step.kind() == kCategoryList; };
  if (steps_.size() - root <= kSmallTree &&
      std::none_of(steps_.begin() + root, steps_.end(), listed)) {
    AddGatesBelow(root);
    std::ranges::sort(std::span(gates_).subspan(starts_.back().gate), {},
                      [](const Gate& gate) { return gate.step.kind(); });
  }
  starts_.push_back({static_cast<uint32_t>(gates_.size()), static_cast<uint32_t>(leaves_.size())});
}

uint64_t Ensemble::AddGatesBelow(uint32_t at) {
  const Step& step = steps_[at];
  if (step.is_leaf()) {
    leaves_.push_back(step);
    return uint64_t{1} << (leaves_.size() - 1 - starts_.back().leaf);
  }
  const uint64_t left = AddGatesBelow(step.left);
  gates_.push_back({step, left});
  return left | AddGatesBelow(step.left + 1);
}

void Ensemble::Sweep(Index tree, const double* tiles, bool plain, Closed& closed) const {
  using FourMasks = int64_t __attribute__((vector_size(32)));
  constexpr int kVectors = kSweptRows / 4;
  const Index size = tile_size();
  std::array<FourMasks, kVectors> masks = {};
  const Gate* gate = gates_.data() + starts_[tree].gate;
  const Gate* const end = gates_.data() + starts_[tree + 1].gate;
  const auto close = [&](Kind kind, auto goes_right) {
    for (; gate != end && (plain || gate->step.kind() == kind); ++gate) {
      const double* line = tiles + gate->step.line();
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        const auto cells = LoadLanes<FourDoubles>(line + i / 2 * size + i % 2 * 4);
        masks[i] |= goes_right(cells, gate->step.number) & static_cast<int64_t>(gate->closes);
      }
    }
  };
  close(kGapsLeft, [](FourDoubles cells, double threshold) { return cells > threshold; });
  close(kGapsRight, [](FourDoubles cells, double threshold) { return ~(cells <= threshold); });
  close(kCategoryMask, [](FourDoubles cells, double mask) {
    return (std::bit_cast<FourMasks>(cells) & std::bit_cast<int64_t>(mask)) != 0;
  });
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    StoreLanes(masks[i], &closed[4 * i]);
  }
}

}  // namespace leadline::tree
