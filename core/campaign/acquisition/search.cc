#include "core/campaign/acquisition/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/campaign/acquisition/climb.h"

namespace leadline::campaign {
namespace {

// Many points are first screened on a few scenarios, and this many are then scored on all.
constexpr int kScreeningScenarios = 2;
constexpr size_t kShortlist = 64;
// Starts closer than this would climb the same hill.
constexpr double kSameHill = 0.05;
constexpr size_t kMostNeighbours = 96;

struct Scored {
  Point point;
  double score;
};

class Searcher {
 public:
  Searcher(const Acquisition& acquisition, const Knowledge& knowledge, const Openings& openings,
           Random& random, CutOff& cut_off)
      : acquisition_(acquisition),
        knowledge_(knowledge),
        openings_(openings),
        region_(openings.region()),
        random_(random),
        cut_off_(cut_off) {}

  // The best few, in order.
  [[nodiscard]] std::vector<Scored> Shortlist(const std::vector<Point>& points) const {
    const Matrix units = knowledge_.history().Units(points);
    std::vector<Index> rows(points.size());
    std::iota(rows.begin(), rows.end(), 0);
    if (points.size() > 2 * kShortlist && acquisition_.scenarios() > kScreeningScenarios) {
      rows = BestRows(acquisition_.Scores(units, kScreeningScenarios),
                      kShortlist + points.size() / 32);
    }
    const Vector scores = acquisition_.Scores(units(rows, Eigen::all));
    std::vector<Scored> best;
    for (const Index i : BestRows(scores, kShortlist)) {
      best.push_back({points[rows[i]], scores[i]});
    }
    return best;
  }

  std::vector<Point> Scatter(const std::vector<Point>& leaders) {
    std::vector<Point> points;
    for (int i = 0; i < knowledge_.effort().draws && (points.empty() || !cut_off_.Reached()); ++i) {
      const bool local = i % 2 == 1 && !leaders.empty();
      Add(local ? region_.Perturb(leaders[(i / 2) % leaders.size()], random_)
                : region_.Draw(random_),
          points);
    }
    return points;
  }

  Scored ClimbFromSeveral(const std::vector<Scored>& shortlist) {
    Scored best = shortlist.front();
    std::vector<Vector> starts;
    for (const Scored& start : shortlist) {
      if (std::ssize(starts) == knowledge_.effort().climbs || cut_off_.Reached()) {
        break;
      }
      const Vector unit = ToUnit(region_.axes(), start.point);
      if (std::none_of(starts.begin(), starts.end(), [&](const Vector& other) {
            return SquaredDistance(region_.axes(), unit, other) < kSameHill * kSameHill;
          })) {
        starts.push_back(unit);
        Improve(best, Climbed(start.point));
      }
    }
    for (Index round = 0; round < 2 * region_.dimensions() && !cut_off_.Reached(); ++round) {
      if (!Improve(best, Neighbours(best.point))) {
        break;
      }
      Improve(best, Climbed(best.point));
    }
    return best;
  }

 private:
  static std::vector<Index> BestRows(const Vector& scores, size_t count) {
    std::vector<Index> rows(scores.size());
    std::iota(rows.begin(), rows.end(), 0);
    const auto end = rows.begin() + static_cast<Index>(std::min(count, rows.size()));
    std::partial_sort(rows.begin(), end, rows.end(), [&](Index a, Index b) {
      return std::pair(-scores[a], a) < std::pair(-scores[b], b);
    });
    rows.erase(end, rows.end());
    return rows;
  }

  void Add(Point point, std::vector<Point>& points) {
    if (std::optional<Point> opening = openings_.Near(std::move(point), random_)) {
      points.push_back(*std::move(opening));
    }
  }

  bool Improve(Scored& best, const std::vector<Point>& points) const {
    const std::vector<Scored> scored = Shortlist(points);
    const bool better = !scored.empty() && scored[0].score > best.score;
    if (better) {
      best = scored[0];
    }
    return better;
  }

  // Empty if the summit is not an opening.
  std::vector<Point> Climbed(const Point& start) {
    std::vector<Point> summit;
    Add(Climb(acquisition_, knowledge_, region_, start, random_), summit);
    return summit;
  }

  // Other levels, the next steps, and under rules, two numbers exchanged or one step passed between
  // them.
  std::vector<Point> Neighbours(const Point& point) {
    std::vector<Point> changed;
    const auto change = [&](Index j, double value) {
      if (value != point[j]) {
        changed.emplace_back(point)[j] = value;
      }
    };
    for (Index j = 0; j < point.size(); ++j) {
      const Axis& axis = region_.axes()[j];
      if (region_.Free(j) && axis.categorical()) {
        const int tries = std::min<int>(axis.count(), kMostNeighbours);
        for (int i = 0; i < tries; ++i) {
          change(j, region_.Across(j, (i + random_.Uniform()) / tries));
        }
      } else if (region_.Free(j) && !axis.continuous()) {
        change(j, region_.Snap(j, axis.At(axis.NearestIndex(point[j]) - 1)));
        change(j, region_.Snap(j, axis.At(axis.NearestIndex(point[j]) + 1)));
      }
    }
    for (Index i = 0; i < 2 * point.size() && !region_.rules().empty(); ++i) {
      const Index from = i % point.size();
      const Index to = random_.Below(static_cast<int>(point.size()));
      const Axis& axis = region_.axes()[from];
      if (!axis.categorical() && !region_.axes()[to].categorical() &&
          point[from] > region_.low()[from]) {
        const bool exchange = i < point.size() || axis.continuous();
        const double amount =
            point[from] - (exchange ? point[to] : axis.At(axis.NearestIndex(point[from]) - 1));
        Point& moved = changed.emplace_back(point);
        moved[from] = region_.Snap(from, point[from] - amount);
        moved[to] = region_.Snap(to, point[to] + amount);
      }
    }
    std::shuffle(changed.begin(), changed.end(), random_.engine());
    changed.resize(std::min(changed.size(), kMostNeighbours));
    std::vector<Point> neighbours;
    for (Point& each : changed) {
      Add(std::move(each), neighbours);
    }
    return neighbours;
  }

  const Acquisition& acquisition_;
  const Knowledge& knowledge_;
  const Openings& openings_;
  const Region& region_;
  Random& random_;
  CutOff& cut_off_;
};

}  // namespace

std::optional<Point> Search(const Acquisition& acquisition, const Knowledge& knowledge,
                            const Openings& openings, const std::vector<Point>& leaders,
                            Random& random, CutOff& cut_off) {
  Searcher searcher(acquisition, knowledge, openings, random, cut_off);
  const std::vector<Scored> shortlist = openings.listed()
                                            ? searcher.Shortlist(*openings.listed())
                                            : searcher.Shortlist(searcher.Scatter(leaders));
  if (shortlist.empty()) {
    return std::nullopt;
  }
  return openings.listed() ? shortlist.front().point : searcher.ClimbFromSeveral(shortlist).point;
}

}  // namespace leadline::campaign
