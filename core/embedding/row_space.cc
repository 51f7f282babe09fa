#include "core/embedding/row_space.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/median.h"

namespace leadline {
namespace {

constexpr double kLargestDouble = std::numeric_limits<double>::max();

// The design measures from the means, but a direction is measured from zero.
void ToDirections(const Design& design, Matrix& rows) {
  Vector means(rows.cols());
  for (Index k = 0; k < rows.cols(); ++k) {
    const EncodedInput& input = design.encoder().inputs()[design.columns()[k].input];
    means[k] = input.centre / input.scale;
  }
  rows.rowwise() += means.transpose();
  // A row of zeros has no direction, and its rounding must not give it one.
  constexpr double kRounding = 1e-14;
  const double least = kRounding * means.stableNorm();
  Vector row(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) {
    row = rows.row(i);
    const double length = row.stableNorm();
    rows.row(i) = row / (length > least ? length : INFINITY);
  }
}

}  // namespace

RowSpace::RowSpace(Design design, bool cosine)
    : design_(std::move(design)), cosine_(cosine), origin_(Vector::Zero(design_.width())) {}

RowSpace RowSpace::Fit(const Design& design, const MatchedInputs& rows, bool cosine) {
  RowSpace space(design, cosine);
  // The median of a few rows. One wild reading would drag a mean far from all the others.
  constexpr Index kTypicalRows = 15;
  Matrix typical(std::min(kTypicalRows, rows.rows()), design.width());
  for (Index i = 0; i < typical.rows(); ++i) {
    typical.row(i) = space.Offsets(rows, i * rows.rows() / typical.rows(), 1);
  }
  for (Index k = 0; k < typical.cols(); ++k) {
    space.origin_[k] = Median(typical.col(k));
  }
  // The unit is a typical row's reach, or if most rows are the same, the furthest row's.
  double reach =
      Median((typical.rowwise() - space.origin_.transpose()).cwiseAbs().rowwise().maxCoeff());
  if (reach == 0) {
    const Index block = space.RowsPerBlock();
    Vector largest((rows.rows() + block - 1) / block);
    ParallelBlocks(rows.rows(), block, [&](Index begin, Index count) {
      largest[begin / block] = space.Offsets(rows, begin, count).cwiseAbs().maxCoeff();
    });
    reach = largest.maxCoeff();
  }
  // A power of two divides without rounding.
  space.unit_ = std::isnormal(reach) ? std::ldexp(1, std::ilogb(reach)) : 1;
  return space;
}

absl::StatusOr<RowSpace> RowSpace::Load(const state::RowSpace& state) {
  ASSIGN_OR_RETURN(Design design, Design::Load(state.design()));
  RowSpace space(std::move(design), state.cosine());
  space.origin_ = Vector::Map(state.origin().data(), state.origin_size());
  space.unit_ = state.unit();
  const Index width = space.design_.width();
  if (width == 0 || width > kMostCoordinates || space.origin_.size() != width ||
      !space.origin_.allFinite() || !std::isnormal(space.unit_) || space.unit_ < 0) {
    return absl::DataLossError("its scaling is not valid");
  }
  return space;
}

state::RowSpace RowSpace::Save() const {
  state::RowSpace state;
  *state.mutable_design() = design_.Save();
  state.set_cosine(cosine_);
  state.mutable_origin()->Add(origin_.begin(), origin_.end());
  state.set_unit(unit_);
  return state;
}

Index RowSpace::RowsPerBlock() const {
  return std::clamp<Index>((Index{1} << 16) / design_.width(), 8, 200);
}

Matrix RowSpace::Offsets(const MatchedInputs& rows, Index begin, Index count) const {
  Matrix block(count, design_.width());
  design_.Fill(rows, begin, block);
  if (cosine_) {
    ToDirections(design_, block);
  }
  block.rowwise() -= origin_.transpose();
  return block;
}

FloatPoints RowSpace::PointsOf(const MatchedInputs& rows, Index begin, Index count) const {
  const auto coordinate = [per_unit = 1 / unit_](double offset) {
    const double scaled = offset * per_unit;
    const double bounded =
        std::abs(scaled) < kLargestCoordinate ? scaled : std::copysign(kLargestCoordinate, scaled);
    // Adding zero turns -0 into 0, so that equal points have equal bytes.
    return static_cast<float>(bounded) + 0.0F;
  };
  FloatPoints points(design_.width(), count);
  ParallelBlocks(count, RowsPerBlock(), [&](Index at, Index size) {
    points.middleCols(at, size) = Offsets(rows, begin + at, size).transpose().unaryExpr(coordinate);
  });
  return points;
}

double RowSpace::InDesignUnits(float squared_distance) const {
  return std::min(squared_distance * unit_ * unit_, kLargestDouble);
}

absl::string_view BytesOf(const FloatPointsView& points, Index i) {
  return {reinterpret_cast<const char*>(points.col(i).data()), points.rows() * sizeof(float)};
}

void DropCopies(FloatPoints& points) {
  PointLookup seen;
  seen.reserve(points.cols());
  int32_t kept = 0;
  for (Index i = 0; i < points.cols(); ++i) {
    points.col(kept) = points.col(i);
    kept += seen.emplace(BytesOf(points, kept), kept).second ? 1 : 0;
  }
  points.conservativeResize(Eigen::NoChange, kept);
}

}  // namespace leadline
