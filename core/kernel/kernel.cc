#include "core/kernel/kernel.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/kernel/terms.h"

namespace leadline {

bool Kernel::Allows(const Vector& values) const {
  if (values.size() != parameters_.size() || !values.allFinite()) {
    return false;
  }
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i].fixed() ? values[i] != parameters_[i].typical : values[i] <= 0) {
      return false;
    }
  }
  return true;
}

absl::Status Kernel::RequireSemidefinite(const std::string& method) const {
  if (semidefinite_) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "%s needs a positive semidefinite kernel, and shifted() is not one unless aligned is at "
      "least 1; write shifted(aligned=1), or fit kernel_perceptron",
      method);
}

std::optional<PlainKernel> Kernel::Plain(const Vector& values) const {
  return root_->Plain(values);
}

void Kernel::Evaluate(const Vector& values, const ConstMatrixView& a, const ConstMatrixView& b,
                      MatrixView out) const {
  for (Index j = 0; j < b.rows(); j += kTile) {
    const Index columns = std::min(kTile, b.rows() - j);
    for (Index i = 0; i < a.rows(); i += kTile) {
      const Index rows = std::min(kTile, a.rows() - i);
      out.block(i, j, rows, columns) =
          root_->Value({values, a.middleRows(i, rows), b.middleRows(j, columns)});
    }
  }
}

Vector Kernel::Diagonal(const Vector& values, const ConstMatrixView& a) const {
  // Small blocks waste a few entries, and save each term a second formula.
  constexpr Index kBlock = 8;
  Vector diagonal(a.rows());
  for (Index i = 0; i < a.rows(); i += kBlock) {
    const ConstMatrixView block = a.middleRows(i, std::min(kBlock, a.rows() - i));
    diagonal.segment(i, block.rows()) = root_->Value({values, block, block}).diagonal();
  }
  return diagonal;
}

void Kernel::AddGradient(const Vector& values, const ConstMatrixView& a, const ConstMatrixView& b,
                         const Matrix& weights, Vector& gradient) const {
  root_->AddGradient({values, a, b}, weights, gradient);
}

std::string Kernel::Spelled(const Vector& values) const {
  std::string text = between_[0];
  std::vector<std::string> list;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    // Twelve digits hide the rounding in the change of units.
    const double scaled = parameters_[i].unit * values[i];
    const double value = parameters_[i].origin + scaled;
    list.push_back(
        absl::StrFormat("%.12g", std::abs(value) < 1e-14 * std::abs(scaled) ? 0 : value));
    if (between_[i + 1].empty() && i + 1 < parameters_.size()) {
      continue;
    }
    const bool alike = std::ranges::count(list, list[0]) == list.size();
    text += alike ? list[0] : absl::StrFormat("[%s]", absl::StrJoin(list, ", "));
    text += between_[i + 1];
    list.clear();
  }
  return text;
}

}  // namespace leadline
