// A kernel's values between a table's rows, and how well they follow its classes. It takes
// rows^2 x inputs operations, and holds the matrix only if that is asked for.
#pragma once

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/data/table.h"
#include "leadline/v1/kernel_machine.pb.h"

namespace leadline::kernel_machine {

// The most bytes that ComputeGram will use. It refuses a bad request.
absl::StatusOr<int64_t> GramBytes(const v1::GramRequest& request, const Table& table);

absl::StatusOr<v1::GramResponse> ComputeGram(const v1::GramRequest& request, const Table& table,
                                             const Context& context);

}  // namespace leadline::kernel_machine
