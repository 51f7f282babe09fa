#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/data/encoder.h"
#include "core/kernel/kernel.h"
#include "core/kernel_machine/state.pb.h"
#include "core/kernel_machine/words.h"
#include "core/model/learner.h"

namespace leadline::kernel_machine {

// The options that both machines and the Gram matrix share.
struct SpaceOptions {
  std::string kernel;
  std::string scaling;
  std::vector<std::string> text;
  int max_words = 0;
  bool normalize_words = true;

  template <typename Options>
  static SpaceOptions Of(const Options& options) {
    return {options.kernel(),
            options.scaling(),
            {options.text().begin(), options.text().end()},
            options.max_words(),
            options.normalize_words()};
  }
};

// How rows become points, and the kernel that compares them. A point is an Encoder's row, and then
// the word counts of each free text.
class Space {
 public:
  static absl::StatusOr<Space> Fit(const TrainingData& data, const SpaceOptions& options,
                                   std::vector<std::string>& warnings);
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Space> Load(state::KernelSpace state);

  [[nodiscard]] const state::KernelSpace& state() const { return state_; }
  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const Vector& values() const { return values_; }
  [[nodiscard]] Index width() const { return inputs_.size(); }
  [[nodiscard]] InputSchemas Schemas() const;
  // For each column of a point, how many categories it knows, with the gap; 0 for a number.
  [[nodiscard]] std::vector<Index> Categories() const;

  // A table's columns, found and checked. The table and the space must outlive it.
  struct Rows {
    std::optional<MatchedInputs> encoded;
    std::vector<const Column*> texts;
  };
  absl::StatusOr<Rows> Match(const Table& table, std::vector<std::string>& warnings) const;
  // Fills `out` with the points from `begin` on.
  void Fill(const Rows& rows, Index begin, MatrixView out) const;
  // All the points, in parallel.
  absl::StatusOr<Matrix> Points(const Table& table, std::vector<std::string>& warnings) const;

 private:
  // All but the hyperparameters.
  static absl::StatusOr<Space> Parse(state::KernelSpace state);

  state::KernelSpace state_;
  std::optional<Encoder> encoder_;
  std::vector<WordCounter> counters_;
  std::vector<EncodedInput> inputs_;
  Kernel kernel_;
  Vector values_;
};

}  // namespace leadline::kernel_machine
