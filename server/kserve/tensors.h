// Between the Open Inference Protocol's tensors and tables.
#pragma once

#include "absl/status/statusor.h"
#include "leadline/v1/model.pb.h"
#include "server/kserve/open_inference.pb.h"

namespace leadline::server {

// Each input is a column of its name, whose first index is the row. A lone input of another name
// stands for all of the model's inputs, in their order.
absl::StatusOr<v1::Table> TableOfInputs(const inference::ModelInferRequest& request,
                                        const v1::ModelSchema& schema);

// Adds a column as an output, of FP64 or BYTES.
void AddOutputTensor(const v1::Column& column, inference::ModelInferResponse& response);

}  // namespace leadline::server
