#pragma once

#include <string>
#include <vector>

#include "core/analysis/subject.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::analysis {

// The one number of each of a subject's rows that is explained.
struct Quantity {
  std::string output;
  // How many values the output has in a row, and which of them each row means.
  int64_t width = 1;
  std::vector<int32_t> elements{};
  // The elements are classes.
  bool of_class = false;
  // The number itself, for each row as it is.
  std::vector<double> values{};

  static absl::StatusOr<Quantity> Of(const v1::Quantity& asked, const Subject& subject,
                                     const Context& context, Warnings& warnings);

  // All the output's values for other rows, `width` for each.
  [[nodiscard]] absl::StatusOr<std::vector<double>> Predict(const Model& model, const Table& rows,
                                                            const Context& context) const;
};

// The most bytes that making one takes.
int64_t QuantityBytes(const v1::Quantity& asked, const Subject& subject);

}  // namespace leadline::analysis
