// Coefficients as users read them: of their own columns, neither centred nor scaled.
#pragma once

#include <vector>

#include "core/linear/basis.h"

namespace leadline {

// The linear map to those from the coefficients of (basis - centres). Both end with the intercept.
// A product of centred inputs is multiplied out by the binomial theorem, in extended precision.
class UnitChange {
 public:
  UnitChange(const Basis& basis, const Vector& centres);

  [[nodiscard]] Vector Apply(const LongVector& coefficients) const;
  // The variances of the results, given independent errors of deviation 1 along the columns of
  // `root`. Those may leave out the intercept's row.
  [[nodiscard]] Vector Variances(const ConstMatrixView& root) const;
  // The same, if each slope has such an error of its own.
  [[nodiscard]] Vector VariancesOfSlopes() const;

 private:
  struct Entry {
    Index from;
    long double factor;
  };

  // For each result.
  std::vector<std::vector<Entry>> entries_;
};

// Gathers a report's table of coefficients, for one class after another.
class CoefficientTable {
 public:
  explicit CoefficientTable(const Basis& basis) : basis_(basis) {}

  // A standard error of NaN is a gap. `label` is empty in a regression.
  void Add(const std::string& label, const Vector& coefficients, const Vector& errors);
  // Adds p-values from Student's t, if `freedom` is above 0.
  absl::Status WriteTo(v1::Report& report, double freedom) &&;

 private:
  const Basis& basis_;
  bool labelled_ = false;
  TextColumnBuilder classes_;
  TextColumnBuilder terms_;
  std::vector<double> coefficients_;
  std::vector<double> errors_;
};

}  // namespace leadline
