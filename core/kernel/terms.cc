#include "core/kernel/terms.h"

#include <numbers>
#include <utility>

namespace leadline {
namespace {

double Dot(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).sum(); }

class Sum : public Term {
 public:
  Sum(TermPointer left, TermPointer right) : left_(std::move(left)), right_(std::move(right)) {}

  [[nodiscard]] Matrix Value(const Pairs& pairs) const override {
    return left_->Value(pairs) + right_->Value(pairs);
  }

  void AddGradient(const Pairs& pairs, const Matrix& weights, Vector& gradient) const override {
    left_->AddGradient(pairs, weights, gradient);
    right_->AddGradient(pairs, weights, gradient);
  }

 private:
  TermPointer left_;
  TermPointer right_;
};

class Product : public Term {
 public:
  Product(TermPointer left, TermPointer right) : left_(std::move(left)), right_(std::move(right)) {}

  [[nodiscard]] Matrix Value(const Pairs& pairs) const override {
    return left_->Value(pairs).cwiseProduct(right_->Value(pairs));
  }

  void AddGradient(const Pairs& pairs, const Matrix& weights, Vector& gradient) const override {
    left_->AddGradient(pairs, weights.cwiseProduct(right_->Value(pairs)), gradient);
    right_->AddGradient(pairs, weights.cwiseProduct(left_->Value(pairs)), gradient);
  }

 private:
  TermPointer left_;
  TermPointer right_;
};

// A named term: variance * profile(measure), where the measure is a sum over the inputs of
// part / lengthscale^2. The part is a squared difference, unless a term says otherwise.
class Leaf : public Term {
 public:
  explicit Leaf(Slots slots) : slots_(std::move(slots)) {}

  [[nodiscard]] Matrix Value(const Pairs& pairs) const override {
    Matrix value = Measure(pairs);
    Profile(pairs.values, value, nullptr);
    value *= pairs.values[slots_.variance];
    return value;
  }

  void AddGradient(const Pairs& pairs, const Matrix& weights, Vector& gradient) const override {
    const double variance = pairs.values[slots_.variance];
    Matrix value = Measure(pairs);
    Matrix slope(value.rows(), value.cols());
    Profile(pairs.values, value, &slope);
    gradient[slots_.variance] += variance * Dot(weights, value);
    slope = variance * weights.cwiseProduct(slope);
    for (Index k = 0; k < slots_.inputs.size(); ++k) {
      gradient[slots_.lengthscales + k] -= 2 * Precision(pairs, k) * WeighPart(pairs, k, slope);
    }
    AddOwnGradient(pairs, slope, gradient);
  }

 protected:
  // Replaces each measure by its profile, and gives the derivative if asked.
  virtual void Profile(const Vector& values, Matrix& measure, Matrix* slope) const = 0;

  // measure += scale * the part of input k.
  virtual void AddPart(const Pairs& pairs, Index k, double scale, Matrix& measure) const {
    const auto a = pairs.a.col(slots_.inputs[k].column).array();
    for (Index j = 0; j < measure.cols(); ++j) {
      const auto squares = (a - pairs.b(j, slots_.inputs[k].column)).square();
      // Categories are whole numbers, so any two that differ end up 1 apart.
      if (slots_.inputs[k].categorical) {
        measure.col(j).array() += scale * squares.min(1.0);
      } else {
        measure.col(j).array() += scale * squares;
      }
    }
  }

  // For the hyperparameters that only this term has. `by_measure` is the derivative of the weighted
  // sum with respect to each measure.
  virtual void AddOwnGradient(const Pairs& /*pairs*/, const Matrix& /*by_measure*/,
                              Vector& /*gradient*/) const {}

  [[nodiscard]] Matrix Measure(const Pairs& pairs) const {
    Matrix measure = Matrix::Zero(pairs.a.rows(), pairs.b.rows());
    for (Index k = 0; k < slots_.inputs.size(); ++k) {
      AddPart(pairs, k, Precision(pairs, k), measure);
    }
    return measure;
  }

  [[nodiscard]] double Precision(const Pairs& pairs, Index k) const {
    const double lengthscale = pairs.values[slots_.lengthscales + k];
    return 1 / (lengthscale * lengthscale);
  }

  // The sum of weights * the part of input k.
  [[nodiscard]] virtual double WeighPart(const Pairs& pairs, Index k, const Matrix& weights) const {
    Matrix part = Matrix::Zero(weights.rows(), weights.cols());
    AddPart(pairs, k, 1, part);
    return Dot(weights, part);
  }

  [[nodiscard]] PlainKernel PlainAs(PlainKernel::Kind kind, const Vector& values) const {
    PlainKernel plain{.kind = kind, .variance = values[slots_.variance]};
    for (Index k = 0; k < slots_.inputs.size(); ++k) {
      const auto [column, categorical] = slots_.inputs[k];
      const bool centred = slots_.centres >= 0 && !categorical;
      plain.inputs.push_back({column, categorical, centred ? values[slots_.centres + k] : 0,
                              1 / values[slots_.lengthscales + k]});
    }
    return plain;
  }

