#include "core/linear/coordinate_descent.h"

#include <algorithm>
#include <cmath>

#include "core/numeric/cholesky.h"

namespace leadline {
namespace {

// A copy of a column that is in use pulls exactly as hard as the penalty, but for rounding.
constexpr double kJustOver = 1 + 1e-10;

}  // namespace

CoordinateDescent::CoordinateDescent(Scatter scatter, Products products)
    : scatter_(std::move(scatter)),
      products_(std::move(products)),
      has_entered_(scatter_.pull.size()) {}

bool CoordinateDescent::EnterViolators(double threshold) {
  Vector pull = scatter_.pull;
  for (Index k = 0; k < slopes_.size(); ++k) {
    if (slopes_[k] != 0) {
      pull -= slopes_[k] * with_all_[k];
    }
  }
  std::vector<Index> violators;
  for (Index j = 0; j < pull.size(); ++j) {
    if (!has_entered_[j] && scatter_.diagonal[j] > 0 && std::abs(pull[j]) > threshold * kJustOver) {
      violators.push_back(j);
    }
  }
  // Of many similar columns, the first few to enter satisfy the rest.
  constexpr size_t kMostAtOnce = 32;
  std::ranges::stable_sort(violators, {}, [&](Index j) { return -std::abs(pull[j]); });
  violators.resize(std::min(violators.size(), kMostAtOnce));
  const Index before = entered_.size();
  for (const Index j : violators) {
    has_entered_[j] = true;
    entered_.push_back(j);
    with_all_.push_back(products_(j));
  }
  const Index size = entered_.size();
  slopes_.conservativeResizeLike(Vector::Zero(size));
  among_.conservativeResize(size, size);
  for (Index k = before; k < size; ++k) {
    const Vector column = with_all_[k](entered_);
    among_.col(k) = column;
    among_.row(k) = column;
  }
  pull_ = pull(entered_);
  return size > before;
}

double CoordinateDescent::Sweep(double threshold) {
  double greatest = 0;
  for (Index k = 0; k < slopes_.size(); ++k) {
    const double squares = scatter_.diagonal[entered_[k]];
    const double pull = pull_[k] + squares * slopes_[k];
    const double slope = std::abs(pull) > threshold * kJustOver
                             ? (pull - std::copysign(threshold, pull)) / squares
                             : 0;
    if (const double move = slope - slopes_[k]; move != 0) {
      slopes_[k] = slope;
      pull_ -= move * among_.col(k);
      greatest = std::max(greatest, squares * move * move);
    }
  }
  return greatest;
}

void CoordinateDescent::CutAhead(double threshold) {
  const std::vector<Index> places = NonzeroPlaces();
  const auto factor = Cholesky::Of(among_(places, places));
  if (!factor.ok()) {
    return;
  }
  const Vector slopes = slopes_(places);
  const Vector step = factor->Solve(pull_(places) - threshold * slopes.cwiseSign());
  // It goes only as far as the first change of sign.
  double share = 1;
  for (Index k = 0; k < step.size(); ++k) {
    share = step[k] * slopes[k] < 0 ? std::min(share, -slopes[k] / step[k]) : share;
  }
  for (Index k = 0; k < step.size(); ++k) {
    slopes_[places[k]] += share * step[k];
    pull_ -= share * step[k] * among_.col(places[k]);
  }
}

bool CoordinateDescent::Solve(double penalty, double tolerance, int most_sweeps,
                              const Context& context) {
  const double threshold = penalty * scatter_.weight;
  int sweeps = 0;
  EnterViolators(threshold);
  do {
    // By then the sweeps have cost about as much as a Newton step.
    const int patience = 5 + entered_.size() / 8;
    while (Sweep(threshold) > tolerance * scatter_.total) {
      ++sweeps;
      if (sweeps >= most_sweeps || (sweeps % 5 == 0 && !context.Check().ok())) {
        return false;
      }
      if (sweeps % patience == 0) {
        CutAhead(threshold);
      }
    }
  } while (context.Check().ok() && EnterViolators(threshold));
  return context.Check().ok();
}

std::vector<Index> CoordinateDescent::NonzeroPlaces() const {
  std::vector<Index> places;
  for (Index k = 0; k < slopes_.size(); ++k) {
    if (slopes_[k] != 0) {
      places.push_back(k);
    }
  }
  return places;
}

CoordinateDescent::Support CoordinateDescent::Nonzero() const {
  const std::vector<Index> places = NonzeroPlaces();
  Support support{{}, slopes_(places)};
  for (const Index k : places) {
    support.columns.push_back(entered_[k]);
  }
  return support;
}

Matrix CoordinateDescent::ProductsOfNonzero() const {
  const std::vector<Index> places = NonzeroPlaces();
  return among_(places, places);
}

}  // namespace leadline
