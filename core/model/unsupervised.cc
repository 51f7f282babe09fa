#include "core/model/unsupervised.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/data/decoding.h"
#include "core/model/report.h"
#include "core/numeric/average.h"

namespace leadline {
namespace {

absl::StatusOr<Design> Reweighted(const Design& design, const Table& table, const Vector& weights,
                                  Scaling scaling) {
  std::vector<std::string> unused;
  ASSIGN_OR_RETURN(const MatchedInputs rows, design.Match(table, unused));
  state::Design state = design.Save();
  state::Encoder& encoder = *state.mutable_encoder();
  ParallelFor(rows.inputs().size(), [&](Index i) {
    const InputValues& values = rows.inputs()[i];
    if (values.categorical()) {
      return;
    }
    const auto numbers =
        Eigen::ArrayXd::Map(values.numbers, rows.rows(), Eigen::InnerStride<>(values.stride));
    const Eigen::ArrayXd counted = numbers.isNaN().select(0, weights.array());
    const Eigen::ArrayXd centred = numbers.isNaN().select(0, numbers - encoder.centres(i));
    const Average average = Average::Of(centred, counted);
    if (average.weight == 0 || Spread::Of(numbers.matrix()).constant) {
      return;
    }
    const double deviation = std::sqrt(average.variance());
    encoder.set_centres(i, encoder.centres(i) + average.mean);
    if (scaling == Scaling::kStandard && deviation > 0) {
      encoder.set_scales(i, deviation);
    }
  });
  return Design::Load(state);
}

}  // namespace

absl::StatusOr<DesignedRows> DesignedRows::Of(const TrainingData& data, Scaling scaling,
                                              std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(Design fitted, Design::Fit(data.features, scaling, warnings));
  Vector weights = Vector::Map(data.weights.data(), std::ssize(data.weights));
  if (!data.weights.empty()) {
    weights /= weights.mean();
    ASSIGN_OR_RETURN(fitted, Reweighted(fitted, *data.table, weights, scaling));
  }
  auto design = std::make_unique<const Design>(std::move(fitted));
  ASSIGN_OR_RETURN(MatchedInputs rows, design->Match(*data.table, warnings));
  return DesignedRows{std::move(design), std::move(rows), std::move(weights)};
}

void WarnOfDominantColumn(const Design& design, const Vector& variances,
                          std::vector<std::string>& warnings) {
  // Its deviation is then ten times that of all the others together.
  constexpr double kDominant = 0.99;
  Index largest = 0;
  const double share = variances.maxCoeff(&largest) / variances.sum();
  if (share > kDominant && (variances.array() > 0).count() > 1) {
    warnings.push_back(absl::StrFormat(
        "column %s has over 99%% of the variance, so the others hardly count; if that is only "
        "because of its units, set standardize",
        Quoted(design.columns()[largest].name)));
  }
}

absl::Status ReportByColumn(const Design& design, const ConstMatrixView& values,
                            const std::string& name, const std::string& prefix,
                            v1::Report& report) {
  constexpr Index kMostNumbers = 100'000;
  if (values.size() > kMostNumbers) {
    return absl::OkStatus();
  }
  TextColumnBuilder names;
  for (const DesignColumn& column : design.columns()) {
    names.Add(column.name);
  }
  std::vector<Column> columns = {std::move(names).Build("input")};
  for (Index k = 0; k < values.cols(); ++k) {
    columns.push_back(
        {.name = absl::StrCat(prefix, k), .numbers = {values.col(k).begin(), values.col(k).end()}});
  }
  return AddTable(name, std::move(columns), report);
}

absl::StatusOr<std::vector<Column>> DrawRows(const InputSchemas& inputs, Index count, Index width,
                                             const Context& context, RowDraws draw) {
  constexpr Index kNumbersPerBlock = 1 << 17;
  const Index block = std::clamp<Index>(kNumbersPerBlock / width, 4, 1000);
  ASSIGN_OR_RETURN(const Index columns, CountInputs(inputs));
  Matrix drawn(count, columns);
  std::vector<absl::Status> results((count + block - 1) / block);
  ParallelBlocks(count, block, [&](Index begin, Index size) {
    if (context.Check().ok()) {
      Random random = context.Stream("rows", begin);
      results[begin / block] = draw(random, drawn.middleRows(begin, size));
    }
  });
  RETURN_IF_ERROR(context.Check());
  for (const absl::Status& result : results) {
    RETURN_IF_ERROR(result);
  }
  return ColumnsOfInputs(inputs, drawn);
}

}  // namespace leadline