  const Slots slots_;
};

class Constant : public Leaf {
 public:
  using Leaf::Leaf;

 private:
  void Profile(const Vector& /*values*/, Matrix& measure, Matrix* slope) const override {
    measure.setOnes();
    if (slope != nullptr) {
      slope->setZero();
    }
  }
};

class RadialTerm : public Leaf {
 public:
  RadialTerm(Radial profile, Slots slots) : Leaf(std::move(slots)), profile_(profile) {}

  [[nodiscard]] std::optional<PlainKernel> Plain(const Vector& values) const override {
    if (profile_ != Radial::kRbf || slots_.periods >= 0) {
      return std::nullopt;
    }
    return PlainAs(PlainKernel::Kind::kRbf, values);
  }

 private:
  void Profile(const Vector& /*values*/, Matrix& measure, Matrix* slope) const override {
    if (slope == nullptr) {
      RadialValue(profile_, measure, measure);
    } else {
      RadialValueAndSlope(profile_, measure, measure, *slope);
    }
  }

  Radial profile_;
};

// (1 + measure / (2 alpha))^-alpha.
class RationalQuadratic : public Leaf {
 public:
  using Leaf::Leaf;

 private:
  void Profile(const Vector& values, Matrix& measure, Matrix* slope) const override {
    const double alpha = values[slots_.alpha];
    const Matrix base = 1 + measure.array() / (2 * alpha);
    measure = 2 * alpha * base.array().log();
    RadialValue(Radial::kRbf, measure, measure);
    if (slope != nullptr) {
      *slope = -0.5 * measure.cwiseQuotient(base);
    }
  }

  void AddOwnGradient(const Pairs& pairs, const Matrix& by_measure,
                      Vector& gradient) const override {
    const double alpha = pairs.values[slots_.alpha];
    const Eigen::ArrayXXd u = Measure(pairs) / (2 * alpha);
    gradient[slots_.alpha] += 2 * alpha * Dot(by_measure, (1 + u) * (1 + u).log() - u);
  }
};

// An RBF on the points' places around a circle for each input (MacKay, 1998), which makes it
// positive definite in any number of inputs. The part is the squared chord, 4 sin^2(pi d / period).
class Periodic : public RadialTerm {
 public:
  explicit Periodic(Slots slots) : RadialTerm(Radial::kRbf, std::move(slots)) {}

 private:
  struct Angles {
    Eigen::ArrayXd angle;
    Eigen::ArrayXd sine;
    Eigen::ArrayXd cosine;
  };

  [[nodiscard]] Angles AnglesOf(const ConstMatrixView& points, const Pairs& pairs, Index k) const {
    const Eigen::ArrayXd angle = points.col(slots_.inputs[k].column) *
                                 (2 * std::numbers::pi / pairs.values[slots_.periods + k]);
    return {angle, angle.sin(), angle.cos()};
  }

  void AddPart(const Pairs& pairs, Index k, double scale, Matrix& measure) const override {
    const Angles a = AnglesOf(pairs.a, pairs, k);
    const Angles b = AnglesOf(pairs.b, pairs, k);
    for (Index j = 0; j < measure.cols(); ++j) {
      measure.col(j).array() +=
          scale * ((a.sine - b.sine[j]).square() + (a.cosine - b.cosine[j]).square());
    }
  }

  void AddOwnGradient(const Pairs& pairs, const Matrix& by_measure,
                      Vector& gradient) const override {
    for (Index k = 0; k < slots_.inputs.size(); ++k) {
      const Angles a = AnglesOf(pairs.a, pairs, k);
      const Angles b = AnglesOf(pairs.b, pairs, k);
      double sum = 0;
      for (Index j = 0; j < by_measure.cols(); ++j) {
        const auto sine_of_difference = a.sine * b.cosine[j] - a.cosine * b.sine[j];
        sum += (by_measure.col(j).array() * (a.angle - b.angle[j]) * sine_of_difference).sum();
      }
      gradient[slots_.periods + k] -= 2 * Precision(pairs, k) * sum;
    }
  }
};

// (offset + measure)^degree. The part is a product about the centre, or 1 for equal categories.
class Polynomial : public Leaf {
 public:
  using Leaf::Leaf;

  [[nodiscard]] std::optional<PlainKernel> Plain(const Vector& values) const override {
    PlainKernel plain = PlainAs(PlainKernel::Kind::kPolynomial, values);
    plain.offset = values[slots_.offset];
    plain.degree = slots_.degree < 0 ? 1 : static_cast<int>(values[slots_.degree]);
    return plain;
  }

