// Studies of a fitted model, through its predictions alone. Each takes its seed from the context,
// and comes with the most bytes that it will use. A reply's `model` is left for the caller.
#pragma once

#include <cstdint>

#include "core/analysis/subject.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::analysis {

// Every metric of the model's task, from one prediction of the rows.
absl::StatusOr<v1::EvaluateResponse> Study(const v1::EvaluateRequest& request,
                                           const Subject& subject, const Context& context);
absl::StatusOr<int64_t> StudyBytes(const v1::EvaluateRequest& request, const Subject& subject);

// The rest change one row at a time, so they need a model whose rows are independent.

// Permutation importance (Breiman, 2001): inputs x repeats predictions of the rows.
absl::StatusOr<v1::ImportanceResponse> Study(const v1::ImportanceRequest& request,
                                             const Subject& subject, const Context& context);
absl::StatusOr<int64_t> StudyBytes(const v1::ImportanceRequest& request, const Subject& subject);

// Forward differences, one input at a time: a prediction of the rows for each.
absl::StatusOr<v1::SensitivityResponse> Study(const v1::SensitivityRequest& request,
                                              const Subject& subject, const Context& context);
absl::StatusOr<int64_t> StudyBytes(const v1::SensitivityRequest& request, const Subject& subject);

// The model's own Shapley values if it has them. Otherwise they are sampled along random orders of
// the inputs (Strumbelj & Kononenko, 2014), with 2 x samples x inputs predictions for each row.
absl::StatusOr<v1::ShapleyResponse> Study(const v1::ShapleyRequest& request, const Subject& subject,
                                          const Context& context);
absl::StatusOr<int64_t> StudyBytes(const v1::ShapleyRequest& request, const Subject& subject);

}  // namespace leadline::analysis
