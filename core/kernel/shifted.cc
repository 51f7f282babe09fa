// The shifted dot product, which compares each input with those `shift` places to either side.
#include <utility>

#include "core/kernel/terms.h"
#include "core/numeric/blas.h"

namespace leadline {
namespace {

// variance * u' S v, for scaled points u and v. S has `aligned` on its diagonal and 1/2 at `shift`
// places to each side, so it is symmetric, and its eigenvalues are within 1 of `aligned`.
class Shifted : public Term {
 public:
  explicit Shifted(Slots slots) : slots_(std::move(slots)) {}

  [[nodiscard]] Matrix Value(const Pairs& pairs) const override {
    Matrix value(pairs.a.rows(), pairs.b.rows());
    Multiply(Scaled(pairs.values, pairs.a), Mixed(pairs.values, Scaled(pairs.values, pairs.b)),
             Transposed::kRight, value, pairs.values[slots_.variance]);
    return value;
  }

  void AddGradient(const Pairs& pairs, const Matrix& weights, Vector& gradient) const override {
    const Matrix a = Scaled(pairs.values, pairs.a);
    Matrix weighted(a.rows(), a.cols());
    Multiply(weights, Scaled(pairs.values, pairs.b), Transposed::kNeither, weighted,
             pairs.values[slots_.variance]);
    const Vector through_a = a.cwiseProduct(Mixed(pairs.values, weighted)).colwise().sum();
    const Vector through_b = weighted.cwiseProduct(Mixed(pairs.values, a)).colwise().sum();
    gradient[slots_.variance] += through_a.sum();
    gradient.segment(slots_.lengthscales, a.cols()) -= through_a + through_b;
  }

 private:
  [[nodiscard]] Matrix Scaled(const Vector& values, const ConstMatrixView& points) const {
    Matrix scaled(points.rows(), slots_.inputs.size());
    for (Index k = 0; k < scaled.cols(); ++k) {
      scaled.col(k) = (points.col(slots_.inputs[k].column).array() - values[slots_.centres + k]) /
                      values[slots_.lengthscales + k];
    }
    return scaled;
  }

  // points * S.
  [[nodiscard]] Matrix Mixed(const Vector& values, const Matrix& points) const {
    const Index overlap = points.cols() - static_cast<Index>(values[slots_.shift]);
    Matrix mixed = values[slots_.aligned] * points;
    mixed.leftCols(overlap) += 0.5 * points.rightCols(overlap);
    mixed.rightCols(overlap) += 0.5 * points.leftCols(overlap);
    return mixed;
  }

  const Slots slots_;
};

}  // namespace

TermPointer MakeShifted(Slots slots) { return std::make_unique<Shifted>(std::move(slots)); }

}  // namespace leadline
