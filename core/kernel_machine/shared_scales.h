#pragma once

#include "core/data/encoder.h"

namespace leadline::kernel_machine {

// Standardising each pixel would make the rarely inked ones count most. So inputs that are in one
// unit get one scale, the root of their mean variance: the values of a tensor, and columns that lie
// in a range which many of them span exactly.
//
// `encoder` was fitted to `table`.
absl::StatusOr<Encoder> WithSharedScales(const Encoder& encoder, const Table& table);

}  // namespace leadline::kernel_machine
