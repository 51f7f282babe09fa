#pragma once

#include "core/numeric/neighbours.h"

namespace leadline {

// How well a map keeps each point's nearest neighbours: 10, or under half the points if that is
// fewer. Past 1,000 points, both figures are estimated from that many.
struct MapQuality {
  // The share of a point's neighbours on the map that are its neighbours in the data.
  double neighbours_kept = 1;
  // Venna and Kaski's (2001). It falls from 1 with how far down the data's ranking the others are,
  // and is about 0.5 for a random map.
  double trustworthiness = 1;

  // `index` holds `points`.
  static absl::StatusOr<MapQuality> Of(const FloatPoints& points, const NeighbourIndex& index,
                                       const FloatPoints& map, const Context& context);
};

}  // namespace leadline
