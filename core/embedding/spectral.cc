#include "core/embedding/spectral.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/blas.h"
#include "core/numeric/decompositions.h"
#include "core/numeric/lanes.h"

namespace leadline {
namespace {

// A weaker edge is almost never used by the descent, so it does not join two parts.
constexpr float kLeastWeight = 1e-3F;

// Whole vectors of lanes, with some to spare, which speeds convergence.
Index BlockFor(Index dimensions) { return (dimensions + 4 + 7) / 8 * 8; }

// One connected part, as the matrix A = D^-1/2 W D^-1/2, where D holds the sums of W's rows.
struct Part {
  std::vector<int32_t> points;
  Graph matrix;
  // The roots of those sums, at unit length: the eigenvector of value 1, which says nothing.
  Vector trivial;
};

// `places` gives each point's index within its part, and is -1 for those not yet reached.
Part PartFrom(const Graph& graph, int32_t first, std::vector<int32_t>& places) {
  Part part = {.points = {first}, .matrix = {{0}, {}, {}}, .trivial = {}};
  Graph& matrix = part.matrix;
  std::vector<double> roots;
  places[first] = 0;
  for (size_t at = 0; at < part.points.size(); ++at) {
    const int32_t point = part.points[at];
    double degree = 0;
    for (int64_t edge = graph.starts[point]; edge < graph.starts[point + 1]; ++edge) {
      const int32_t target = graph.targets[edge];
      if (graph.weights[edge] < kLeastWeight) {
        continue;
      }
      if (places[target] < 0) {
        places[target] = static_cast<int32_t>(part.points.size());
        part.points.push_back(target);
      }
      matrix.targets.push_back(places[target]);
      matrix.weights.push_back(graph.weights[edge]);
      degree += graph.weights[edge];
    }
    matrix.starts.push_back(std::ssize(matrix.targets));
    roots.push_back(std::sqrt(degree));
  }
  for (Index i = 0; i < matrix.size(); ++i) {
    for (int64_t edge = matrix.starts[i]; edge < matrix.starts[i + 1]; ++edge) {
      matrix.weights[edge] /= static_cast<float>(roots[i] * roots[matrix.targets[edge]]);
    }
  }
  part.trivial = Vector::Map(roots.data(), std::ssize(roots)).normalized();
  return part;
}

// From here on, a block of vectors has a row for each vector and a column for each point.

// result = scale * (A - shift) x - result.
void Recur(const Graph& matrix, const FloatPoints& x, float scale, float shift,
           FloatPoints& result) {
  constexpr Index kPointsPerTask = 1024;
  ParallelBlocks(x.cols(), kPointsPerTask, [&](Index begin, Index size) {
    for (Index i = begin; i < begin + size; ++i) {
      for (Index row = 0; row < x.rows(); row += 8) {
        EightFloats sum = -shift * LoadLanes<EightFloats>(&x(row, i));
        for (int64_t edge = matrix.starts[i]; edge < matrix.starts[i + 1]; ++edge) {
          sum += matrix.weights[edge] * LoadLanes<EightFloats>(&x(row, matrix.targets[edge]));
        }
        StoreLanes(scale * sum - LoadLanes<EightFloats>(&result(row, i)), &result(row, i));
      }
    }
  });
}

Matrix Product(const Matrix& left, const Matrix& right, Transposed transposed) {
  const bool inner = transposed == Transposed::kRight;
  Matrix product(left.rows(), inner ? right.rows() : right.cols());
  Multiply(left, right, transposed, product);
  return product;
}

// Replaces `block` by the best estimates of eigenvectors in its span, and returns their values.
absl::StatusOr<Vector> RayleighRitz(const Part& part, FloatPoints& block) {
  constexpr double kUnresolved = 1e-12;
  Matrix x = block.cast<double>();
  const Vector overlap = x * part.trivial;
  x.noalias() -= overlap * part.trivial.transpose();
  ASSIGN_OR_RETURN(const SymmetricEigen gram,
                   SymmetricEigen::Of(Product(x, x, Transposed::kRight)));
  const Vector lengths = gram.values.cwiseMax(kUnresolved * gram.values[0]).cwiseSqrt();
  x = Product(lengths.cwiseInverse().asDiagonal() * gram.vectors.transpose(), x,
              Transposed::kNeither);
  block.setZero();
  Recur(part.matrix, x.cast<float>(), 1, 0, block);
  ASSIGN_OR_RETURN(const SymmetricEigen ritz,
                   SymmetricEigen::Of(Product(x, block.cast<double>(), Transposed::kRight)));
  block = Product(ritz.vectors.transpose(), x, Transposed::kNeither).cast<float>();
  return ritz.values;
}

// Damps the eigenvalues from -1 to `cut`, and returns how many passes that took.
absl::StatusOr<int> Filter(const Graph& matrix, double cut, FloatPoints& block,
                           const Context& context) {
  // With more gain, single precision would lose the block's last vectors.
  constexpr double kMostGain = 1000;
  constexpr double kMostDegree = 60;
  const auto radius = static_cast<float>(std::clamp(cut, 0.0, 1 - 1e-5) + 1) / 2;
  const float centre = radius - 1;
  const auto degree = static_cast<int>(
      std::min(std::acosh(kMostGain) / std::acosh((1.0 - centre) / radius), kMostDegree));
  FloatPoints before = FloatPoints::Zero(block.rows(), block.cols());
  for (int pass = 0; pass < degree; ++pass) {
    RETURN_IF_ERROR(context.Check());
    Recur(matrix, block, (pass == 0 ? 1.0F : 2.0F) / radius, centre, before);
    block.swap(before);
  }
  return degree;
}

// The leading eigenvectors after the trivial one.
absl::StatusOr<FloatPoints> Iterate(const Part& part, Index wanted, const Context& context) {
  constexpr int kMostPasses = 600;
  // Of the last wanted value's distance from 1.
  constexpr double kTolerance = 1e-3;
  FloatPoints block =
      RandomMap(BlockFor(wanted), part.matrix.size(), context.Stream("spectral", part.points[0]));
  ASSIGN_OR_RETURN(Vector values, RayleighRitz(part, block));
  for (int passes = 0; passes < kMostPasses;) {
    const double before = values[wanted - 1];
    ASSIGN_OR_RETURN(const int taken, Filter(part.matrix, values.minCoeff(), block, context));
    passes += taken;
    ASSIGN_OR_RETURN(values, RayleighRitz(part, block));
    if (std::abs(values[wanted - 1] - before) < kTolerance * (1 - before)) {
      break;
    }
  }
  return FloatPoints(block.topRows(wanted));
}

absl::StatusOr<FloatPoints> SolveDensely(const Graph& matrix, Index wanted) {
  Matrix dense = Matrix::Zero(matrix.size(), matrix.size());
  for (Index i = 0; i < matrix.size(); ++i) {
    for (int64_t edge = matrix.starts[i]; edge < matrix.starts[i + 1]; ++edge) {
      dense(matrix.targets[edge], i) = matrix.weights[edge];
    }
  }
  ASSIGN_OR_RETURN(const SymmetricEigen eigen, SymmetricEigen::Of(std::move(dense)));
  return FloatPoints(eigen.vectors.middleCols(1, wanted).transpose().cast<float>());
}

}  // namespace

absl::StatusOr<FloatPoints> SpectralMap(const Graph& graph, FloatPoints guide,
                                        const Context& context) {
  // Parts are drawn smaller than they are in the guide, so that fewer overlap.
  constexpr float kShrinkage = 0.5F;
  const Index dimensions = guide.rows();
  std::vector<int32_t> places(graph.size(), -1);
  for (int32_t first = 0; first < graph.size(); ++first) {
    if (places[first] >= 0) {
      continue;
    }
    RETURN_IF_ERROR(context.Check());
    const Part part = PartFrom(graph, first, places);
    const Index size = part.matrix.size();
    if (size <= dimensions + 1) {
      continue;
    }
    const FloatPoints own = guide(Eigen::all, part.points);
    ASSIGN_OR_RETURN(FloatPoints map, size <= 6 * BlockFor(dimensions)
                                          ? SolveDensely(part.matrix, dimensions)
                                          : Iterate(part, dimensions, context));
    map.array().rowwise() /= part.trivial.transpose().cast<float>().array();
    map *= kShrinkage * SpreadOf(own) / SpreadOf(map);
    const Eigen::VectorXf shift = own.rowwise().mean() - map.rowwise().mean();
    guide(Eigen::all, part.points) = map.colwise() + shift;
  }
  return guide;
}

int64_t SpectralMapBytes(Index points, Index dimensions) {
  constexpr Index kBytesPerNumber = 32;
  return points * (BlockFor(dimensions) + 2) * kBytesPerNumber;
}

}  // namespace leadline
