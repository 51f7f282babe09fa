#include "core/linear/coefficients.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/data/decoding.h"
#include "core/model/report.h"
#include "core/numeric/special.h"

namespace leadline {
namespace {

struct Monomial {
  std::vector<Index> factors;
  long double size;
};

// The product of centred and scaled inputs, as a sum of products of the inputs themselves.
std::vector<Monomial> MultiplyOut(const Basis& basis, const std::vector<Index>& factors) {
  std::vector<Monomial> sum = {{{}, 1}};
  for (size_t next = 0; next < factors.size();) {
    const Index input = factors[next];
    const int power = std::ranges::count(factors, input);
    next += power;
    const long double scale = basis.UnitsOf(input).scale;
    const long double offset = -basis.UnitsOf(input).centre / scale;
    std::vector<long double> sizes(power + 1);
    long double ways = 1;
    for (int k = 0; k <= power; ways *= power - k, ways /= ++k) {
      sizes[k] = ways * std::pow(offset, power - k) / std::pow(scale, k);
    }
    for (Monomial& term : std::exchange(sum, {})) {
      for (const long double size : sizes) {
        sum.push_back({term.factors, term.size * size});
        term.factors.push_back(input);
      }
    }
  }
  return sum;
}

}  // namespace

UnitChange::UnitChange(const Basis& basis, const Vector& centres) : entries_(basis.width() + 1) {
  const Index intercept = basis.width();
  absl::flat_hash_map<std::vector<Index>, Index> columns;
  for (Index j = 0; j < basis.width(); ++j) {
    const std::vector<Index> factors = basis.Factors(j);
    long double constant = -centres[j];
    if (factors.empty()) {
      entries_[j].push_back({j, 1});
    } else {
      // Its terms are of no higher degree, so they have all been seen.
      columns[factors] = j;
      for (const Monomial& term : MultiplyOut(basis, factors)) {
        if (term.factors.empty()) {
          constant += term.size;
        } else {
          entries_[columns.at(term.factors)].push_back({j, term.size});
        }
      }
    }
    entries_[intercept].push_back({j, constant});
  }
  entries_[intercept].push_back({intercept, 1});
}

Vector UnitChange::Apply(const LongVector& coefficients) const {
  Vector result(entries_.size());
  for (Index i = 0; i < result.size(); ++i) {
    long double sum = 0;
    for (const auto& [from, factor] : entries_[i]) {
      sum += factor * coefficients[from];
    }
    result[i] = static_cast<double>(sum);
  }
  return result;
}

Vector UnitChange::Variances(const ConstMatrixView& root) const {
  const Matrix errors = root.transpose();
  Vector result(entries_.size());
  Vector sum(errors.rows());
  for (Index i = 0; i < result.size(); ++i) {
    sum.setZero();
    for (const auto& [from, factor] : entries_[i]) {
      if (from < errors.cols()) {
        sum += static_cast<double>(factor) * errors.col(from);
      }
    }
    result[i] = sum.squaredNorm();
  }
  return result;
}

Vector UnitChange::VariancesOfSlopes() const {
  Vector result = Vector::Zero(entries_.size());
  for (Index i = 0; i < result.size(); ++i) {
    for (const auto& [from, factor] : entries_[i]) {
      result[i] += from + 1 < result.size() ? static_cast<double>(factor * factor) : 0;
    }
  }
  return result;
}

void CoefficientTable::Add(const std::string& label, const Vector& coefficients,
                           const Vector& errors) {
  labelled_ = !label.empty();
  const auto add = [&](const std::string& term, Index j) {
    classes_.Add(label);
    terms_.Add(term);
    coefficients_.push_back(std::isfinite(coefficients[j]) ? coefficients[j] : NAN);
    errors_.push_back(std::isfinite(errors[j]) ? errors[j] : NAN);
  };
  if (basis_.intercept()) {
    add("(intercept)", basis_.width());
  }
  for (Index j = 0; j < basis_.width(); ++j) {
    add(basis_.Name(j), j);
  }
}

absl::Status CoefficientTable::WriteTo(v1::Report& report, double freedom) && {
  std::vector<Column> columns;
  if (labelled_) {
    columns.push_back(std::move(classes_).Build("class"));
  }
  columns.push_back(std::move(terms_).Build("term"));
  columns.push_back({.name = "coefficient", .numbers = coefficients_});
  columns.push_back({.name = "std_error", .numbers = errors_});
  if (freedom > 0) {
    Column& tails = columns.emplace_back(Column{.name = "p_value"});
    for (size_t i = 0; i < errors_.size(); ++i) {
      tails.numbers.push_back(StudentTails(freedom, coefficients_[i] / errors_[i]));
    }
  }
  if (basis_.centers().rows() > 0) {
    (*report.mutable_metrics())["radial_width"] = basis_.state().radial_width();
    const Design& design = basis_.design();
    RETURN_IF_ERROR(AddTable(
        "radial_centers",
        ColumnsOfInputs(design.encoder().state().inputs(), design.Decode(basis_.centers())),
        report));
  }
  return AddTable("coefficients", std::move(columns), report);
}

}  // namespace leadline
