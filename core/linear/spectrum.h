#pragma once

#include <vector>

#include "core/linear/squares.h"

namespace leadline {

// The singular value decomposition of a regression's centred columns, less the constant ones. It
// gives the solution at any ridge penalty. It starts from the eigenvectors of their products, which
// is quickest but squares their condition number; Sharpen works from the rows themselves.
class Spectrum {
 public:
  // Centres `squares`, which must outlive it. To `equalise` is to scale each column to length 1.
  static absl::StatusOr<Spectrum> Of(Squares& squares, bool equalise, const Context& context);

  // Makes it accurate at that penalty, if it is not, and drops directions that are only rounding.
  absl::Status Sharpen(double penalty, const Context& context);

  // Orthonormal columns, and the squared singular values, with the largest first.
  [[nodiscard]] const Matrix& directions() const { return directions_; }
  [[nodiscard]] const Vector& values() const { return values_; }
  // The products of the target with the columns, along each direction.
  [[nodiscard]] const Vector& pull() const { return pull_; }
  // The columns that others can stand in for.
  [[nodiscard]] std::vector<Index> Collinear() const;

  [[nodiscard]] double Parameters(double penalty) const;
  [[nodiscard]] double Errors(double penalty) const;
  [[nodiscard]] Solution Solve(double penalty) const;

 private:
  explicit Spectrum(const Squares& squares) : squares_(&squares) {}

  absl::Status FromProducts(const Scatter& scatter);
  absl::Status FromRowProducts(const Context& context);
  // `root` has the columns of a block, and the same products as all the blocks.
  absl::Status FromRoot(const Matrix& root);
  void SetDirections(const ConstMatrixView& among_varying);

  const Squares* squares_;
  std::vector<Index> varying_;
  // For every column.
  Vector scales_;
  Matrix directions_;
  Vector values_;
  Vector pull_;
  double total_ = 0;
  bool sharp_ = false;
};

}  // namespace leadline
