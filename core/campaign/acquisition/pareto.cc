#include "core/campaign/acquisition/pareto.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace leadline::campaign {
namespace {

// In lexicographic order, a row can only be beaten by one before it.
std::vector<Index> SortedRows(const Matrix& losses) {
  std::vector<Index> rows(losses.rows());
  std::iota(rows.begin(), rows.end(), 0);
  std::stable_sort(rows.begin(), rows.end(), [&](Index a, Index b) {
    return std::lexicographical_compare(losses.row(a).begin(), losses.row(a).end(),
                                        losses.row(b).begin(), losses.row(b).end());
  });
  return rows;
}

// Removes the front from `sorted`, and returns it.
std::vector<Index> PeelFront(const Matrix& losses, std::vector<Index>& sorted) {
  std::vector<Index> front;
  std::vector<Index> rest;
  for (const Index row : sorted) {
    const bool beaten = std::any_of(front.rbegin(), front.rend(), [&](Index other) {
      return (losses.row(other).array() <= losses.row(row).array()).all() &&
             losses.row(other) != losses.row(row);
    });
    (beaten ? rest : front).push_back(row);
  }
  sorted = std::move(rest);
  return front;
}

// Takes all that `point` dominates out of the boxes. Each that it cuts leaves a box an objective at
// most.
std::vector<int> Subtract(const std::vector<int>& corners, const std::vector<int>& point) {
  const Index objectives = std::ssize(point);
  std::vector<int> kept;
  for (auto start = corners.begin(); start != corners.end(); start += 2 * objectives) {
    std::vector<int> box(start, start + 2 * objectives);
    bool cut = true;
    for (Index k = 0; k < objectives; ++k) {
      cut = cut && point[k] < box[2 * k + 1];
    }
    if (!cut) {
      kept.insert(kept.end(), box.begin(), box.end());
      continue;
    }
    for (Index k = 0; k < objectives; ++k) {
      if (box[2 * k] < point[k]) {
        kept.insert(kept.end(), box.begin(), box.end());
        kept[kept.size() - box.size() + 2 * k + 1] = point[k];
        box[2 * k] = point[k];
      }
    }
  }
  return kept;
}

}  // namespace

std::vector<Index> ParetoRows(const Matrix& losses) {
  std::vector<Index> sorted = SortedRows(losses);
  return PeelFront(losses, sorted);
}

std::vector<Index> LeadingRows(const Matrix& losses, size_t count) {
  std::vector<Index> rest = SortedRows(losses);
  if (losses.cols() == 1) {
    rest.resize(std::min(count, rest.size()));
    return rest;
  }
  std::vector<Index> leading;
  while (leading.size() < count && !rest.empty()) {
    const std::vector<Index> front = PeelFront(losses, rest);
    const size_t taken = std::min(front.size(), count - leading.size());
    for (size_t i = 0; i < taken; ++i) {
      leading.push_back(front[i * (front.size() - 1) / std::max<size_t>(taken - 1, 1)]);
    }
  }
  return leading;
}

Index MostBalancedRow(const Matrix& losses) {
  const std::vector<Index> rows = ParetoRows(losses);
  Eigen::ArrayXXd front = losses(rows, Eigen::all);
  front.rowwise() -= front.colwise().minCoeff().eval();
  front.rowwise() /= front.colwise().maxCoeff().max(std::numeric_limits<double>::min()).eval();
  Index best = 0;
  front.rowwise().maxCoeff().minCoeff(&best);
  return rows[best];
}

Boxes UndominatedBoxes(const Matrix& front, const Vector& reference) {
  Boxes boxes;
  for (Index k = 0; k < reference.size(); ++k) {
    std::vector<double>& edges = boxes.edges.emplace_back(std::vector{-HUGE_VAL, reference[k]});
    std::copy_if(front.col(k).begin(), front.col(k).end(), std::back_inserter(edges),
                 [&](double loss) { return loss < reference[k]; });
    std::sort(edges.begin(), edges.end());
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    boxes.corners.insert(boxes.corners.end(), {0, static_cast<int>(edges.size()) - 1});
  }
  for (const Index row : SortedRows(front)) {
    std::vector<int> point;
    for (const std::vector<double>& edges : boxes.edges) {
      const auto edge = std::lower_bound(edges.begin(), edges.end(), front(row, std::ssize(point)));
      point.push_back(static_cast<int>(edge - edges.begin()));
    }
    boxes.corners = Subtract(boxes.corners, point);
  }
  return boxes;
}

}  // namespace leadline::campaign
