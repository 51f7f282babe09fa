// t-SNE (van der Maaten and Hinton, 2008): descent on KL(P || Q), where Q follows a Student's t
// kernel on the map. It uses momentum, a gain for each coordinate, and a learning rate in
// proportion to the number of points (Belkina and others, 2019).
#pragma once

#include "core/embedding/layout.h"
#include "core/embedding/repulsion.h"
#include "leadline/v1/embedding.pb.h"

namespace leadline {

class Divergence {
 public:
  // `joint` must outlive it. `angle` is as for Repulsion.
  Divergence(const Graph& joint, double angle);

  // Sets `slope` to a quarter of the gradient, with the attraction multiplied by `exaggeration`.
  absl::Status Slope(const FloatPoints& map, float exaggeration, FloatPoints& slope,
                     const Context& context);
  // KL(P || Q). `map` must be the one last given to Slope.
  [[nodiscard]] double Value(const FloatPoints& map) const;

 private:
  const Graph& joint_;
  Repulsion repulsion_;
  int64_t calls_ = 0;
  double normaliser_ = 1;
};

// The losses are the divergence at every 50th step, and at the end.
absl::StatusOr<Layout> RunTsne(const Graph& joint, const FloatPoints& start,
                               const v1::TsneOptions& options, const Context& context);

}  // namespace leadline
