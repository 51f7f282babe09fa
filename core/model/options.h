// Options are declared once, by the OptionRule on each field. These read those declarations.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace leadline {

// The options of such a message. A field that is a single message is a group, whose own fields
// count instead. The functions below take those too.
std::vector<const google::protobuf::FieldDescriptor*> DeclaredOptions(
    const google::protobuf::Descriptor& options);
// Null if there is none of that name.
const google::protobuf::FieldDescriptor* FindOption(const google::protobuf::Descriptor& options,
                                                    std::string_view name);
// The group in `options` that holds the option, or else `options` itself.
google::protobuf::Message& HolderOf(const google::protobuf::FieldDescriptor& option,
                                    google::protobuf::Message& options);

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
