// Finds a hidden Markov model for some sequences, from several starts.
#pragma once

#include <optional>

#include "core/markov/baum_welch.h"
#include "core/markov/hmm_plan.h"
#include "core/markov/resolution.h"

namespace leadline::markov {

class HmmSearch {
 public:
  // Past this many steps, the starts compete on a sample. Up to it, they run side by side.
  static constexpr Index kMostContestSteps = 32'768;
  static constexpr Index kStartsAtOnce = 8;

  // All must outlive it.
  HmmSearch(const Steps& steps, const HmmPlan& plan, const v1::HmmOptions& options);

  // The starts take some steps each, and the best of them is run to the end.
  [[nodiscard]] absl::StatusOr<HmmFit> Fit(Index states, const Context& context) const;

  [[nodiscard]] double Bic(const HmmFit& fit) const;
  // Only the ridge holds some state open, so the likelihood means little.
  [[nodiscard]] bool HasCollapsed(const HmmFit& fit) const;

 private:
  // The log-likelihood, less what comes only of rounded readings.
  [[nodiscard]] double Merit(const HmmFit& fit) const;
  [[nodiscard]] absl::StatusOr<Hmm> Start(Index states, int index, const Context& context) const;
  absl::Status PlaceGaussians(int index, const Context& context, Hmm& hmm) const;

  const Steps& steps_;
  const HmmPlan& plan_;
  const int starts_;
  const Resolution resolution_;
  Training training_;
  // How often each symbol occurs, plus one.
  Vector frequencies_;
  std::optional<Steps> sample_;
};

}  // namespace leadline::markov
