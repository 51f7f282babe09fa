#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/data_flags.h"
#include "leadline/v1/job.pb.h"

namespace leadline::cli {

// The flags of a command that starts a job: its table, the columns' roles and its model's name.
class SpecFlags {
 public:
  explicit SpecFlags(Command& command);

  // Fills in `spec`, which is part of `request`, starts the job and, unless told not to, shows how
  // it ends.
  absl::Status RunJob(Connection& server, const std::string& method,
                      google::protobuf::Message& request, v1::FitSpec& spec) const;

 private:
  const std::vector<std::string>& targets_;
  const std::vector<std::string>& features_;
  const std::optional<std::string>& weights_;
  const std::optional<std::string>& task_;
  const std::optional<std::string>& start_;
  const std::optional<std::string>& name_;
  const std::optional<int>& seed_;
  const bool& detach_;
  DataFlags data_;
};

}  // namespace leadline::cli
