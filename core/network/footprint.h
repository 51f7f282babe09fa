// The size of a network, the limits on it, and running it over many rows.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/network/layout.h"
#include "core/network/state.pb.h"

namespace leadline::network {

// Of each member of an ensemble.
using SavedWeights = google::protobuf::RepeatedPtrField<state::Weights>;

struct Footprint {
  Index parameters = 0;
  // The memory of the largest row's forward pass, and the work of a usual one's.
  Cost row;

  // Runs `forward` on a tape that only measures. Refuses a network that is too large.
  static absl::StatusOr<Footprint> Of(Index parameters, int members,
                                      absl::FunctionRef<void(Tape&)> forward);

  // Checks saved weights, which are untrusted.
  [[nodiscard]] absl::Status Check(const SavedWeights& members) const;

  // Calls body(tape, begin, count) in parallel, on runs of rows that suit the cache and depend on
  // the footprint alone. The body resets the tape.
  absl::Status ForShards(Index rows, const Context& context,
                         absl::FunctionRef<void(Tape&, Index begin, Index count)> body) const;
};

}  // namespace leadline::network