 private:
  void Profile(const Vector& values, Matrix& measure, Matrix* slope) const override {
    const double degree = slots_.degree < 0 ? 1 : values[slots_.degree];
    const Matrix base = measure.array() + values[slots_.offset];
    measure.setOnes();
    for (int power = 1; power < degree; ++power) {
      measure.array() *= base.array();
    }
    if (slope != nullptr) {
      *slope = degree * measure;
    }
    measure.array() *= base.array();
  }

  void AddPart(const Pairs& pairs, Index k, double scale, Matrix& measure) const override {
    const double centre = pairs.values[slots_.centres + k];
    const auto a = pairs.a.col(slots_.inputs[k].column).array();
    for (Index j = 0; j < measure.cols(); ++j) {
      const double b = pairs.b(j, slots_.inputs[k].column);
      if (slots_.inputs[k].categorical) {
        measure.col(j).array() += scale * (1 - (a - b).square().min(1.0));
      } else {
        measure.col(j).array() += scale * (b - centre) * (a - centre);
      }
    }
  }

  void AddOwnGradient(const Pairs& pairs, const Matrix& by_measure,
                      Vector& gradient) const override {
    gradient[slots_.offset] += pairs.values[slots_.offset] * by_measure.sum();
  }
};

// The same measure, over the lengths of both points. A point at the centre gives 0.
class Cosine : public Polynomial {
 public:
  using Polynomial::Polynomial;

  [[nodiscard]] std::optional<PlainKernel> Plain(const Vector& values) const override {
    return PlainAs(PlainKernel::Kind::kCosine, values);
  }

  [[nodiscard]] Matrix Value(const Pairs& pairs) const override {
    return Measure(pairs).cwiseProduct(
        Factors(pairs.values, LengthsOf(pairs.values, pairs.a), LengthsOf(pairs.values, pairs.b)));
  }

  void AddGradient(const Pairs& pairs, const Matrix& weights, Vector& gradient) const override {
    const Lengths a = LengthsOf(pairs.values, pairs.a);
    const Lengths b = LengthsOf(pairs.values, pairs.b);
    const Matrix by_measure = weights.cwiseProduct(Factors(pairs.values, a, b));
    const Matrix weighted = by_measure.cwiseProduct(Measure(pairs));
    const Vector by_a = weighted.rowwise().sum().cwiseProduct(a.reciprocals.cwiseAbs2());
    const Vector by_b =
        weighted.colwise().sum().transpose().cwiseProduct(b.reciprocals.cwiseAbs2());
    gradient[slots_.variance] += weighted.sum();
    for (Index k = 0; k < slots_.inputs.size(); ++k) {
      gradient[slots_.lengthscales + k] +=
          by_a.dot(a.squares.col(k)) + by_b.dot(b.squares.col(k)) -
          2 * Precision(pairs, k) * WeighPart(pairs, k, by_measure);
    }
  }

 private:
  struct Lengths {
    // Each input's share of each point's squared length.
    Matrix squares;
    Vector reciprocals;
  };

  [[nodiscard]] Lengths LengthsOf(const Vector& values, const ConstMatrixView& points) const {
    const PlainKernel plain = PlainAs(PlainKernel::Kind::kCosine, values);
    Matrix squares(points.rows(), plain.inputs.size());
    for (Index k = 0; k < squares.cols(); ++k) {
      const auto [column, categorical, centre, factor] = plain.inputs[k];
      if (categorical) {
        squares.col(k).setConstant(factor * factor);
      } else {
        squares.col(k) = (factor * (points.col(column).array() - centre)).square();
      }
    }
    const Eigen::ArrayXd sums = squares.rowwise().sum();
    return {std::move(squares),
            (sums > plain.LeastSquaredLength()).select(sums.sqrt().inverse(), 0)};
  }

  [[nodiscard]] Matrix Factors(const Vector& values, const Lengths& a, const Lengths& b) const {
    return values[slots_.variance] * a.reciprocals.lazyProduct(b.reciprocals.transpose());
  }
};

}  // namespace

TermPointer MakeSum(TermPointer left, TermPointer right) {
  return std::make_unique<Sum>(std::move(left), std::move(right));
}

TermPointer MakeProduct(TermPointer left, TermPointer right) {
  return std::make_unique<Product>(std::move(left), std::move(right));
}

TermPointer MakeConstant(Slots slots) { return std::make_unique<Constant>(std::move(slots)); }

TermPointer MakeRadial(Radial profile, Slots slots) {
  return std::make_unique<RadialTerm>(profile, std::move(slots));
}

TermPointer MakeRationalQuadratic(Slots slots) {
  return std::make_unique<RationalQuadratic>(std::move(slots));
}

TermPointer MakePeriodic(Slots slots) { return std::make_unique<Periodic>(std::move(slots)); }

TermPointer MakePolynomial(Slots slots) { return std::make_unique<Polynomial>(std::move(slots)); }

TermPointer MakeCosine(Slots slots) { return std::make_unique<Cosine>(std::move(slots)); }

}  // namespace leadline
