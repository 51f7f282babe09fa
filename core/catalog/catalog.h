// Every algorithm. A row here enrols it in the server and in the conformance suite.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/learner.h"

namespace leadline {

const std::vector<Algorithm>& Catalog();

// Never null. An unknown name gets a suggestion.
absl::StatusOr<const Algorithm*> FindAlgorithm(std::string_view name);

}  // namespace leadline
