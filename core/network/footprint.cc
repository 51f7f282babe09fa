#include "core/network/footprint.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::network {

absl::StatusOr<Footprint> Footprint::Of(Index parameters, int members,
                                        absl::FunctionRef<void(Tape&)> forward) {
  constexpr double kMostWeights = 1e8;
  constexpr double kMostRowBytes = 1 << 30;
  if (static_cast<double>(parameters) * members > kMostWeights) {
    return InvalidArgument(
        "the model would have %.3g weights, and the limit is %.0g; use fewer or narrower layers, "
        "fewer members, or smaller inputs",
        static_cast<double>(parameters) * members, kMostWeights);
  }
  Tape tape;
  tape.ResetToMeasure();
  forward(tape);
  if (tape.cost().bytes > kMostRowBytes) {
    return InvalidArgument(
        "one row would take %.3g GiB on its way through the network, and the limit is 1; use fewer "
        "or narrower layers, or smaller inputs",
        tape.cost().bytes / kMostRowBytes);
  }
  return Footprint{parameters, tape.cost()};
}

absl::Status Footprint::Check(const SavedWeights& members) const {
  const auto sound = [&](const state::Weights& weights) {
    return weights.values_size() == parameters &&
           Eigen::ArrayXf::Map(weights.values().data(), parameters).allFinite();
  };
  return !members.empty() && std::ranges::all_of(members, sound)
             ? absl::OkStatus()
             : absl::DataLossError("its weights do not fit its layers");
}

absl::Status Footprint::ForShards(Index rows, const Context& context,
                                  absl::FunctionRef<void(Tape&, Index, Index)> body) const {
  constexpr double kShardBytes = 1 << 20;
  constexpr double kMostRows = 240;
  // Each task makes a tape, and reuses it.
  constexpr Index kMostTasks = 64;
  const auto shard = static_cast<Index>(std::clamp(kShardBytes / row.bytes, 1.0, kMostRows));
  const Index shards = (rows + shard - 1) / shard;
  const Index tasks = std::min(shards, kMostTasks);
  ParallelFor(tasks, [&](Index task) {
    const autodiff::FlushSubnormals flush;
    Tape tape;
    for (Index i = shards * task / tasks; i < shards * (task + 1) / tasks && context.Check().ok();
         ++i) {
      body(tape, i * shard, std::min(shard, rows - i * shard));
    }
  });
  return context.Check();
}

}  // namespace leadline::network
