#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "core/data/design.h"
#include "core/embedding/state.pb.h"
#include "core/numeric/neighbours.h"

namespace leadline {

// Turns rows into points for a neighbour search. They are measured from a typical row, in a unit
// that suits the data, so single precision serves at any offset or scale. A row always gives the
// same point, bit for bit. A wild reading is cut back to kLargestCoordinate.
class RowSpace {
 public:
  // With `cosine`, only a row's direction from zero counts.
  static RowSpace Fit(const Design& design, const MatchedInputs& rows, bool cosine);
  // Checks `state`, which is untrusted.
  static absl::StatusOr<RowSpace> Load(const state::RowSpace& state);
  [[nodiscard]] state::RowSpace Save() const;

  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] FloatPoints PointsOf(const MatchedInputs& rows, Index begin, Index count) const;
  [[nodiscard]] double InDesignUnits(float squared_distance) const;

 private:
  RowSpace(Design design, bool cosine);

  [[nodiscard]] Index RowsPerBlock() const;
  // A row for each, from the origin, in the design's units.
  [[nodiscard]] Matrix Offsets(const MatchedInputs& rows, Index begin, Index count) const;

  Design design_;
  bool cosine_;
  Vector origin_;
  double unit_ = 1;
};

// Finds a point by its coordinates. The keys refer to the points, which must stay where they are.
using PointLookup = absl::flat_hash_map<absl::string_view, int32_t>;
absl::string_view BytesOf(const FloatPointsView& points, Index i);

// Keeps the first of each set of equal points, in order.
void DropCopies(FloatPoints& points);

}  // namespace leadline
