#include "core/embedding/one_pass.h"

#include <cmath>

#include "core/base/status.h"
#include "core/numeric/gram.h"

namespace leadline {
namespace {

// A design for evenly spaced rows, whose centres are close to those of them all.
std::optional<Design> DesignOfSample(const TrainingData& data) {
  constexpr int64_t kSample = 64;
  constexpr int64_t kLeastRows = 8192;
  if (data.table->rows() < kLeastRows || !data.weights.empty()) {
    return std::nullopt;
  }
  std::vector<int64_t> rows(kSample);
  for (int64_t i = 0; i < kSample; ++i) {
    rows[i] = i * data.table->rows() / kSample;
  }
  std::vector<Column> sample;
  std::vector<const Column*> features;
  sample.reserve(data.features.size());
  for (const Column* feature : data.features) {
    features.push_back(&sample.emplace_back(feature->Take(rows)));
    if (feature->is_text() || sample.back().gaps() > 0) {
      return std::nullopt;
    }
  }
  std::vector<std::string> warnings;
  absl::StatusOr<Design> design = Design::Fit(features, Scaling::kStandard, warnings);
  return design.ok() && warnings.empty() ? std::optional(*std::move(design)) : std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<DesignProducts>> ProductsInOnePass(const TrainingData& data,
                                                                Scaling scaling,
                                                                const Context& context) {
  const std::optional<Design> rough = DesignOfSample(data);
  if (!rough) {
    return std::nullopt;
  }
  const Index rows = data.table->rows();
  const Index width = rough->width();
  state::Design state = rough->Save();
  auto centres = Vector::Map(state.mutable_encoder()->mutable_centres()->mutable_data(), width);
  auto scales = Vector::Map(state.mutable_encoder()->mutable_scales()->mutable_data(), width);
  const auto fill = [&](Index begin, MatrixView block, const MatrixView& /*sum*/) {
    Index k = 0;
    for (const Column* feature : data.features) {
      const Index step = feature->width();
      for (Index entry = 0; entry < step; ++entry, ++k) {
        const InputValues values = {.numbers = &feature->numbers[entry], .stride = step};
        EncodedInput{"", false, centres[k]}.Standardise(values, begin, block.col(k));
      }
    }
    block.col(width).setOnes();
  };
  ASSIGN_OR_RETURN(const Matrix sums, StreamedGram(rows, width + 1, context, fill));
  const Vector shifts = sums.row(width).head(width) / rows;
  Matrix products = sums.topLeftCorner(width, width) - rows * shifts * shifts.transpose();
  const Eigen::ArrayXd deviations = (products.diagonal() / rows).cwiseSqrt();
  centres += shifts;
  // A gap, a huge value, a constant or a misleading sample each fails one of these.
  constexpr double kNearlyConstant = 1e-14;
  const auto sizes = centres.array().abs();
  if (!(sizes + deviations * std::sqrt(rows) < kLargestToSquare &&
        shifts.array().abs() < deviations &&
        deviations > (kNearlyConstant * sizes).max(1 / kLargestToSquare))
           .all()) {
    return std::nullopt;
  }
  scales.setOnes();
  if (scaling == Scaling::kStandard) {
    scales = deviations;
    products.array() /= (scales * scales.transpose()).array();
  }
  ASSIGN_OR_RETURN(Design design, Design::Load(state));
  return DesignProducts{std::move(design), std::move(products)};
}

}  // namespace leadline
