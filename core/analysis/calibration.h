// Whether a model is as often right as it says, and its correction if it is not.
#pragma once

#include <memory>
#include <string>

#include "core/analysis/subject.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::analysis {

struct Calibration {
  // Without `model` and `recalibrated`, which are for the caller to fill in.
  v1::CalibrateResponse response;
  // Given a method: the corrected model, and what was done to it, in words.
  std::shared_ptr<const Model> model;
  std::string description;
};

// `model` is the subject's. A new correction replaces any that the model has for that target.
absl::StatusOr<Calibration> Calibrate(const v1::CalibrateRequest& request, const Subject& subject,
                                      const std::shared_ptr<const Model>& model,
                                      const Context& context);

// The most bytes that it uses, with the saving of the model.
absl::StatusOr<int64_t> StudyBytes(const v1::CalibrateRequest& request, const Subject& subject);

}  // namespace leadline::analysis
