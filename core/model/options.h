// Options are declared once, by the OptionRule on each field. These read those declarations.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace leadline {

// Fills in each default, and refuses a value that breaks its rule, by name.
absl::Status ResolveOptions(google::protobuf::Message& options);

// Sets an option, or adds to a list, from its value as the command line would spell it. Numbers are
// separated by commas, and texts or entries such as "x=0,1" by semicolons.
absl::Status ParseOption(const google::protobuf::FieldDescriptor& option, const std::string& text,
                         google::protobuf::Message& options);

// Replaces those of `options` that are set in `given`.
void OverlayOptions(const google::protobuf::Message& given, google::protobuf::Message& options);

// An option that is set to the name of a column, which is then not a feature.
struct ColumnOption {
  std::string option;
  std::string column;
};
std::vector<ColumnOption> ColumnOptions(const google::protobuf::Message& options);

}  // namespace leadline
