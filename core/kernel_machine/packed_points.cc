#include "core/kernel_machine/packed_points.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/parallel.h"
#include "core/numeric/panel.h"

namespace leadline::kernel_machine {
namespace {

using Kind = PlainKernel::Kind;
using PanelValues = Eigen::Array<float, PackedPoints::kPanel, 1>;

constexpr Index kPanel = PackedPoints::kPanel;
static_assert(kPanel == kPanelPoints);
constexpr Index kPointsPerTask = 16 * kPanel;
// Four points against a panel make eight sums, which keep both of a core's multipliers busy.
constexpr size_t kTogether = 4;

// Squared distances or dot products of a few points with a panel. Numbers come first, and then
// categories, which have `weights`.
template <bool Distance, int Count>
void Measure(const float* const* points, const float* panel, Index numbers,
             std::span<const float> weights, float* const* out, Index at) {
  PanelSums<Count> sums = CompareWithPanel<Distance, Count>(points, panel, numbers);
  panel += numbers * kPanel;
  for (size_t k = 0; k < weights.size(); ++k, panel += kPanel) {
    const EightFloats if_same = EightFloats{} + (Distance ? 0 : weights[k]);
    const EightFloats if_not = EightFloats{} + (Distance ? weights[k] : 0);
#pragma GCC unroll 4
    for (int p = 0; p < Count; ++p) {
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        const auto own = LoadLanes<EightFloats>(panel + 8 * half);
        sums.of[p][half] += own == points[p][numbers + k] ? if_same : if_not;
      }
    }
  }
#pragma GCC unroll 4
  for (int p = 0; p < Count; ++p) {
    StoreLanes(sums.of[p][0], out[p] + at);
    StoreLanes(sums.of[p][1], out[p] + at + 8);
  }
}

template <bool Distance>
constexpr std::array kMeasures = {&Measure<Distance, 1>, &Measure<Distance, 2>,
                                  &Measure<Distance, 3>, &Measure<Distance, 4>};

// Within so many lengthscales of the centre, a float places a point to 1e-4 of one.
bool SuitsFloats(const PlainKernel& plain, const ConstMatrixView& points) {
  const double furthest = plain.kind == Kind::kRbf ? 1000 : 1e12;
  return std::ranges::all_of(plain.inputs, [&](const PlainKernel::Input& input) {
    const double reach = input.categorical || points.rows() == 0
                             ? 1
                             : (points.col(input.column).array() - input.centre).abs().maxCoeff();
    return input.factor * reach <= furthest;
  });
}

}  // namespace

struct PackedPoints::Formula {
  Kernel kernel;
  Vector values;
  // Its numbers come before its categories.
  std::optional<PlainKernel> plain;
  std::vector<float> category_weights{};
};

PackedPoints::PackedPoints(const Kernel& kernel, const Vector& values,
                           const ConstMatrixView& points) {
  Formula formula{kernel, values, kernel.Plain(values)};
  if (formula.plain && SuitsFloats(*formula.plain, points)) {
    const auto categories = std::ranges::stable_partition(
        formula.plain->inputs, [](const PlainKernel::Input& input) { return !input.categorical; });
    for (const PlainKernel::Input& input : categories) {
      formula.category_weights.push_back(static_cast<float>(input.factor * input.factor));
    }
  } else {
    formula.plain.reset();
  }
  formula_ = std::make_shared<Formula>(std::move(formula));
  Pack(points);
}

PackedPoints::PackedPoints(const PackedPoints& like, const ConstMatrixView& points)
    : formula_(like.formula_) {
  Pack(points);
}

void PackedPoints::Pack(const ConstMatrixView& points) {
  // Sums of the squares of such numbers still fit a float.
  constexpr double kLargest = 1e16;
  count_ = points.rows();
  if (!formula_->plain) {
    points_ = points;
    return;
  }
  const PlainKernel& plain = *formula_->plain;
  by_point_.resize(plain.inputs.size(), count_);
  ParallelBlocks(count_, kPointsPerTask, [&](Index begin, Index size) {
    for (Index k = 0; k < by_point_.rows(); ++k) {
      const auto [column, categorical, centre, factor] = plain.inputs[k];
      const auto values = points.col(column).segment(begin, size).array();
      by_point_.row(k).segment(begin, size) = ((categorical ? 1 : factor) * (values - centre))
                                                  .max(-kLargest)
                                                  .min(kLargest)
                                                  .cast<float>();
    }
  });
  reciprocals_.setZero(padded());
  if (plain.kind == Kind::kCosine) {
    const std::vector<float>& weights = formula_->category_weights;
    const double of_categories = Eigen::ArrayXf::Map(weights.data(), weights.size()).sum();
    const double least = std::max(plain.LeastSquaredLength(), 1e-36);
    for (Index i = 0; i < count_; ++i) {
      const auto numbers = by_point_.col(i).head(by_point_.rows() - weights.size());
      const double squares = of_categories + numbers.cast<double>().squaredNorm();
      reciprocals_[i] = squares > least ? static_cast<float>(1 / std::sqrt(squares)) : 0;
    }
  }
  FillPanels();
}

