#include "core/neural/linear_probe.h"

#include <numeric>

#include "core/autodiff/batch_gradient.h"
#include "core/autodiff/layers.h"
#include "core/autodiff/losses.h"
#include "core/base/status.h"
#include "core/optimize/lbfgs.h"

namespace leadline::neural {
namespace {

using autodiff::RowMatrix;

class Likelihood final : public autodiff::Criterion<double> {
 public:
  Likelihood(const RowMatrix<float>& features, std::span<const int32_t> labels, int classes)
      : features_(features), labels_(labels), layer_(parameters_, features.cols(), classes) {}

  autodiff::Tensor<double> Loss(autodiff::Tape<double>& tape,
                                const autodiff::Shard& shard) const override {
    // The rows come in order.
    const autodiff::Tensor<double> x = tape.Constant(shard.rows.size(), features_.cols());
    x.matrix() = features_.middleRows(shard.rows[0], x.rows).cast<double>();
    return CrossEntropy(tape, layer_(tape, x), labels_.subspan(shard.rows[0], x.rows));
  }

 private:
  const RowMatrix<float>& features_;
  std::span<const int32_t> labels_;
  autodiff::Parameters parameters_;
  autodiff::DenseLayer layer_;
};

}  // namespace

absl::StatusOr<std::vector<float>> FitProbe(RowMatrix<float> features,
                                            std::span<const int32_t> labels, int classes,
                                            const Context& context) {
  const Index rows = features.rows();
  const Index slopes = features.cols() * classes;
  const Eigen::RowVectorXf centres = features.colwise().mean();
  features.rowwise() -= centres;
  const float size = features.norm() / std::sqrt(static_cast<float>(features.size()));
  const float scale = size > 0 ? 1 / size : 1;
  features *= scale;

  const Likelihood likelihood(features, labels, classes);
  autodiff::BatchGradient<double> batch(likelihood, context,
                                        {slopes + classes, rows, likelihood.CostOf(0)});
  std::vector<int32_t> all(rows);
  std::iota(all.begin(), all.end(), 0);
  const auto posterior = [&](const Vector& weights, Vector& gradient) {
    const double loss = batch.Compute(weights.data(), all);
    std::ranges::copy(batch.gradient(), gradient.begin());
    gradient.head(slopes) += weights.head(slopes) / rows;
    return loss + weights.head(slopes).squaredNorm() / (2 * rows);
  };
  const Vector unbounded = Vector::Constant(slopes + classes, INFINITY);
  const LbfgsOptions options = {.gradient_tolerance = 1e-4,
                                .keep_going = [&](int, double) { return context.Check().ok(); }};
  const Vector best =
      MinimizeLbfgs(posterior, Vector::Zero(slopes + classes), -unbounded, unbounded, options).x;
  RETURN_IF_ERROR(context.Check());

  std::vector<float> weights(best.begin(), best.end());
  auto layer = RowMatrix<float>::Map(weights.data(), features.cols() + 1, classes);
  layer.topRows(features.cols()) *= scale;
  layer.bottomRows(1) -= centres.lazyProduct(layer.topRows(features.cols())).eval();
  return weights;
}

}  // namespace leadline::neural
