// The stored version from which a fit goes on training.
#pragma once

#include <memory>

#include "core/model/learner.h"
#include "leadline/v1/job.pb.h"
#include "server/registry/registry.h"

namespace leadline::server {

struct StoredStart {
  // Without any recalibration. Null if the fit starts afresh.
  std::shared_ptr<const Model> model;
  v1::ModelVersion version{};
};

absl::StatusOr<StoredStart> LoadStart(Registry& registry, const v1::FitSpec& spec,
                                      const Cancelled& cancelled);

// Pins the spec to the start's version, and takes from it what the spec and options leave out.
absl::Status Inherit(const StoredStart& start, const Algorithm& algorithm, const Table& table,
                     v1::FitSpec& spec, google::protobuf::Message& options);

}  // namespace leadline::server
