// A tree in words.
#pragma once

#include "core/tree/node.h"
#include "core/tree/training_set.h"

namespace leadline::tree {

// Adds the detail "rules", an outline of the top of the tree, and the table "rules", with what
// leads to each of its heaviest leaves.
absl::Status ReportRules(const TrainingSet& set, const Nodes& nodes, v1::Report& report);

}  // namespace leadline::tree
