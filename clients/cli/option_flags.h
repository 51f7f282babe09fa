#pragma once

#include <string>
#include <utility>
#include <vector>

#include "clients/cli/command.h"
#include "google/protobuf/descriptor.h"

namespace leadline::cli {

// A flag for each field of an options message, with the help in its rule.
class OptionFlags {
 public:
  OptionFlags(Command& command, const google::protobuf::Descriptor& options);

  // Sets the options that the user gave.
  absl::Status Fill(google::protobuf::Message& options) const;

 private:
  std::vector<std::pair<const google::protobuf::FieldDescriptor*, const std::vector<std::string>*>>
      flags_;
};

}  // namespace leadline::cli
