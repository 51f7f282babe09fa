// The loss: a sum of squared, weighted residuals at fixed points.
#pragma once

#include <span>
#include <vector>

#include "core/optimize/least_squares.h"
#include "core/physics/readout.h"

namespace leadline::physics {

struct Batch {
  const Readout* readout;
  Points points;
  // What the residual at each point is multiplied by.
  Vector weights;
};

// Blocks of points are dealt to lanes by their number alone, and the lanes' sums are added in
// order, so the number of threads never changes a result. Once cancelled, results mean nothing.
class WeightedResiduals final : public LeastSquares {
 public:
  static constexpr Index kMostLanes = 8;

  // The first two, and the batches' readouts, must outlive it.
  WeightedResiduals(const ScaledNetwork& scaled, const Context& context,
                    std::vector<Batch> batches);

  // The sum of squares, with the network run in T. Sets `gradient` to that of half of it.
  template <typename T>
  double Gradient(const Vector& x, Vector& gradient);

  Vector Residuals(const Vector& x) override;
  Vector Pull(const Vector& x, const Vector& v) override;
  absl::StatusOr<Matrix> Gram(const Vector& x) override;

 private:
  struct Block {
    const Batch* batch;
    Index begin;
    Index count;
    // Its first point's place among all the residuals.
    Index row;
  };
  template <typename T>
  struct alignas(64) Lane {
    Workspace<T> work;
    Eigen::VectorX<T> gradient;
  };

  // Sets `residuals_`. Unless `gradient` is null, sets that to J' * v, or J' * r if `v` is null.
  template <typename T>
  void Sweep(const Vector& x, const Vector* v, Vector* gradient);

  const ScaledNetwork& scaled_;
  const Context& context_;
  std::vector<Batch> batches_;
  std::vector<Block> blocks_;
  Vector residuals_;
  std::tuple<std::vector<Lane<float>>, std::vector<Lane<double>>> lanes_;
};

}  // namespace leadline::physics
