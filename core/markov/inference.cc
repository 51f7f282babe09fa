#include "core/markov/inference.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/markov/padded.h"

namespace leadline::markov {
namespace {

constexpr Index kBlock = 256;
// A sum of chances below this may have lost its terms to underflow, and is taken again from logs.
constexpr double kTiny = 1e-200;

// Eigen's never gives exactly 0.
void Exponentials(const Eigen::Ref<const Vector>& logs, double shift, Vector& chances) {
  for (Index k = 0; k < logs.size(); ++k) {
    chances[k] = logs[k] - shift < -708 ? 0 : std::exp(logs[k] - shift);
  }
}

Matrix Logarithms(const Matrix& chances) {
  return chances.unaryExpr([](double chance) { return std::log(chance); });
}

// For each step and state, the state before it on the best path there. The best paths soon share
// their past, which is then written out and forgotten, so the memory seldom grows with the length.
class Trellis {
 public:
  Trellis(const Steps& steps, Index states, Index first, double* path)
      : steps_(steps), states_(states), first_(first), path_(path) {}

  // Room for the next step's sources.
  uint8_t* Extend() {
    sources_.resize(sources_.size() + states_);
    return &sources_[sources_.size() - states_];
  }

  // `best` has the score of each path at the last step.
  void Prune(const Vector& best) {
    if (held() < next_look_) {
      return;
    }
    std::vector<uint8_t> alive;
    for (Index k = 0; k < states_; ++k) {
      if (!std::isinf(best[k])) {
        alive.push_back(k);
      }
    }
    for (Index t = held() - 1; t > 0; --t) {
      for (uint8_t& state : alive) {
        state = sources_[t * states_ + state];
      }
      if (std::ranges::count(alive, alive[0]) == std::ssize(alive)) {
        Write(t, alive[0]);
        break;
      }
    }
    next_look_ = kStepsPerLook + 2 * held();
  }

  void Finish(const Vector& best) {
    Write(held(), std::max_element(best.begin(), best.end()) - best.begin());
  }

 private:
  static constexpr Index kStepsPerLook = 1024;

  [[nodiscard]] Index held() const { return std::ssize(sources_) / states_; }

  // Of the first `count` steps, of which the last is in `state`.
  void Write(Index count, Index state) {
    for (Index t = count - 1; t >= 0; --t) {
      path_[steps_.row(first_ + t)] = state;
      state = sources_[t * states_ + state];
    }
    sources_.erase(sources_.begin(), sources_.begin() + count * states_);
    first_ += count;
  }

