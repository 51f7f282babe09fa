#include "core/kernel_machine/confidence.h"

#include <algorithm>
#include <cmath>

#include "core/numeric/softmax.h"
#include "core/optimize/lbfgs.h"

namespace leadline::kernel_machine {

Folds Folds::Of(const TrainingData& data, Random random) {
  // These settle a slope to a few percent, and a rare class's offset well enough.
  constexpr double kEnoughRows = 1000;
  constexpr double kEnoughOfClass = 40;
  const Index rows = data.table->rows();
  std::vector<std::vector<int32_t>> groups(std::max(data.classes(), 1));
  for (int32_t row = 0; row < rows; ++row) {
    groups[data.labels.empty() ? 0 : data.labels[row]].push_back(row);
  }
  double share = kEnoughRows / rows;
  for (std::vector<int32_t>& group : groups) {
    // A class's only row cannot be spared.
    if (group.size() == 1) {
      group.clear();
    }
    std::shuffle(group.begin(), group.end(), random.engine());
    share = std::max(share, group.empty() ? 0 : kEnoughOfClass / group.size());
  }
  const int wanted = data.classes() == 1 ? 0 : std::ceil(kMost * std::min(share, 1.0));
  Folds folds{.of_row = std::vector<int8_t>(rows, -1)};
  int fold = 0;
  for (const std::vector<int32_t>& group : groups) {
    for (const int32_t row : group) {
      if (fold < wanted) {
        folds.of_row[row] = static_cast<int8_t>(fold);
        folds.count = std::max(folds.count, fold + 1);
      }
      fold = (fold + 1) % kMost;
    }
  }
  return folds;
}

absl::Status FitProbabilities(const Matrix& margins, const std::vector<int32_t>& labels,
                              const Vector& weights, double unit, const Context& context,
                              state::KernelMachine& state) {
  // The priors' deviations: of the slope's logarithm, and of an offset in units.
  constexpr double kSlopeDeviation = 1;
  constexpr double kOffsetDeviation = 0.1;
  constexpr double kBound = 10;
  const Index classes = margins.cols();
  // Together the rows count as many as there are.
  const Vector counts = labels.empty() ? weights : Vector(weights / weights.mean());
  const double rows = std::max<double>(labels.size(), 1);
  // x holds the offsets, and then the logarithm of the slope.
  const auto loss = [&](const Vector& x, Vector& gradient) {
    const double slope = std::exp(x[classes]);
    const Matrix scores = slope * ((margins / unit).rowwise() + x.head(classes).transpose());
    Matrix misses = scores;
    double total = counts.dot(Softmax(misses).matrix());
    for (Index row = 0; row < misses.rows(); ++row) {
      total -= counts[row] * scores(row, labels[row]);
      misses(row, labels[row]) -= 1;
    }
    misses.array().colwise() *= counts.array();
    gradient.head(classes) = x.head(classes) / (kOffsetDeviation * kOffsetDeviation);
    gradient[classes] = x[classes] / (kSlopeDeviation * kSlopeDeviation);
    total += gradient.dot(x) / 2;
    gradient.head(classes) += slope * misses.colwise().sum().transpose();
    gradient[classes] += misses.cwiseProduct(scores).sum();
    gradient /= rows;
    return total / rows;
  };
  const Vector bound = Vector::Constant(classes + 1, kBound);
  const Vector x = MinimizeLbfgs(loss, Vector::Zero(classes + 1), -bound, bound,
                                 {.value_tolerance = 1e-8,
                                  .keep_going = [&](int, double) { return context.Check().ok(); }})
                       .x;
  state.set_slope(std::exp(x[classes]) / unit);
  for (Index k = 0; k < classes; ++k) {
    state.add_offsets(unit * x[k]);
  }
  return context.Check();
}

Matrix Probabilities(Matrix margins, const state::KernelMachine& state) {
  margins.rowwise() += Eigen::RowVectorXd::Map(state.offsets().data(), state.offsets_size());
  margins *= state.slope();
  Softmax(margins);
  return margins;
}

}  // namespace leadline::kernel_machine
