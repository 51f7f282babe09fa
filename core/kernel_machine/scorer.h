#pragma once

#include <optional>
#include <vector>

#include "core/base/context.h"
#include "core/kernel_machine/packed_points.h"
#include "core/kernel_machine/primal.h"
#include "core/kernel_machine/state.pb.h"

namespace leadline::kernel_machine {

using Decisions = google::protobuf::RepeatedPtrField<state::Decision>;
using Layout = state::KernelMachine::Layout;

// A regression has 0 classes.
int CountDecisions(Layout layout, int classes);

// Works out a machine's decisions at new points. Each kept point's kernel values are made once,
// however many decisions use them.
class Scorer {
 public:
  // How many points it is best given at a time.
  static constexpr Index kBlock = 64;

  // The decisions weigh `primal` features if there are any, or else `points`. They must be valid,
  // and the arguments must outlive it.
  Scorer(const Decisions& decisions, Layout layout, int classes, const PackedPoints& points,
         const std::optional<PrimalFeatures>& primal);

  // A row for each point, with each class's margin or a regression's value. Among one-vs-one
  // decisions, a class's margin is its least against any other. Once cancelled, it is meaningless.
  [[nodiscard]] Matrix Margins(const ConstMatrixView& at, const Context& context) const;

 private:
  struct Use {
    int32_t decision;
    double coefficient;
  };

  [[nodiscard]] Matrix DualSums(const ConstMatrixView& at, const Context& context) const;
  [[nodiscard]] Matrix PrimalSums(const ConstMatrixView& at) const;

  const Decisions& decisions_;
  const Layout layout_;
  const int classes_;
  const PackedPoints& points_;
  const std::optional<PrimalFeatures>& primal_;
  // Point i has the uses from starts_[i] up to starts_[i + 1].
  std::vector<int32_t> used_;
  std::vector<int64_t> starts_;
  std::vector<Use> uses_;
};

}  // namespace leadline::kernel_machine
