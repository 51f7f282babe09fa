#pragma once

#include <string>
#include <vector>

#include "core/base/context.h"
#include "core/data/design.h"
#include "core/linear/state.pb.h"
#include "core/model/learner.h"

namespace leadline {

using LongMatrix = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;
using LongVector = Eigen::Matrix<long double, Eigen::Dynamic, 1>;

struct BasisOptions {
  bool intercept = true;
  int degree = 1;
  bool interactions = true;
  int radial_centers = 0;
  // 0 to follow the spacing of the centres.
  double radial_width = 0;
  bool standardize = true;
  // Each text column's first category is the reference for the others, and its column is zeros.
  bool references = false;

  template <typename Options>
  static BasisOptions Of(const Options& options) {
    return {options.intercept(), options.degree(), options.interactions(), options.radial_centers(),
            options.radial_width()};
  }
};

// The columns that a linear model is linear in: those of a Design, then products of its numeric
// ones, then radial bumps. Numeric inputs are centred only if there is an intercept to undo it.
class Basis {
 public:
  static constexpr Index kMostColumns = 20'000;

  // A column that is an earlier one times a numeric input.
  struct Product {
    Index parent;
    Index factor;
  };
  // A numeric input's column is (value - centre) / scale.
  struct Units {
    double centre;
    double scale;
  };

  // How many columns Fit would make, at most. It is quick, and refuses too many.
  static absl::StatusOr<Index> Width(const TrainingData& data, const BasisOptions& options);
  static absl::StatusOr<Basis> Fit(const TrainingData& data, const BasisOptions& options,
                                   const Context& context, std::vector<std::string>& warnings);
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Basis> Load(const state::Basis& state);
  // About how much memory Load's result holds.
  static int64_t Bytes(const state::Basis& state, Index width);

  [[nodiscard]] const state::Basis& state() const { return state_; }
  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] bool intercept() const { return state_.intercept(); }
  [[nodiscard]] Index width() const { return first_radial() + centers_.rows(); }
  [[nodiscard]] Index first_radial() const { return design_.width() + products_.size(); }
  [[nodiscard]] const Matrix& centers() const { return centers_; }
  [[nodiscard]] const std::vector<Index>& references() const { return references_; }

  // The numeric inputs' columns, in order and with repeats, whose product a column is. There are
  // none in an indicator or a bump.
  [[nodiscard]] std::vector<Index> Factors(Index column) const;
  [[nodiscard]] Units UnitsOf(Index numeric_column) const;
  // "temp", "ligand=XPhos", "temp^2*time" or "radial[3]".
  [[nodiscard]] std::string Name(Index column) const;

  // Fills `out`, which has width() columns, with rows from `begin` on.
  void Fill(const MatchedInputs& rows, Index begin, MatrixView out) const;
  // All the rows, with the scaling and the products done in extended precision.
  [[nodiscard]] LongMatrix Precise(const MatchedInputs& rows) const;

 private:
  absl::Status AddProducts();

  state::Basis state_;
  Design design_;
  std::vector<Index> numeric_;
  std::vector<Index> references_;
  std::vector<Product> products_;
  Matrix centers_;
};

}  // namespace leadline
