#include "server/jobs/stored_start.h"

#include <algorithm>

#include "core/analysis/recalibrated_model.h"
#include "core/analysis/state.pb.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/model/options.h"

namespace leadline::server {
namespace {

// The stored weights expect each column in the part that it played before.
absl::Status CheckColumns(const v1::ModelSchema& stored, const v1::FitSpec& spec) {
  std::vector<std::string> inputs(stored.inputs_size());
  std::ranges::transform(stored.inputs(), inputs.begin(), &v1::ColumnSchema::name);
  std::vector<std::string> features(spec.features().begin(), spec.features().end());
  std::ranges::sort(inputs);
  std::ranges::sort(features);
  if (!features.empty() && features != inputs) {
    return InvalidArgument("features: start_from has other inputs; leave them out, or fit afresh");
  }
  for (int i = 0; i < spec.targets_size(); ++i) {
    const std::string& target = spec.targets(i);
    if (std::ranges::binary_search(inputs, target)) {
      return InvalidArgument("targets: %s is an input of start_from; fit afresh", Quoted(target));
    }
    const auto before = std::ranges::find(stored.targets(), target);
    if (before != stored.targets().end() && before - stored.targets().begin() != i) {
      return InvalidArgument("targets: start_from has %s in another place; give them as %s",
                             Quoted(target),
                             QuotedList({stored.targets().begin(), stored.targets().end()}));
    }
  }
  return absl::OkStatus();
}

}  // namespace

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

absl::Status Inherit(const StoredStart& start, const Algorithm& algorithm, const Table& table,
                     v1::FitSpec& spec, google::protobuf::Message& options) {
  const v1::ModelVersion& version = start.version;
  if (!algorithm.capabilities.continues) {
    return InvalidArgument("start_from: %s always fits afresh; leave it out", algorithm.name);
  }
  const std::unique_ptr<google::protobuf::Message> inherited(options.New());
  if (version.algorithm() != algorithm.name || !version.options().UnpackTo(inherited.get())) {
    return InvalidArgument("start_from: %s was fitted by %s, not %s; fit with that algorithm",
                           Quoted(spec.start_from()), version.algorithm(), algorithm.name);
  }
  RETURN_IF_ERROR(CheckColumns(version.schema(), spec));
  OverlayOptions(options, *inherited);
  options.CopyFrom(*inherited);
  spec.set_start_from(absl::StrFormat("%s@%d", version.name(), version.version()));
  const auto& targets = version.schema().targets();
  const bool unlabelled = algorithm.capabilities.optional_target &&
                          !algorithm.capabilities.regression && !targets.empty() &&
                          table.Find(targets[0]) == nullptr;
  if (spec.targets().empty() && !unlabelled) {
    *spec.mutable_targets() = targets;
  }
  if (spec.task().empty() && !version.schema().classes().empty()) {
    spec.set_task("classification");
  }
  return absl::OkStatus();
}

}  // namespace leadline::server
