// Turns a table's rows into a network's inputs, and back.
//
// The signal is the widest tensor column or, given a shape, the numeric columns in order. Its
// values share a scale for each channel, so that a pattern looks the same wherever it lies. Other
// numbers are standardised one by one, and categories become indicators.
#pragma once

#include <string>
#include <vector>

#include "core/data/design.h"
#include "core/network/layout.h"
#include "core/network/state.pb.h"

namespace leadline::network {

struct RowRequest {
  const Table* table;
  std::vector<const Column*> features;
  v1::SignalOptions signal{};
  // With no tensor and no shape, the numeric columns are a spectrum, each with its own scale.
  bool needs_signal = false;
  // The rows are never decoded. So a constant column is ignored, lest a new value there meet
  // untrained weights, and the far values of a column with outliers are drawn in.
  bool only_read = false;
  // Of a regression. Far values that one of these follows are left as they are.
  std::vector<const Column*> targets{};
};

class RowCoder {
 public:
  // The layout that Fit would give. It is quick.
  static absl::StatusOr<RowLayout> LayoutOf(const RowRequest& request);
  static absl::StatusOr<RowCoder> Fit(const RowRequest& request,
                                      std::vector<std::string>& warnings);
  // Checks `state`, which is untrusted.
  static absl::StatusOr<RowCoder> Load(state::RowCoder state);

  [[nodiscard]] const state::RowCoder& state() const { return state_; }
  [[nodiscard]] const RowLayout& layout() const { return layout_; }
  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] const InputSchemas& inputs() const { return design_.encoder().state().inputs(); }

  // Fails if a tensor has the right number of values, but along other axes.
  absl::StatusOr<MatchedInputs> Match(const Table& table, std::vector<std::string>& warnings) const;
  // Fails if the option asks for another shape than the signal's.
  [[nodiscard]] absl::Status CheckShape(const v1::SignalOptions& signal) const;

  // Writes `count` rows from `begin` on, one after another.
  void Fill(const MatchedInputs& rows, Index begin, Index count, float* out) const;
  // The reverse: a column for each input, as Design::Decode gives them.
  [[nodiscard]] Matrix Decode(const float* values, Index count) const;
  // The shape of a decoded row: that of the tensor, if it is the only input.
  [[nodiscard]] std::vector<int32_t> DecodedShape() const;

 private:
  state::RowCoder state_;
  Design design_;
  RowLayout layout_;
  // The table already holds each row as the network reads it, but for its scale.
  bool lone_tensor_ = false;
};

// About the most memory that Load takes.
int64_t RowCoderBytes(const state::RowCoder& state);

}  // namespace leadline::network
