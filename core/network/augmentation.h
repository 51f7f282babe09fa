// Random changes to a row that should not change what it means.
#pragma once

#include <string>

#include "core/base/random.h"
#include "core/network/inputs.h"

namespace leadline::network {

// Each is the most that is done, and 0 for none.
struct Augmentation {
  // Of the signal. A share of its side; degrees; a share of its size.
  double shift = 0;
  double rotate = 0;
  double zoom = 0;
  // Chances.
  double flip = 0;
  double flip_vertical = 0;
  // A share of its values.
  double contrast = 0;
  // The side of a blanked block, as a share of the signal's.
  double cutout = 0;
  // Of every value. A deviation, and the chances of becoming the mean, or another row's value.
  double noise = 0;
  double mask = 0;
  double swap = 0;

  bool operator==(const Augmentation&) const = default;

  // From the option `augment`. It refuses what the layout cannot take.
  static absl::StatusOr<Augmentation> Of(
      const google::protobuf::RepeatedPtrField<std::string>& given, const RowLayout& layout);

  // Changes each row of `values`, which came from `examples`.
  void Apply(const Tensor& values, const Examples& examples, Random& random) const;
};

}  // namespace leadline::network
