#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/inputs.h"
#include "core/data/state.pb.h"
#include "core/data/table.h"
#include "core/numeric/matrix.h"

namespace leadline {

// The mean and standard deviation of some numbers, without their gaps.
struct Spread {
  double centre = 0;
  // Never 0: for a constant it is the constant's size, or 1.
  double scale = 1;
  // The numbers differ by no more than rounding.
  bool constant = true;

  static Spread Of(const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& numbers);
};

// Numbers are always centred. Standard scaling also divides them by their deviation.
enum class Scaling { kStandard, kNone };

// One column of the encoded matrix.
struct EncodedInput {
  // Of the table's column. A tensor gives several inputs of one name.
  std::string name;
  bool categorical = false;
  double centre = 0;
  double scale = 1;

  // Fills `out` with a numeric input's rows from `begin` on.
  void Standardise(const InputValues& values, Index begin, Eigen::Ref<Vector> out) const;
};

// Turns a table into a model's input matrix. It is fitted with the model and saved with it.
// Columns are matched by name, and others are ignored.
//
// A number is standardised, and a gap becomes the training mean. A text becomes its index among the
// sorted training categories. A gap is one more category, and so is each text that training never
// saw: those have indexes past the known ones.
class Encoder {
 public:
  static absl::StatusOr<Encoder> Fit(const std::vector<const Column*>& features,
                                     std::vector<std::string>& warnings,
                                     Scaling scaling = Scaling::kStandard);
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Encoder> Load(state::Encoder state);

  [[nodiscard]] const state::Encoder& state() const { return state_; }
  [[nodiscard]] const std::vector<EncodedInput>& inputs() const { return inputs_; }

  // Gaps and unseen categories are reported in `warnings`.
  absl::StatusOr<MatchedInputs> Match(const Table& table, std::vector<std::string>& warnings) const;
  absl::StatusOr<Matrix> Encode(const Table& table, std::vector<std::string>& warnings) const;

 private:
  state::Encoder state_;
  std::vector<EncodedInput> inputs_;
};

}  // namespace leadline
