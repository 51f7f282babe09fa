// Each kind of factor has a fit, which adds it to the state, and a load, which checks that state.
#pragma once

#include "core/distribution/factor.h"
#include "core/distribution/families.h"

namespace leadline {

inline constexpr int kMostJointInputs = 1000;

absl::Status FitNamed(const Family& family, int input, Fitting& fitting);
LoadedFactor LoadNamed(const state::DistributionFactor::Named& state);
// Of a factor that has been loaded.
double Cumulative(const state::DistributionFactor::Named& state, double x);

absl::Status FitCategories(int input, Fitting& fitting);
LoadedFactor LoadCategories(const state::DistributionFactor::Categories& state,
                            const v1::ColumnSchema& input);

// With gaps, by expectation-maximisation (Dempster, Laird & Rubin, 1977).
absl::Status FitNormal(std::span<const int> inputs, Fitting& fitting);
LoadedFactor LoadNormal(const state::DistributionFactor::JointNormal& state, Index inputs);

// Those of `features` that the options' log_likelihood names. The factor is over all the inputs.
absl::StatusOr<std::vector<const Column*>> ColumnsInLikelihood(
    const v1::DistributionOptions& options, const std::vector<const Column*>& features);
absl::Status FitLikelihood(Fitting& fitting);
LoadedFactor LoadLikelihood(const state::DistributionFactor::Likelihood& state,
                            const InputSchemas& inputs);

}  // namespace leadline
