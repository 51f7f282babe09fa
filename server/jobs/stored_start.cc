#include "server/jobs/stored_start.h"

#include "core/analysis/recalibrated_model.h"
#include "core/analysis/state.pb.h"
#include "core/base/status.h"
#include "core/model/options.h"

namespace leadline::server {

absl::StatusOr<StoredStart> LoadStart(Registry& registry, const v1::FitSpec& spec,
                                      const Cancelled& cancelled) {
  if (spec.start_from().empty()) {
    return StoredStart();
  }
  const absl::StatusOr<LoadedModel> loaded = registry.Load(spec.start_from(), cancelled);
  RETURN_IF_ERROR(Within("start_from", loaded.status()));
  v1::GetModelRequest exact;
  exact.set_model(loaded->reference);
  ASSIGN_OR_RETURN(v1::ModelVersion version, registry.Get(exact));
  state::Correction correction;
  return StoredStart{analysis::Uncorrected(loaded->model, correction), std::move(version)};
}

absl::Status Inherit(const StoredStart& start, const Algorithm& algorithm, v1::FitSpec& spec,
                     google::protobuf::Message& options) {
  const v1::ModelVersion& version = start.version;
  if (!algorithm.capabilities.continues) {
    return InvalidArgument("start_from: %s always fits afresh; leave it out", algorithm.name);
  }
  const std::unique_ptr<google::protobuf::Message> inherited(options.New());
  if (version.algorithm() != algorithm.name || !version.options().UnpackTo(inherited.get())) {
    return InvalidArgument("start_from: %s was fitted by %s, not %s; fit with that algorithm",
                           Quoted(spec.start_from()), version.algorithm(), algorithm.name);
  }
  OverlayOptions(options, *inherited);
  options.CopyFrom(*inherited);
  spec.set_start_from(absl::StrFormat("%s@%d", version.name(), version.version()));
  if (spec.targets().empty()) {
    *spec.mutable_targets() = version.schema().targets();
  }
  if (spec.task().empty() && !version.schema().classes().empty()) {
    spec.set_task("classification");
  }
  return absl::OkStatus();
}

}  // namespace leadline::server
