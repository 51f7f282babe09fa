// The classes on which a generative model is conditioned.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/data/table.h"
#include "core/generative/state.pb.h"
#include "leadline/v1/model.pb.h"

namespace leadline::generative {

// A class is an index, and count() stands for a row with no label. There may be no classes.
class Classes {
 public:
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Classes> Load(const state::RowClasses& state);

  [[nodiscard]] int32_t count() const { return schema_.classes_size(); }
  // Of the labels' column. Only if there are classes, as for all that follows.
  [[nodiscard]] const std::string& name() const { return schema_.targets(0); }

  // Fails, naming the row, on a label that is not among the classes.
  [[nodiscard]] absl::StatusOr<std::vector<int32_t>> Read(const Column& labels) const;
  [[nodiscard]] Column Write(std::span<const int32_t> classes) const;
  // In proportion to the labelled training rows.
  int32_t Draw(Random& random) const;

 private:
  v1::ModelSchema schema_;
  std::vector<double> shares_;
};

}  // namespace leadline::generative
