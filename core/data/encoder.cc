#include "core/data/encoder.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline {
namespace {

constexpr double kSmallest = 1 / kLargestToSquare;
// Numbers that differ by less than this share of their size differ only by rounding.
constexpr double kRounding = 1e-15;

// The spread of each value in the column's rows.
absl::StatusOr<std::vector<Spread>> SpreadsOf(const Column& column) {
  if (column.is_text()) {
    return std::vector<Spread>{{.constant = column.levels.size() <= 1}};
  }
  const auto tensors = Matrix::Map(column.numbers.data(), column.width(), column.rows());
  std::vector<Spread> spreads(column.width());
  ParallelBlocks(column.width(), ColumnsPerTask(column.rows()), [&](Index first, Index count) {
    for (Index k = first; k < first + count; ++k) {
      spreads[k] = Spread::Of(tensors.row(k).transpose());
    }
  });
  // No number is further from the mean than this, so most columns need no second look.
  const auto surely_small = [&](const Spread& spread) {
    return std::abs(spread.centre) + spread.scale * std::sqrt(column.rows()) < kLargestToSquare;
  };
  if (!std::ranges::all_of(spreads, surely_small)) {
    RETURN_IF_ERROR(CheckMagnitudes(column));
  }
  return spreads;
}

// Images have hundreds of blank pixels, and a warning for each would bury the others.
void WarnOfConstants(const std::vector<std::string>& names, std::vector<std::string>& warnings) {
  constexpr size_t kMostListed = 5;
  if (names.size() > kMostListed) {
    warnings.push_back(absl::StrFormat(
        "%d columns are constant, so their effects cannot be learned: %s, %s, %s and others",
        names.size(), names[0], names[1], names[2]));
    return;
  }
  for (const std::string& name : names) {
    warnings.push_back(
        absl::StrFormat("column %s is constant, so its effect cannot be learned", name));
  }
}

}  // namespace

Spread Spread::Of(const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& numbers) {
  // Two passes over each block that fits the cache, merged as by Chan, Golub and LeVeque. The
  // numbers are taken relative to the first, so nothing is lost to a large offset.
  constexpr Index kBlock = 256;
  Eigen::Array<double, kBlock, 1> kept;
  const auto first =
      std::find_if(numbers.begin(), numbers.end(), [](double x) { return !std::isnan(x); });
  const double origin = first == numbers.end() ? 0 : *first;
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (Index begin = 0; begin < numbers.size(); begin += kBlock) {
    Index size = std::min(kBlock, numbers.size() - begin);
    if (numbers.innerStride() == 1) {
      // Otherwise the memory would stand idle during the passes.
      for (Index at = begin + 2 * kBlock; at < std::min(begin + 3 * kBlock, numbers.size());
           at += 8) {
        __builtin_prefetch(numbers.data() + at);
      }
      kept.head(size) = Eigen::ArrayXd::Map(numbers.data() + begin, size) - origin;
    } else {
      kept.head(size) = numbers.segment(begin, size).array() - origin;
    }
    double sum = kept.head(size).sum();
    if (std::isnan(sum)) {
      size =
          std::remove_if(kept.data(), kept.data() + size, [](double x) { return std::isnan(x); }) -
          kept.data();
      sum = kept.head(size).sum();
    }
    if (size > 0) {
      const double shift = sum / size - mean;
      squares += (kept.head(size) - sum / size).square().sum() +
                 shift * shift * count * size / (count + size);
      count += size;
      mean += shift * size / count;
    }
  }
  mean += origin;
  const double deviation = std::sqrt(squares / std::max(count, 1.0));
  if (!(deviation <= std::max(kRounding * std::abs(mean), kSmallest))) {
    return {mean, deviation, false};
  }
  return {mean, std::abs(mean) > kSmallest ? std::abs(mean) : 1, true};
}

void EncodedInput::Standardise(const InputValues& values, Index begin,
                               Eigen::Ref<Vector> out) const {
  const double* first = values.numbers + begin * values.stride;
  if (values.stride == 1) {
    out = (Eigen::ArrayXd::Map(first, out.size()) - centre) * (1 / scale);
  } else {
    out = (Eigen::ArrayXd::Map(first, out.size(), Eigen::InnerStride<>(values.stride)) - centre) *
          (1 / scale);
  }
  if (values.gaps > 0) {
    out = out.array().isNaN().select(0, out);
  }
}

