#pragma once

#include <optional>

#include "core/base/context.h"
#include "core/data/design.h"
#include "core/model/learner.h"

namespace leadline {

struct DesignProducts {
  Design design;
  // The lower triangle of the sums of products of its columns.
  Matrix products;
};

// Fits a design and sums its products in one reading of the table, where doing them in turn takes
// three. It is empty unless the table is tall and plain: unweighted numbers, with no gaps and
// nothing to warn of.
absl::StatusOr<std::optional<DesignProducts>> ProductsInOnePass(const TrainingData& data,
                                                                Scaling scaling,
                                                                const Context& context);

}  // namespace leadline