  const Steps& steps_;
  const Index states_;
  Index first_;
  double* path_;
  std::vector<uint8_t> sources_;
  Index next_look_ = kStepsPerLook;
};

}  // namespace

Inference::Inference(Chain chain, Emissions emissions)
    : chain_(std::move(chain)),
      backward_(PadMoves(chain_.transitions)),
      forward_(backward_.transpose()),
      emissions_(std::move(emissions)),
      log_initial_(Logarithms(chain_.initial)),
      log_transitions_(Logarithms(chain_.transitions)),
      log_departures_(PadRows(log_transitions_.transpose())),
      mixes_(chain_.transitions.minCoeff() > std::sqrt(kTiny)) {}

template <typename Visit>
absl::Status Inference::Walk(const Steps& steps, Index first, Index last, const Context& context,
                             Visit visit) const {
  const Index end = steps.starts[last];
  Matrix logs(Padded(chain_.states()), std::min(kBlock, end - steps.starts[first]));
  Index next = first;
  for (Index begin = steps.starts[first]; begin < end; begin += kBlock) {
    RETURN_IF_ERROR(context.Check());
    const Index count = std::min(kBlock, end - begin);
    emissions_.LogDensities(steps, begin, logs.leftCols(count));
    for (Index i = 0; i < count; ++i) {
      const bool starts = begin + i == steps.starts[next];
      next += starts ? 1 : 0;
      RETURN_IF_ERROR(visit(begin + i, starts, logs.col(i).head(chain_.states())));
    }
  }
  return absl::OkStatus();
}

double Inference::LogArrival(const Vector& logs, Index state) const {
  const auto terms = logs + log_transitions_.col(state);
  const double top = terms.maxCoeff();
  double sum = 0;
  for (Index k = 0; k < logs.size(); ++k) {
    sum += std::isinf(terms[k]) ? 0 : std::exp(terms[k] - top);
  }
  return top + std::log(sum);
}

void Inference::AdvanceChances(const double* densities, Vector& chances, Vector& joint,
                               Filtered& now) const {
  const Index size = forward_.rows();
  const double shift = Largest(densities, size);
  FourDoubles sums = {};
  for (Index k = 0; k < size; k += 4) {
    const FourDoubles prior = FourOfProduct(forward_.data(), chances.data(), size, k);
    const FourDoubles both =
        std::isinf(shift) ? prior : prior * Exp<double>(Load(densities + k) - shift);
    StoreLanes(both, &joint[k]);
    sums += both;
  }
  const double sum = SumOfLanes(sums);
  for (Index k = 0; k < size; k += 4) {
    StoreLanes(Load(&joint[k]) * (1 / sum), &chances[k]);
  }
  now.chances = chances.head(chain_.states());
  now.log_density = shift + std::log(sum);
}

void Inference::AdvanceLogs(const Eigen::Ref<const Vector>& densities, bool starts, Vector& prior,
                            Filtered& now) const {
  Vector& logs = now.logs;
  if (starts) {
    prior = log_initial_;
  } else {
    prior.noalias() = chain_.transitions.transpose() * now.chances;
    for (Index k = 0; k < prior.size(); ++k) {
      prior[k] = prior[k] > kTiny ? std::log(prior[k]) : LogArrival(logs, k);
    }
  }
  // Taking the largest density out first keeps a huge one from swallowing the prior.
  const double shift = (prior.array() > -INFINITY).select(densities, -INFINITY).maxCoeff();
  if (std::isinf(shift)) {
    logs = prior;
  } else {
    logs = prior.array() + (densities.array() - shift);
  }
  const double top = logs.maxCoeff();
  Exponentials(logs, top, now.chances);
  const double sum = now.chances.sum();
  const double log_sum = top + std::log(sum);
  now.chances *= 1 / sum;
  logs.array() -= log_sum;
  now.log_density = shift + log_sum;
}

absl::Status Inference::Filter(const Steps& steps, Index first, Index last, const Context& context,
                               absl::FunctionRef<absl::Status(const Filtered&)> visit) const {
  const Index states = chain_.states();
  Filtered now = {.chances = Vector(states), .logs = Vector(states), .in_logs = !mixes_};
  Vector prior(states);
  Vector padded = Vector::Zero(Padded(states));
  Vector joint = padded;
  return Walk(steps, first, last, context, [&](Index step, bool starts, const auto& densities) {
    if (mixes_ && !starts) {
      AdvanceChances(densities.data(), padded, joint, now);
    } else {
      AdvanceLogs(densities, starts, prior, now);
      padded.head(states) = now.chances;
    }
    now.step = step;
    return visit(now);
  });
}

void Inference::HandBack(const double* next, Matrix& scratch, double* chances) const {
  const Index size = forward_.rows();
  double* filtered = &scratch(0, 0);
  double* ratios = &scratch(0, 1);
  ForLanes<double>(chain_.states(),
                   [&](Index k, auto lanes) { StoreLanes(lanes.Load(chances + k), filtered + k); });
  ForLanes<double>(chain_.states(), [&](Index k, auto lanes) {
    const FourDoubles arrivals = FourOfProduct(forward_.data(), filtered, size, k);
    StoreLanes(lanes.Keep(lanes.Load(next + k) / arrivals), ratios + k);
  });
  ForLanes<double>(chain_.states(), [&](Index k, auto lanes) {
    lanes.Store(Load(filtered + k) * FourOfProduct(backward_.data(), ratios, size, k), chances + k);
  });
}

absl::Status Inference::Smooth(const Steps& steps, Index first, Index last, const Context& context,
                               MatrixView chances) const {
  const Index states = chain_.states();
  Vector kept(states);
  Vector filtered(states);
  Vector arrivals(states);
  Vector ratios(states);
  Matrix scratch(Padded(states), 2);
  for (Index sequence = first; sequence < last; ++sequence) {
    const Index end = steps.starts[sequence + 1];
    for (Index t = end - 1; t >= steps.starts[sequence]; --t) {
      RETURN_IF_ERROR(t % kBlock == 0 ? context.Check() : absl::OkStatus());
      auto smoothed = chances.col(steps.row(t));
      if (mixes_) {
        if (t < end - 1) {
          HandBack(&chances(0, steps.row(t + 1)), scratch, smoothed.data());
        }
        continue;
      }
      kept = smoothed;
      Exponentials(kept, 0, filtered);
      if (t == end - 1) {
        smoothed = filtered;
        continue;
      }
      // Each next state hands its chance back to those that it may have come from.
      const auto next = chances.col(steps.row(t + 1));
      arrivals.noalias() = chain_.transitions.transpose() * filtered;
      ratios = (arrivals.array() > kTiny).select(next.array() / arrivals.array(), 0);
      smoothed.noalias() = chain_.transitions * ratios;
      smoothed.array() *= filtered.array();
      for (Index k = 0; k < states; ++k) {
        if (arrivals[k] <= kTiny && next[k] > 0) {
          ratios = kept + log_transitions_.col(k);
          Exponentials(ratios, ratios.maxCoeff(), ratios);
          smoothed += next[k] / ratios.sum() * ratios;
        }
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Inference::Decode(const Steps& steps, Index first, Index last, const Context& context,
                               double* path) const {
  const Index states = chain_.states();
  Trellis trellis(steps, states, steps.starts[first], path);
  Vector best(states);
  Vector arrivals(states);
  Index sequence = first;
  return Walk(steps, first, last, context, [&](Index step, bool starts, const auto& densities) {
    uint8_t* source = trellis.Extend();
    if (starts) {
      arrivals = log_initial_;
    }
    for (Index k = 0; k < states && !starts; k += 4) {
      FourDoubles tops = FourDoubles{} - INFINITY;
      FourDoubles froms = {};
      FourDoubles from = {};
      for (Index i = 0; i < states; ++i, from += 1) {
        const FourDoubles scores = best[i] + LoadLanes<FourDoubles>(&log_departures_(k, i));
        froms = scores > tops ? from : froms;
        tops = scores > tops ? scores : tops;
      }
      for (Index lane = 0; lane < std::min<Index>(4, states - k); ++lane) {
        arrivals[k + lane] = tops[lane];
        source[k + lane] = static_cast<uint8_t>(froms[lane]);
      }
    }
    const double top = (arrivals + densities).maxCoeff();
    if (std::isinf(top)) {
      best = arrivals;
    } else {
      best = arrivals.array() + (densities.array() - top);
    }
    if (step + 1 == steps.starts[sequence + 1]) {
      trellis.Finish(best);
      ++sequence;
    } else {
      trellis.Prune(best);
    }
    return absl::OkStatus();
  });
}

}  // namespace leadline::markov
