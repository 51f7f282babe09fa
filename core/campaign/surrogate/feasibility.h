#pragma once

#include <memory>

#include "core/campaign/effort.h"
#include "core/campaign/surrogate/posterior.h"

namespace leadline::campaign {

// Learns where experiments can be run: a Gaussian-process classifier with a probit link, by
// expectation propagation (Rasmussen & Williams, 2006, section 3.6). Unlike a regression on the
// labels it needs no short lengthscale to make a sharp edge, so it rules out whole regions.
// `labels` is 1 for a run that worked and -1 for one that did not. Returns the latent function.
absl::StatusOr<Posterior> FitFeasibility(const std::shared_ptr<const Inputs>& inputs,
                                         const Matrix& points, const Vector& labels,
                                         CutOff& cut_off);

// The normal quantile of the chance that a run works, from the latent function's moments there.
double Safety(double mean, double deviation);

}  // namespace leadline::campaign
