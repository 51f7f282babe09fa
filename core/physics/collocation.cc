#include "core/physics/collocation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace leadline::physics {
namespace {

double Exponential(Random& random) { return -std::log1p(-random.Uniform()); }

// `count` of the rows: the first half as they come, and the others by the size of their residuals.
std::vector<Index> ChooseRows(const Vector& residuals, Index count, Random& random) {
  std::vector<Index> rows(residuals.size());
  std::iota(rows.begin(), rows.end(), 0);
  // The first to ring, of exponential clocks with those rates, are a draw without replacement.
  std::vector<double> clocks(rows.size());
  for (const Index row : rows) {
    const double rate = std::abs(residuals[row]);
    clocks[row] = rate > 0 ? Exponential(random) / rate : INFINITY;
  }
  std::ranges::nth_element(rows.begin() + count / 2, rows.begin() + count, rows.end(), {},
                           [&](Index row) { return clocks[row]; });
  rows.resize(count);
  return rows;
}

}  // namespace

double WeightOf(const Part& part, const v1::PinnOptions& options, double data_weight) {
  switch (part.kind) {
    case Part::Kind::kEquation:
      return 1;
    case Part::Kind::kSoftCondition:
      return options.condition_weight();
    case Part::Kind::kMeasurements:
      return data_weight;
    default:
      return 0;
  }
}

Collocation::Collocation(const Formulation& formulation, const v1::PinnOptions& options, int member,
                         const Context& context)
    : formulation_(formulation),
      options_(options),
      member_(member),
      context_(context),
      points_(formulation.parts.size()),
      sizes_(formulation.parts.size()) {}

std::vector<Batch> Collocation::Next(const std::vector<Finding>& findings, double data_weight,
                                     Random& random) {
  std::vector<Batch> batches;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Part& part = formulation_.parts[i];
    const Finding& finding = findings[i];
    if (part.kind == Part::Kind::kBuiltInCondition) {
      continue;
    }
    const Index count = std::min(
        TrainedPoints(part, formulation_.problem.domain, options_.points()), finding.points.rows());
    const bool first = points_[i].size() == 0;
    if (first) {
      points_[i] = finding.points.topRows(count);
    } else if (options_.resample() && part.measured == nullptr) {
      points_[i] = finding.points(ChooseRows(finding.residuals, count, random), Eigen::all);
    }
    if ((first || options_.adaptive_weights()) && std::isfinite(finding.size)) {
      sizes_[i] = finding.size;
    }
    const Index rows = points_[i].rows();
    const double each = std::sqrt(WeightOf(part, options_, data_weight) / rows);
    Vector weights = Vector::Constant(rows, sizes_[i] > 0 ? each / sizes_[i] : 0);
    if (part.measured != nullptr && options_.members() > 1) {
      Random same_each_round = context_.Stream(absl::StrCat("bootstrap ", i), member_);
      for (double& weight : weights) {
        weight *= std::sqrt(Exponential(same_each_round));
      }
    }
    batches.push_back(
        {&part.trained, part.trained.program().Prepare(points_[i]), std::move(weights)});
  }
  return batches;
}

}  // namespace leadline::physics
