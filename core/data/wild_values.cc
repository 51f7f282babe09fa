#include "core/data/wild_values.h"

#include <cmath>

#include "core/base/status.h"
#include "core/data/encoder.h"

namespace leadline {

std::optional<WildValues> WildValues::In(const Eigen::Ref<const Vector>& numbers) {
  // At most one reading in 16 can be so many deviations out.
  constexpr double kFar = 4;
  constexpr double kLeastFall = 10;
  // A sparse column, such as a word's count, has its meaning in its few large values. The mean
  // distance of the rest from their centre is under this share of their deviation.
  constexpr double kSparse = 0.5;
  const Spread all = Spread::Of(numbers);
  const auto far = (numbers.array() - all.centre).abs() > kFar * all.scale;
  const Index count = far.count();
  if (count == 0) {
    return std::nullopt;
  }
  const Vector others = far.select(NAN, numbers);
  const Spread usual = Spread::Of(others);
  if (usual.constant || all.scale < kLeastFall * usual.scale ||
      Spread::Of(Vector((others.array() - usual.centre).abs())).centre < kSparse * usual.scale) {
    return std::nullopt;
  }
  Index furthest = 0;
  far.select((numbers.array() - all.centre).abs(), 0).maxCoeff(&furthest);
  return WildValues{count, numbers[furthest], usual.scale};
}

std::string WildValues::Warning(const std::string& column) const {
  return absl::StrFormat(
      "column %s is wild in %d of its rows, as far out as %s, so the rest look alike; if those "
      "are faults, make them gaps, and otherwise take logarithms",
      Quoted(column), count, NumberText(furthest));
}

}  // namespace leadline
