#include "core/embedding/principal_axes.h"

#include <algorithm>
#include <cmath>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/embedding/krylov.h"
#include "core/embedding/tiled_products.h"
#include "core/numeric/decompositions.h"
#include "core/numeric/gram.h"

namespace leadline {
namespace {

// LAPACK cannot be cancelled, and takes about a second at these sizes.
constexpr Index kMostSvdSide = 1000;
constexpr Index kMostCovarianceSide = 2000;
constexpr Index kMostKrylovAxes = 400;

std::string Choose(Index rows, Index width, Index count, const std::string& solver) {
  if (solver != "auto") {
    return solver;
  }
  // Up to this many operations, the SVD takes about a millisecond.
  constexpr Index kSmall = 1'000'000;
  const Index side = std::min(rows, width);
  if (rows * width * side <= kSmall) {
    return "svd";
  }
  const bool few_of_many = side > kMostSvdSide && 16 * (count + kKrylovSpare) < side;
  return few_of_many || side > kMostCovarianceSide ? "krylov" : "covariance";
}

// Whether the covariance is summed block by block, so that the table is never copied.
bool Streams(Index rows, Index width, const std::string& solver) {
  return solver == "covariance" && width <= rows;
}

// The design centres numbers already, but not indicators.
Vector MeansOf(const DesignedRows& table) {
  Vector means = Vector::Zero(table.design->width());
  const std::vector<DesignColumn>& columns = table.design->columns();
  for (Index k = 0; k < means.size(); ++k) {
    if (columns[k].indicator && (k == 0 || columns[k - 1].input != columns[k].input)) {
      const int32_t* categories = table.rows.inputs()[columns[k].input].categories;
      for (Index row = 0; row < table.rows.rows(); ++row) {
        means[k + categories[row]] += table.weights.size() > 0 ? table.weights[row] : 1;
      }
    }
  }
  return means / table.rows.rows();
}

// Centred rows, times the roots of their weights.
void FillCentred(const DesignedRows& table, const Vector& means, Index begin, MatrixView out) {
  table.design->Fill(table.rows, begin, out);
  for (Index k = 0; k < out.cols(); ++k) {
    if (means[k] != 0) {
      out.col(k).array() -= means[k];
    }
  }
  if (table.weights.size() > 0) {
    out.array().colwise() *= table.weights.segment(begin, out.rows()).array().sqrt().eval();
  }
}

Matrix Whole(const DesignedRows& table, const Vector& means) {
  Matrix x(table.rows.rows(), means.size());
  AdviseHugePages(x.data(), x.size() * sizeof(double));
  ParallelBlocks(x.rows(), std::clamp<Index>(x.rows() / 8, 64, 4096),
                 [&](Index at, Index n) { FillCentred(table, means, at, x.middleRows(at, n)); });
  return x;
}

// Eigenvectors of the smaller of x' * x and x * x'. Unless `by_svd`, that is the second.
absl::StatusOr<SymmetricEigen> SolveSmallerSide(const Matrix& x, Index count, bool by_svd,
                                                const Context& context) {
  if (by_svd) {
    ASSIGN_OR_RETURN(Matrix factor, TallFactor(x, context));
    ASSIGN_OR_RETURN(const Svd svd, Svd::Of(std::move(factor)));
    return SymmetricEigen{svd.values.head(count).cwiseAbs2(), svd.v.leftCols(count)};
  }
  ASSIGN_OR_RETURN(Matrix gram,
                   TiledProduct(x, x, Transposed::kRight, context, /*lower_only=*/true));
  return SymmetricEigen::Leading(std::move(gram), count);
}

absl::Status SolveProducts(Matrix products, Index count, PrincipalAxes& found) {
  found.column_variances = products.diagonal();
  ASSIGN_OR_RETURN(SymmetricEigen eigen, SymmetricEigen::Leading(std::move(products), count));
  found.variances = std::move(eigen.values);
  found.axes = std::move(eigen.vectors);
  return absl::OkStatus();
}

// As FindAxes with a given solver, but with sums of squares for variances.
absl::Status Solve(const DesignedRows& table, Index count, const Context& context,
                   PrincipalAxes& found) {
  if (Streams(table.rows.rows(), found.means.size(), found.solver)) {
    const auto fill = [&](Index begin, const MatrixView& block, const MatrixView& /*sum*/) {
      FillCentred(table, found.means, begin, block);
    };
    ASSIGN_OR_RETURN(Matrix gram,
                     StreamedGram(table.rows.rows(), found.means.size(), context, fill));
    return SolveProducts(std::move(gram), count, found);
  }
  const Matrix x = Whole(table, found.means);
  found.column_variances.resize(x.cols());
  ParallelBlocks(x.cols(), ColumnsPerTask(x.rows()), [&](Index first, Index n) {
    found.column_variances.segment(first, n) = x.middleCols(first, n).colwise().squaredNorm();
  });
  if (found.solver == "krylov") {
    return SolveByKrylov(x, count, context, found);
  }
  const bool by_svd = found.solver == "svd";
  ASSIGN_OR_RETURN(SymmetricEigen eigen, SolveSmallerSide(x, count, by_svd, context));
  found.variances = std::move(eigen.values);
  found.axes = std::move(eigen.vectors);
  if (x.cols() > x.rows()) {
    // Under this share of the largest variance, rounding would choose the direction.
    const double least = (by_svd ? 1e-22 : 1e-13) * found.variances[0];
    ASSIGN_OR_RETURN(found.axes, TiledProduct(x, found.axes, Transposed::kLeft, context));
    for (Index k = 0; k < count; ++k) {
      found.variances[k] = found.variances[k] > least ? found.variances[k] : 0;
      found.axes.col(k) *= found.variances[k] > 0 ? 1 / found.axes.col(k).norm() : 0;
    }
  }
  return absl::OkStatus();
}

// Whether columns of very different sizes have hidden a wanted axis in the covariance's rounding.
bool LostAnAxis(const PrincipalAxes& found) {
  constexpr double kSteep = 1e-9;
  const auto columns = found.column_variances.array();
  return found.variances.minCoeff() < kSteep * found.variances[0] &&
         (columns > 0 && columns < kSteep * found.variances[0]).any();
}

// Turns sums of squares into variances.
PrincipalAxes Finished(PrincipalAxes found, Index rows) {
  found.column_variances /= rows;
  found.variances = found.variances.cwiseMax(0) / rows;
  // An axis points the way of its largest entry, so that every solver gives the same.
  for (auto axis : found.axes.colwise()) {
    Index largest = 0;
    axis.cwiseAbs().maxCoeff(&largest);
    axis *= axis[largest] < 0 ? -1 : 1;
  }
  return found;
}

}  // namespace

absl::StatusOr<int64_t> AdmitAxes(Index rows, Index width, Index count, const std::string& solver) {
  const std::string chosen = Choose(rows, width, count, solver);
  const Index side = std::min(rows, width);
  if (chosen == "krylov" && count > kMostKrylovAxes) {
    return InvalidArgument(
        "option components: %d is too many for the krylov solver, which tables of over %d rows "
        "and columns need; ask for at most %d",
        count, kMostCovarianceSide, kMostKrylovAxes);
  }
  const Index most = chosen == "svd" ? kMostSvdSide : kMostCovarianceSide;
  if (chosen != "krylov" && side > most) {
    return InvalidArgument(
        "option solver: %s needs at most %d rows or at most %d columns; use \"auto\"",
        Quoted(chosen), most, most);
  }
  const Index basis = std::min(kMostKrylovBasis, 12 * (count + kKrylovSpare));
  const Index work = chosen == "krylov" ? 2 * width * basis + 4 * basis * basis + rows * basis / 4
                                        : 20 * side * (side + 512);
  // The automatic choice may fall back on the SVD, which copies the table.
  const Index copy = Streams(rows, width, solver) ? 0 : rows * width;
  return (copy + work + 6 * width * count + 2 * rows) * sizeof(double) +
         (Streams(rows, width, chosen) ? StreamedGramBytes(rows, width + 1) : 0);
}

absl::StatusOr<PrincipalAxes> FindAxes(const DesignedRows& table, Index count,
                                       const std::string& solver, const Context& context) {
  const Index rows = table.rows.rows();
  const Index width = table.design->width();
  PrincipalAxes found = {MeansOf(table), {}};
  found.solver = Choose(rows, width, count, solver);
  RETURN_IF_ERROR(Solve(table, count, context, found));
  if (solver == "auto" && found.solver == "covariance" && std::min(rows, width) <= kMostSvdSide &&
      LostAnAxis(found)) {
    found.solver = "svd";
    RETURN_IF_ERROR(Solve(table, count, context, found));
  }
  return Finished(std::move(found), rows);
}

bool BeginsWithProducts(Index rows, Index width, Index count, const std::string& solver) {
  return Streams(rows, width, Choose(rows, width, count, solver));
}

absl::StatusOr<std::optional<PrincipalAxes>> AxesOfProducts(Matrix products, Index rows,
                                                            Index count) {
  PrincipalAxes found = {Vector::Zero(products.cols()), {}};
  found.solver = "covariance";
  RETURN_IF_ERROR(SolveProducts(std::move(products), count, found));
  return LostAnAxis(found) ? std::nullopt : std::optional(Finished(std::move(found), rows));
}

}  // namespace leadline
