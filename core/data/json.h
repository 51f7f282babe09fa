#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "absl/status/statusor.h"

namespace leadline {

// Protobuf's JSON mapping, with the fields named as in the protos. Zeros are written out, since a
// reader that knows no schema would take a missing yield for no yield.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, bool indented = false);

// {"code": "NOT_FOUND", "message": "..."}
std::string ErrorJson(const absl::Status& status);

// Fields may be named as in the protos, or in lowerCamelCase. An unknown one is refused.
absl::Status FromJson(const std::string& json, google::protobuf::Message& message);

}  // namespace leadline
