// The model that t-SNE and UMAP both make: the training rows, and their places on a map.
#pragma once

#include <memory>

#include "core/embedding/state.pb.h"
#include "core/model/model.h"

namespace leadline {

inline constexpr int kMostMapComponents = 100;

// The most memory that the model of `state` takes. `state` is untrusted.
int64_t MapBytes(const state::NeighbourMap& state);

// Checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> LoadMap(state::NeighbourMap state,
                                                     const Context& context);

}  // namespace leadline