absl::StatusOr<Encoder> Encoder::Fit(const std::vector<const Column*>& features,
                                     std::vector<std::string>& warnings, Scaling scaling) {
  const int64_t rows = features.empty() ? 0 : features[0]->rows();
  std::vector<absl::StatusOr<std::vector<Spread>>> spreads(features.size());
  ParallelBlocks(features.size(), ColumnsPerTask(rows), [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      spreads[i] = SpreadsOf(*features[i]);
    }
  });
  state::Encoder state;
  *state.mutable_inputs() = DescribeInputs(features, warnings);
  std::vector<std::string> constants;
  for (size_t i = 0; i < features.size(); ++i) {
    RETURN_IF_ERROR(spreads[i].status());
    for (const Spread& spread : *spreads[i]) {
      state.add_centres(spread.centre);
      state.add_scales(scaling == Scaling::kStandard ? spread.scale : 1);
    }
    if (rows > 1 && std::ranges::all_of(*spreads[i], &Spread::constant)) {
      constants.push_back(Quoted(features[i]->name));
    }
  }
  WarnOfConstants(constants, warnings);
  return Load(std::move(state));
}

absl::StatusOr<Encoder> Encoder::Load(state::Encoder state) {
  ASSIGN_OR_RETURN(const Index count, CountInputs(state.inputs()));
  const auto centres = Eigen::ArrayXd::Map(state.centres().data(), state.centres_size());
  const auto scales = Eigen::ArrayXd::Map(state.scales().data(), state.scales_size());
  if (count == 0 || centres.size() != count || scales.size() != count || !centres.allFinite() ||
      !scales.allFinite() || (scales <= 0).any()) {
    return absl::DataLossError("its scaling of the inputs is damaged");
  }
  Encoder encoder;
  for (const v1::ColumnSchema& schema : state.inputs()) {
    const Column shaped{.shape = {schema.shape().begin(), schema.shape().end()}};
    for (Index k = 0; k < shaped.width(); ++k) {
      const Index i = encoder.inputs_.size();
      encoder.inputs_.push_back(
          {schema.name(), schema.type() == v1::COLUMN_TYPE_TEXT, centres[i], scales[i]});
    }
  }
  encoder.state_ = std::move(state);
  return encoder;
}

absl::StatusOr<MatchedInputs> Encoder::Match(const Table& table,
                                             std::vector<std::string>& warnings) const {
  ASSIGN_OR_RETURN(MatchedInputs matched,
                   MatchedInputs::Of(state_.inputs(), table, kLargestToSquare, warnings));
  for (size_t i = 0; i < inputs_.size(); i += matched.inputs()[i].stride) {
    const int64_t gaps = matched.inputs()[i].gaps;
    if (gaps > 0 && inputs_[i].categorical) {
      warnings.push_back(absl::StrFormat(
          "column %s has gaps, which count as a category of their own", Quoted(inputs_[i].name)));
    } else if (gaps > 0) {
      warnings.push_back(
          absl::StrFormat("column %s has gaps in %d of %d rows; its training mean stands in",
                          Quoted(inputs_[i].name), gaps, table.rows()));
    }
  }
  return matched;
}

absl::StatusOr<Matrix> Encoder::Encode(const Table& table,
                                       std::vector<std::string>& warnings) const {
  ASSIGN_OR_RETURN(const MatchedInputs matched, Match(table, warnings));
  Matrix encoded(table.rows(), inputs_.size());
  for (Index i = 0; i < encoded.cols(); ++i) {
    const InputValues& values = matched.inputs()[i];
    if (values.categorical()) {
      encoded.col(i) = Eigen::VectorXi::Map(values.categories, table.rows()).cast<double>();
    } else {
      inputs_[i].Standardise(values, 0, encoded.col(i));
    }
  }
  return encoded;
}

}  // namespace leadline