void PackedPoints::FillPanels() {
  by_panel_.resize(kPanel * by_point_.rows(), padded() / kPanel);
  ParallelBlocks(padded(), kPointsPerTask, [&](Index begin, Index size) {
    for (Index i = begin; i < begin + size; ++i) {
      const float* point = by_point_.col(std::min(i, count_ - 1)).data();
      float* place = &by_panel_(i % kPanel, i / kPanel);
      for (Index k = 0; k < by_point_.rows(); ++k) {
        place[k * kPanel] = point[k];
      }
    }
  });
}

PackedPoints PackedPoints::Subset(std::span<const int32_t> chosen) const {
  PackedPoints subset;
  subset.formula_ = formula_;
  subset.count_ = std::ssize(chosen);
  if (!formula_->plain) {
    subset.points_ = points_(chosen, Eigen::seqN(0, points_.cols()));
    return subset;
  }
  subset.by_point_.resize(by_point_.rows(), subset.count_);
  subset.reciprocals_.setZero(subset.padded());
  for (Index i = 0; i < subset.count_; ++i) {
    subset.by_point_.col(i) = by_point_.col(chosen[i]);
    subset.reciprocals_[i] = reciprocals_[chosen[i]];
  }
  subset.FillPanels();
  return subset;
}

Index PackedPoints::run() const {
  constexpr Index kNumbers = 1 << 15;
  const Index width = std::max(by_point_.rows(), points_.cols());
  return std::clamp<Index>(kNumbers / width / kPanel, 4, 64) * kPanel;
}

[[gnu::flatten]] void PackedPoints::Finish(float other_reciprocal, Index begin, Index size,
                                           float* measures) const {
  // exp(-60) is nothing beside 1, and stopping there keeps out slow subnormal numbers.
  constexpr float kLeastExponent = -60;
  const PlainKernel& plain = *formula_->plain;
  const auto variance = static_cast<float>(plain.variance);
  for (Index at = begin; at < begin + size; at += kPanel) {
    auto values = PanelValues::Map(measures + at);
    if (plain.kind == Kind::kRbf) {
      values = variance * (-0.5F * values).max(kLeastExponent).exp();
    } else if (plain.kind == Kind::kCosine) {
      values = variance * (values * (other_reciprocal * reciprocals_.segment<kPanel>(at)));
    } else {
      const PanelValues base = values + static_cast<float>(plain.offset);
      values = variance * base;
      for (int power = 1; power < plain.degree; ++power) {
        values *= base;
      }
    }
  }
}

void PackedPoints::Compare(const PackedPoints& others, std::span<const int32_t> chosen, Index begin,
                           Index size, std::span<float* const> out) const {
  if (!formula_->plain) {
    Matrix values = Matrix::Zero(size, chosen.size());
    const Index real = std::min(size, count_ - begin);
    const Matrix few = others.points_(chosen, Eigen::seqN(0, points_.cols()));
    formula_->kernel.Evaluate(formula_->values, points_.middleRows(begin, real), few,
                              values.topRows(real));
    for (size_t r = 0; r < chosen.size(); ++r) {
      Eigen::VectorXf::Map(out[r] + begin, size) = values.col(r).cast<float>();
    }
    return;
  }
  const auto& measures = formula_->plain->kind == Kind::kRbf ? kMeasures<true> : kMeasures<false>;
  const Index numbers = by_point_.rows() - formula_->category_weights.size();
  for (size_t first = 0; first < chosen.size(); first += kTogether) {
    const size_t together = std::min(kTogether, chosen.size() - first);
    std::array<const float*, kTogether> points = {};
    for (size_t p = 0; p < together; ++p) {
      points[p] = others.by_point_.col(chosen[first + p]).data();
    }
    for (Index at = begin; at < begin + size; at += kPanel) {
      measures[together - 1](points.data(), by_panel_.col(at / kPanel).data(), numbers,
                             formula_->category_weights, &out[first], at);
    }
    for (size_t p = first; p < first + together; ++p) {
      Finish(others.reciprocals_[chosen[p]], begin, size, out[p]);
    }
  }
}

double PackedPoints::LargestValue() const {
  if (!formula_->plain) {
    const Vector diagonal = formula_->kernel.Diagonal(formula_->values, points_);
    return diagonal.allFinite() ? diagonal.cwiseAbs().maxCoeff() : INFINITY;
  }
  const PlainKernel& plain = *formula_->plain;
  if (plain.kind != Kind::kPolynomial) {
    return plain.variance;
  }
  const std::vector<float>& weights = formula_->category_weights;
  const double longest =
      by_point_.topRows(by_point_.rows() - weights.size()).colwise().squaredNorm().maxCoeff() +
      Eigen::ArrayXf::Map(weights.data(), weights.size()).sum();
  return plain.variance * std::pow(plain.offset + longest, plain.degree);
}

}  // namespace leadline::kernel_machine
