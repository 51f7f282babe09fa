#include "core/markov/long_run.h"

#include <algorithm>
#include <bitset>
#include <limits>
#include <numeric>

#include "core/base/status.h"

namespace leadline::markov {
namespace {

using StateSet = std::bitset<kMostChainStates>;

// For each state, itself and those that it can reach, by Warshall's algorithm.
std::vector<StateSet> Reachable(const Matrix& transitions) {
  const Index states = transitions.rows();
  std::vector<StateSet> reach(states);
  for (Index j = 0; j < states; ++j) {
    for (Index i = 0; i < states; ++i) {
      reach[i][j] = i == j || transitions(i, j) > 0;
    }
  }
  for (Index via = 0; via < states; ++via) {
    for (StateSet& from : reach) {
      if (from[via]) {
        from |= reach[via];
      }
    }
  }
  return reach;
}

// Every move that does not go one level deeper in a breadth-first search closes a cycle.
int PeriodOf(const Matrix& transitions, const std::vector<Index>& members) {
  std::vector<int> level(transitions.rows(), -1);
  std::vector<Index> queue = {members[0]};
  level[members[0]] = 0;
  int period = 0;
  for (size_t next = 0; next < queue.size(); ++next) {
    const Index from = queue[next];
    for (const Index to : members) {
      if (transitions(from, to) > 0 && level[to] < 0) {
        level[to] = level[from] + 1;
        queue.push_back(to);
      } else if (transitions(from, to) > 0) {
        period = std::gcd(period, level[from] + 1 - level[to]);
      }
    }
  }
  return period;
}

// Removes states from the last down to `kept`, each time sending the moves into the state on to
// where it leads. Of a removed state, the row then has its moves to earlier states, the diagonal
// their sum, and the column the visits that it gets from each earlier state.
absl::Status Reduce(Matrix& moves, Index kept, const Context& context) {
  for (Index k = moves.rows() - 1; k >= kept; --k) {
    RETURN_IF_ERROR(k % 16 == 0 ? context.Check() : absl::OkStatus());
    moves(k, k) = std::max(moves.row(k).head(k).sum(), std::numeric_limits<double>::min());
    moves.col(k).head(k) /= moves(k, k);
    for (Index j = 0; j < k; ++j) {
      if (moves(k, j) > 0) {
        moves.col(j).head(k) += moves(k, j) * moves.col(k).head(k);
      }
    }
  }
  return absl::OkStatus();
}

// `place` has each state's group, or -1. Every state must be able to reach some group.
absl::StatusOr<Arrivals> Arrive(const Matrix& transitions, std::vector<Index> place, Index groups,
                                const Context& context) {
  // Each group becomes one state, and the others follow.
  Index size = groups;
  for (Index& own : place) {
    own = own < 0 ? size++ : own;
  }
  Matrix moves = Matrix::Zero(size, size);
  for (Index j = 0; j < transitions.rows(); ++j) {
    for (Index i = 0; i < transitions.rows(); ++i) {
      moves(place[i], place[j]) += place[i] < groups ? 0 : transitions(i, j);
    }
  }
  RETURN_IF_ERROR(Reduce(moves, groups, context));
  Vector steps = Vector::Ones(size);
  steps.head(groups).setZero();
  // A wait can overflow, and must then not spread along moves that cannot happen.
  const auto times = [](double chance, double wait) { return chance > 0 ? chance * wait : 0; };
  for (Index k = size - 1; k >= groups; --k) {
    for (Index i = groups; i < k; ++i) {
      steps[i] += times(moves(i, k), steps[k]);
    }
  }
  Matrix chances = Matrix::Identity(groups, size);
  for (Index k = groups; k < size; ++k) {
    for (Index j = 0; j < k; ++j) {
      chances.col(k) += moves(k, j) / moves(k, k) * chances.col(j);
      steps[k] += times(moves(k, j), steps[j]);
    }
    steps[k] /= moves(k, k);
  }
  return Arrivals{chances(Eigen::all, place).transpose(), steps(place)};
}

}  // namespace

LongRun::LongRun(const Matrix& transitions) : transitions_(transitions) {
  const std::vector<StateSet> reach = Reachable(transitions);
  StateSet placed;
  for (Index first = 0; first < transitions.rows(); ++first) {
    if (placed[first]) {
      continue;
    }
    StateClass& found = classes_.emplace_back();
    for (Index other = first; other < transitions.rows(); ++other) {
      if (reach[first][other] && reach[other][first]) {
        found.members.push_back(other);
        placed.set(other);
      }
    }
    found.closed = reach[first].count() == found.members.size();
    found.period = PeriodOf(transitions, found.members);
  }
}

absl::StatusOr<Vector> LongRun::Stationary(const Context& context) const {
  Vector stationary = Vector::Zero(transitions_.rows());
  for (const StateClass& one : classes_) {
    if (!one.closed) {
      continue;
    }
    Matrix moves = transitions_(one.members, one.members);
    RETURN_IF_ERROR(Reduce(moves, 1, context));
    Vector shares = Vector::Unit(moves.rows(), 0);
    for (Index k = 1; k < moves.rows(); ++k) {
      shares[k] = shares.head(k).dot(moves.col(k).head(k));
      shares /= shares.sum();
    }
    stationary(one.members) = shares;
  }
  return stationary;
}

absl::StatusOr<Arrivals> LongRun::Settle(const Context& context) const {
  std::vector<Index> place(transitions_.rows(), -1);
  Index groups = 0;
  for (const StateClass& one : classes_) {
    if (one.closed) {
      for (const Index member : one.members) {
        place[member] = groups;
      }
      ++groups;
    }
  }
  return Arrive(transitions_, std::move(place), groups, context);
}

absl::StatusOr<Arrivals> LongRun::Reach(const std::vector<Index>& goal,
                                        const Context& context) const {
  constexpr Index kGoal = 0;
  constexpr Index kLost = 1;
  std::vector<Index> place(transitions_.rows(), -1);
  for (const Index state : goal) {
    place[state] = kGoal;
  }
  // A chain that misses the goal ends in a closed class that has no part of it.
  for (const StateClass& one : classes_) {
    if (one.closed && std::ranges::find_first_of(one.members, goal) == one.members.end()) {
      for (const Index member : one.members) {
        place[member] = kLost;
      }
    }
  }
  ASSIGN_OR_RETURN(Arrivals found, Arrive(transitions_, std::move(place), 2, context));
  found.steps = (found.chances.col(kLost).array() > 0).select(INFINITY, found.steps);
  return found;
}

}  // namespace leadline::markov
