// Deals points into blocks of neighbours, by halving them along one input after another.
#pragma once

#include <vector>

#include "core/gp/state.pb.h"
#include "core/kernel/kernel.h"

namespace leadline {

inline constexpr Index kMostBlockRows = 300;

// How much a unit of each input matters: the reciprocal of its shortest lengthscale, or else 0. If
// the kernel has none at all, every input counts alike.
Vector Relevance(const Kernel& kernel, const Vector& values, Index inputs);

state::GpPartition PartitionRows(const Matrix& x, const Vector& relevance);

// The rows of each block, or nothing if `partition`, which is untrusted, does not fit `x`.
std::vector<std::vector<Index>> BlocksOf(const state::GpPartition& partition, const Matrix& x);

// The block in which a new point falls.
int BlockAt(const state::GpPartition& partition, const Matrix& points, Index row);

}  // namespace leadline
