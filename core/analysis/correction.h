// Corrections to a model's confidence, fitted on held-out rows: temperature scaling (Guo et al.,
// 2017), Platt's sigmoid (1999) and isotonic regression (Zadrozny & Elkan, 2002).
#pragma once

#include <span>
#include <string>

#include "core/analysis/held_out.h"
#include "core/analysis/state.pb.h"

namespace leadline::analysis {

// `method` is "temperature", "platt" or "isotonic". The forecast must have probabilities.
absl::StatusOr<state::Correction> FitClassCorrection(const std::string& method, const Truth& truth,
                                                     const Forecast& forecast,
                                                     const Context& context);

// The factor on a regression's deviations that makes the errors likeliest.
absl::StatusOr<double> FitDeviationFactor(const Truth& truth, const Forecast& forecast);

// Checks `correction`, which is untrusted, against the model that it is for.
absl::Status CheckCorrection(const state::Correction& correction, const v1::ModelSchema& schema);

// A row's classes lie together. Curves also change the predicted classes, if any are given.
void CorrectClasses(const state::Correction& correction, int classes,
                    std::span<double> probabilities, std::span<double> predictions);

}  // namespace leadline::analysis
