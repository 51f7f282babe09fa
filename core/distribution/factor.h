// A fitted distribution is a product of independent factors, each over one or more inputs.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/context.h"
#include "core/data/inputs.h"
#include "core/distribution/state.pb.h"
#include "leadline/v1/distribution.pb.h"
#include "leadline/v1/model.pb.h"

namespace leadline {

// A factor's own inputs, in its order.
using FactorInputs = std::vector<InputValues>;

class Factor {
 public:
  virtual ~Factor() = default;

  // For the rows from `begin` on. An input with a gap is integrated out.
  virtual void AddLogDensities(const FactorInputs& inputs, Index begin,
                               Eigen::Ref<Vector> sums) const = 0;
  // Fills a column for each input. A category is drawn as its index.
  virtual absl::Status Draw(Random& random, MatrixView out) const = 0;
};

using LoadedFactor = absl::StatusOr<std::unique_ptr<const Factor>>;

inline absl::Status DamagedFactor() {
  return absl::DataLossError("its parameters do not fit its inputs");
}

// What the fit of each factor is given, and adds to.
struct Fitting {
  struct Estimate {
    std::string column;
    std::string parameter;
    double value;
    // NaN if there is none.
    double error;
  };

  const v1::DistributionOptions& options;
  const Context& context;
  const MatchedInputs& matched;
  // For each input.
  std::vector<std::string> names;
  // For each row: how many times it counts.
  Vector weights;

  state::Distribution state{};
  v1::Report report{};
  std::vector<Estimate> estimates{};
  // How many of them are free.
  double parameters = 0;

  state::DistributionFactor& AddFactor(std::span<const int> inputs) {
    state::DistributionFactor& factor = *state.add_factors();
    factor.mutable_inputs()->Add(inputs.begin(), inputs.end());
    return factor;
  }
};

inline bool IsGap(const InputValues& input, Index row) {
  return input.categorical() ? input.categories[row] == input.schema->levels_size()
                             : std::isnan(input.number(row));
}

}  // namespace leadline
