#include "core/numeric/nearest_centres.h"

#include <algorithm>
#include <cmath>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"
#include "core/numeric/lanes.h"

namespace leadline {
namespace {

constexpr int kGroup = NearestCentres::kGroup;
constexpr int kVectors = 3;
constexpr Index kTile = 8 * kVectors;
static_assert(kPointsPerBlock % kTile == 0);

struct Scores {
  EightFloats of[kGroup][kVectors];
};

// |c|² - 2 x·c, for a tile of points and a group of centres. Meanwhile it fetches `stride` numbers
// from `ahead` for each coordinate, so that the next tile is in the cache by its turn.
[[gnu::always_inline]] inline Scores Screen(const float* tile, const float* group, Index width,
                                            const float* ahead, Index stride) {
  Scores scores;
  for (int c = 0; c < kGroup; ++c) {
    for (int v = 0; v < kVectors; ++v) {
      scores.of[c][v] = EightFloats{} + group[c];
    }
  }
  for (Index k = 0; k < width; ++k, tile += kTile) {
    __builtin_prefetch(ahead + k * stride);
    group += kGroup;
    for (int c = 0; c < kGroup; ++c) {
      for (int v = 0; v < kVectors; ++v) {
        scores.of[c][v] += LoadLanes<EightFloats>(tile + 8 * v) * group[c];
      }
    }
  }
  return scores;
}

// For each point of a tile, the two lowest scores and which centre has the lowest.
struct Ranking {
  float best[kTile];
  float second[kTile];
  int32_t centre[kTile];
};

Ranking Rank(const float* tile, const float* next, const Eigen::MatrixXf& groups, Index width) {
  const Index stride = kTile / groups.cols();
  Ranking ranking = {};
  std::ranges::fill(ranking.best, INFINITY);
  std::ranges::fill(ranking.second, INFINITY);
  for (int32_t g = 0; g < groups.cols(); ++g) {
    const Scores scores = Screen(tile, &groups(0, g), width, next + g * width * stride, stride);
#pragma GCC unroll 3
    for (int v = 0; v < kVectors; ++v) {
      auto best = LoadLanes<EightFloats>(ranking.best + 8 * v);
      auto second = LoadLanes<EightFloats>(ranking.second + 8 * v);
      auto centre = LoadLanes<EightInts>(ranking.centre + 8 * v);
#pragma GCC unroll 4
      for (int c = 0; c < kGroup; ++c) {
        const EightFloats score = scores.of[c][v];
        const EightInts better = score < best;
        const EightFloats loser = better ? best : score;
        second = loser < second ? loser : second;
        best = better ? score : best;
        centre = better ? EightInts{} + (g * kGroup + c) : centre;
      }
      StoreLanes(best, ranking.best + 8 * v);
      StoreLanes(second, ranking.second + 8 * v);
      StoreLanes(centre, ranking.centre + 8 * v);
    }
  }
  return ranking;
}

}  // namespace

Centres::Centres(const Matrix& exact)
    : exact_(exact),
      groups_(Eigen::MatrixXf::Zero(kGroup * (exact.rows() + 1), (exact.cols() - 1) / kGroup + 1)),
      largest_norm_(exact.colwise().norm().maxCoeff()) {
  groups_.topRows(kGroup).setConstant(INFINITY);
  for (Index c = 0; c < exact.cols(); ++c) {
    auto group = groups_.col(c / kGroup).reshaped(kGroup, exact.rows() + 1);
    group(c % kGroup, 0) = static_cast<float>(exact.col(c).squaredNorm());
    group.row(c % kGroup).tail(exact.rows()) = -2 * exact.col(c).cast<float>();
  }
}

NearestCentres::NearestCentres(const Points& points)
    : points_(points),
      tiles_(kTile * points.width(), (points.count() + kTile - 1) / kTile),
      norms_(points.squared_norms().cwiseSqrt()) {
  AdviseHugePages(tiles_.data(), tiles_.size() * sizeof(float));
  ParallelBlocks(tiles_.cols(), PointsPerTask(points.count(), 1) / kTile,
                 [&](Index first, Index n) {
                   for (Index i = first * kTile; i < (first + n) * kTile; ++i) {
                     const double* point = points[std::min(i, points.count() - 1)].data();
                     float* place = &tiles_(i % kTile, i / kTile);
                     for (Index k = 0; k < points.width(); ++k) {
                       place[k * kTile] = static_cast<float>(point[k]);
                     }
                   }
                 });
}

inline double NearestCentres::Slack(const Centres& centres, Index point) const {
  constexpr double kRounding = 0x1p-24;
  // Well inside the range of a float.
  constexpr double kUnderflow = 1e-30;
  constexpr double kOverflow = 1e18;
  const double reach = 2 * norms_[point] + centres.largest_norm_;
  const double error = (points_.width() + 4) * kRounding * reach * centres.largest_norm_;
  return reach < kOverflow ? error + kUnderflow * (1 + reach) : NAN;
}

void NearestCentres::Find(const Centres& centres, Index begin, Index count,
                          int32_t* nearest) const {
  for (Index at = 0; at < count; at += kTile) {
    const Index tile = (begin + at) / kTile;
    const Ranking ranking =
        Rank(&tiles_(0, tile), &tiles_(0, std::min(tile + 1, tiles_.cols() - 1)), centres.groups_,
             points_.width());
    for (Index i = 0; i < std::min(kTile, count - at); ++i) {
      const Index point = begin + at + i;
      nearest[at + i] = ranking.centre[i];
      if (!(ranking.second[i] - ranking.best[i] > 2 * Slack(centres, point))) {
        (centres.exact_.colwise() - points_[point])
            .colwise()
            .squaredNorm()
            .minCoeff(&nearest[at + i]);
      }
    }
  }
}

void NearestCentres::Measure(const Centres& centres, Index begin, MatrixView distances) const {
  constexpr double kMargin = 1000;
  for (Index at = 0; at < distances.rows(); at += kTile) {
    const Index size = std::min(kTile, distances.rows() - at);
    for (Index first = 0; first < distances.cols(); first += kGroup) {
      float scores[kGroup][kTile];
      const float* tile = &tiles_(0, (begin + at) / kTile);
      StoreLanes(Screen(tile, &centres.groups_(0, first / kGroup), points_.width(), tile, 0),
                 scores);
      for (Index i = 0; i < size; ++i) {
        const Index point = begin + at + i;
        const double trusted = kMargin * Slack(centres, point);
        for (Index c = first; c < std::min(first + kGroup, distances.cols()); ++c) {
          const double screened = points_.squared_norms()[point] + scores[c - first][i];
          distances(at + i, c) = screened > trusted
                                     ? screened
                                     : (points_[point] - centres.exact_.col(c)).squaredNorm();
        }
      }
    }
  }
}

}  // namespace leadline
