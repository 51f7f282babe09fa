#include "core/linear/basis.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/linear/radial_centers.h"

namespace leadline {
namespace {

constexpr int kMostDegree = 20;
// Each row is compared with every number in every centre.
constexpr double kMostCenterNumbers = 1e6;

double CountProducts(double inputs, int degree, bool interactions) {
  if (!interactions) {
    return inputs * (degree - 1);
  }
  double monomials = 1;
  for (int d = 1; d <= degree; ++d) {
    monomials *= (inputs + d) / d;
  }
  return std::round(monomials) - 1 - inputs;
}

}  // namespace

absl::StatusOr<Index> Basis::Width(const TrainingData& data, const BasisOptions& options) {
  ASSIGN_OR_RETURN(const Index plain, Design::Width(data.features, kMostColumns));
  double numeric = 0;
  for (const Column* feature : data.features) {
    numeric += feature->is_text() ? 0 : feature->width();
  }
  const double width =
      plain + CountProducts(numeric, options.degree, options.interactions) + options.radial_centers;
  if (width > kMostColumns) {
    return InvalidArgument(
        "option degree: the expansion makes %.6g columns, and the limit is %d; lower degree or "
        "radial_centers, or turn off interactions",
        width, kMostColumns);
  }
  if (plain * options.radial_centers > kMostCenterNumbers) {
    return InvalidArgument("option radial_centers: %d columns allow at most %d centres", plain,
                           static_cast<int>(kMostCenterNumbers / plain));
  }
  return static_cast<Index>(width);
}

absl::StatusOr<Basis> Basis::Fit(const TrainingData& data, const BasisOptions& options,
                                 const Context& context, std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(
      const Design design,
      Design::Fit(data.features, options.standardize ? Scaling::kStandard : Scaling::kNone,
                  warnings));
  state::Basis state;
  *state.mutable_design() = design.Save();
  state.set_intercept(options.intercept);
  state.set_degree(options.degree);
  state.set_interactions(options.interactions);
  state.set_references(options.references);
  if (options.radial_centers > 0) {
    ASSIGN_OR_RETURN(const RadialCenters chosen,
                     ChooseCenters(design, *data.table, options.radial_centers, context));
    const Matrix& rows = chosen.rows;
    state.mutable_radial_centers()->Add(rows.data(), rows.data() + rows.size());
    state.set_radial_width(options.radial_width > 0 ? options.radial_width : chosen.width);
    if (rows.rows() < options.radial_centers) {
      warnings.push_back(absl::StrFormat(
          "only %d different rows were found, so there are that many radial centres", rows.rows()));
    }
  }
  RETURN_IF_ERROR(context.Check());
  return Load(state);
}

absl::StatusOr<Basis> Basis::Load(const state::Basis& state) {
  Basis basis;
  basis.state_ = state;
  ASSIGN_OR_RETURN(basis.design_, Design::Load(state.design()));
  const std::vector<DesignColumn>& columns = basis.design_.columns();
  // With no intercept, the first text column stands in for one, and needs all its categories.
  bool constant_term = state.intercept();
  for (Index j = 0; j < columns.size(); ++j) {
    if (!columns[j].indicator) {
      basis.numeric_.push_back(j);
    } else if (state.references() && (j == 0 || columns[j - 1].input != columns[j].input) &&
               std::exchange(constant_term, true)) {
      basis.references_.push_back(j);
    }
  }
  RETURN_IF_ERROR(basis.AddProducts());
  const Index numbers = state.radial_centers_size();
  basis.centers_ =
      Matrix::Map(state.radial_centers().data(), numbers / columns.size(), columns.size());
  if (basis.centers_.size() != numbers || !basis.centers_.allFinite() ||
      numbers > kMostCenterNumbers || (numbers > 0 && !(state.radial_width() > 0)) ||
      basis.width() > kMostColumns) {
    return absl::DataLossError("its radial basis is damaged");
  }
  return basis;
}

int64_t Basis::Bytes(const state::Basis& state, Index width) {
  // A column's name is held in several places, as are its scaling and its category's share.
  constexpr int64_t kPerColumn = 256;
  size_t longest_name = 0;
  for (const v1::ColumnSchema& input : state.design().encoder().inputs()) {
    longest_name = std::max(longest_name, input.name().size());
  }
  return 4 * state.ByteSizeLong() + width * (kPerColumn + 2 * longest_name);
}

absl::Status Basis::AddProducts() {
  if (state_.degree() < 1 || state_.degree() > kMostDegree ||
      CountProducts(numeric_.size(), state_.degree(), state_.interactions()) > kMostColumns) {
    return absl::DataLossError("its polynomial basis is damaged");
  }
  // Each column of the last degree, and the place of its last factor among the numeric inputs.
  std::vector<std::pair<Index, size_t>> last;
  last.reserve(numeric_.size());
  for (size_t k = 0; k < numeric_.size(); ++k) {
    last.emplace_back(numeric_[k], k);
  }
  for (int degree = 2; degree <= state_.degree(); ++degree) {
    for (const auto& [parent, from] : std::exchange(last, {})) {
      for (size_t k = from; k < (state_.interactions() ? numeric_.size() : from + 1); ++k) {
        last.emplace_back(first_radial(), k);
        products_.push_back({parent, numeric_[k]});
      }
    }
  }
  return absl::OkStatus();
}

std::vector<Index> Basis::Factors(Index column) const {
  if (column < design_.width()) {
    return design_.columns()[column].indicator ? std::vector<Index>() : std::vector{column};
  }
  if (column >= first_radial()) {
    return {};
  }
  const Product& product = products_[column - design_.width()];
  std::vector<Index> factors = Factors(product.parent);
  factors.push_back(product.factor);
  return factors;
}

Basis::Units Basis::UnitsOf(Index numeric_column) const {
  const EncodedInput& input = design_.encoder().inputs()[design_.columns()[numeric_column].input];
  return {intercept() ? input.centre : 0, input.scale};
}

std::string Basis::Name(Index column) const {
  if (column < design_.width()) {
    return design_.columns()[column].name;
  }
  if (column >= first_radial()) {
    return absl::StrCat("radial[", column - first_radial(), "]");
  }
  const std::vector<Index> factors = Factors(column);
  std::string name;
  for (size_t k = 0; k < factors.size();) {
    const auto power = std::ranges::count(factors, factors[k]);
    absl::StrAppend(&name, k > 0 ? "*" : "", Name(factors[k]),
                    power > 1 ? absl::StrCat("^", power) : "");
    k += power;
  }
  return name;
}

void Basis::Fill(const MatchedInputs& rows, Index begin, MatrixView out) const {
  design_.Fill(rows, begin, out.leftCols(design_.width()));
  for (Index k = 0; k < centers_.rows(); ++k) {
    auto bump = out.col(first_radial() + k);
    SquaredDistances(out.leftCols(design_.width()), centers_.row(k), bump);
    bump = (bump.array() * (-0.5 / (state_.radial_width() * state_.radial_width()))).exp();
  }
  for (const Index j : references_) {
    out.col(j).setZero();
  }
  if (!intercept()) {
    for (const Index j : numeric_) {
      const EncodedInput& input = design_.encoder().inputs()[design_.columns()[j].input];
      out.col(j).array() += input.centre / input.scale;
    }
  }
  Index column = design_.width();
  for (const auto& [parent, factor] : products_) {
    out.col(column++) = out.col(parent).cwiseProduct(out.col(factor));
  }
}

LongMatrix Basis::Precise(const MatchedInputs& rows) const {
  Matrix plain(rows.rows(), width());
  Fill(rows, 0, plain);
  LongMatrix precise = plain.cast<long double>();
  for (const Index j : numeric_) {
    const InputValues& values = rows.inputs()[design_.columns()[j].input];
    const auto [centre, scale] = UnitsOf(j);
    for (Index row = 0; row < rows.rows(); ++row) {
      if (const long double value = values.number(row); !std::isnan(value)) {
        precise(row, j) = (value - centre) / scale;
      }
    }
  }
  Index column = design_.width();
  for (const auto& [parent, factor] : products_) {
    precise.col(column++) = precise.col(parent).cwiseProduct(precise.col(factor));
  }
  return precise;
}

}  // namespace leadline
