#include "core/cluster/mixture.h"

#include "core/base/status.h"
#include "core/numeric/normal.h"
#include "core/numeric/softmax.h"

namespace leadline {
namespace {

void Gather(const Points& points, const std::vector<Index>& columns, Index begin, Index count,
            Matrix& block) {
  block.resize(count, std::ssize(columns));
  for (Index k = 0; k < block.cols(); ++k) {
    block.col(k) =
        Vector::Map(points[begin].data() + columns[k], count, Eigen::InnerStride<>(points.width()));
  }
}

}  // namespace

Points DesignPoints(const Design& design, const MatchedInputs& rows, Index begin, Index count,
                    const Vector& weights) {
  const auto fill = [&](Index at, const MatrixView& block) {
    design.Fill(rows, begin + at, block);
  };
  return {design.width(), count, fill, weights};
}

ColumnKinds::ColumnKinds(const Design& design) {
  std::vector<double> widths(design.encoder().inputs().size());
  for (Index k = 0; k < design.width(); ++k) {
    (design.columns()[k].indicator ? indicators : numeric).push_back(k);
    ++widths[design.columns()[k].input];
  }
  for (const Index k : indicators) {
    choices.push_back(widths[design.columns()[k].input]);
  }
}

void PointBlock::Take(const Points& points, const ColumnKinds& kinds, Index begin, Index count) {
  Gather(points, kinds.numeric, begin, count, numeric);
  Gather(points, kinds.indicators, begin, count, indicators);
  weights = points.weights().segment(begin, count);
  scratch.resizeLike(numeric);
}

Vector Mixture::DrawIndependently(Index component, Random& random) const {
  return StandardNormals(spreads.rows(), 1, random)
      .cwiseProduct(spreads.col(component).cwiseSqrt());
}

absl::StatusOr<MixtureDensity> MixtureDensity::Of(const Mixture& mixture, const ColumnKinds& kinds,
                                                  const Context& context) {
  const Index size = std::ssize(kinds.numeric);
  MixtureDensity density(mixture, kinds);
  density.log_peaks_ = mixture.shares.array().log();
  density.log_chances_ = mixture.means(kinds.indicators, Eigen::all).array().log();
  for (Index c = 0; c < mixture.components() && size > 0; ++c) {
    const auto spread = mixture.spreads.col(c);
    if (mixture.full) {
      RETURN_IF_ERROR(context.Check());
      ASSIGN_OR_RETURN(Cholesky factor, Cholesky::Of(spread.reshaped(size, size), context));
      density.normals_.emplace_back(std::move(factor));
    } else {
      density.log_peaks_[c] += size * LogNormalDensity(0) - spread.array().log().sum() / 2;
    }
  }
  return density;
}

void MixtureDensity::Evaluate(PointBlock& block, Matrix& chances, Vector& log_densities) const {
  chances.resize(block.numeric.rows(), mixture_->components());
  for (Index c = 0; c < chances.cols(); ++c) {
    auto logs = chances.col(c);
    logs.setConstant(log_peaks_[c]);
    for (Index k = 0; k < block.numeric.cols(); ++k) {
      const auto centred = block.numeric.col(k).array() - mixture_->means(kinds_->numeric[k], c);
      if (mixture_->full) {
        block.scratch.col(k) = centred;
      } else {
        logs.array() -= centred.square() * (0.5 / mixture_->spreads(k, c));
      }
    }
    if (!normals_.empty()) {
      normals_[c].AddLogDensities(block.scratch, logs);
    }
    for (Index k = 0; k < block.indicators.cols(); ++k) {
      logs += block.indicators.col(k) * log_chances_(k, c);
    }
  }
  log_densities = Softmax(chances);
}

Vector MixtureDensity::Draw(Index component, Random& random) const {
  return normals_.empty() ? mixture_->DrawIndependently(component, random)
                          : normals_[component].Draw(random);
}

}  // namespace leadline
