#pragma once

#include <optional>
#include <vector>

#include "core/kernel_machine/space.h"

namespace leadline::kernel_machine {

// The features whose dot product is a linear kernel, less its constant: one for each number, and
// one for each category.
class PrimalFeatures {
 public:
  // One point's features. It has one for each of the kernel's inputs, and the rest are 0.
  struct Point {
    std::vector<Index> indexes;
    std::vector<double> values;

    [[nodiscard]] double Dot(const double* weights) const;
    void AddTo(double* weights, double times) const;
  };

  // Empty unless the kernel is one linear term.
  static std::optional<PrimalFeatures> Of(const Space& space);

  [[nodiscard]] Index count() const { return starts_.back(); }
  [[nodiscard]] double constant() const { return plain_.variance * plain_.offset; }

  // From a point whose column k is at point[k * stride].
  void Fill(const double* point, Index stride, Point& features) const;

 private:
  PlainKernel plain_;
  // Input k has the features from starts_[k] up to starts_[k + 1].
  std::vector<Index> starts_;
};

}  // namespace leadline::kernel_machine
