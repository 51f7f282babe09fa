#include "core/markov/hmm_search.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/data/encoder.h"
#include "core/numeric/seeding.h"

namespace leadline::markov {
namespace {

// Moves each centre to the mean of its points, a few times. Returns each coordinate's mean squared
// distance from its centre.
Vector Settle(const NearestCentres& search, int passes, Matrix& centres) {
  const Points& points = search.points();
  std::vector<int32_t> nearest(points.count());
  for (int pass = 0; pass < passes; ++pass) {
    const Centres screened(centres);
    for (Index begin = 0; begin < points.count(); begin += kPointsPerBlock) {
      search.Find(screened, begin, std::min(kPointsPerBlock, points.count() - begin),
                  &nearest[begin]);
    }
    // Each centre counts as one of its own points, so that none is left with nothing.
    Eigen::ArrayXd counts = Eigen::ArrayXd::Ones(centres.cols());
    for (Index i = 0; i < points.count(); ++i) {
      centres.col(nearest[i]) += points[i];
      ++counts[nearest[i]];
    }
    centres.array().rowwise() /= counts.transpose();
  }
  Vector squares = Vector::Zero(points.width());
  for (Index i = 0; i < points.count(); ++i) {
    squares += (points[i] - centres.col(nearest[i])).cwiseAbs2();
  }
  return squares / points.count();
}

Matrix RandomFactors(Index rows, Index columns, Random& random) {
  return StandardNormals(rows, columns, random).array().exp();
}

}  // namespace

HmmSearch::HmmSearch(const Steps& steps, const HmmPlan& plan, const v1::HmmOptions& options)
    : steps_(steps),
      plan_(plan),
      starts_(plan.places_states() ? 1 : options.restarts() + 1),
      resolution_(steps),
      training_{.offsets = plan.layout.offsets(),
                .centres = Vector(steps.numbers.cols()),
                .variances = Vector(steps.numbers.cols()),
                .smoothing = options.smoothing(),
                .ridge = options.ridge(),
                .iterations = options.max_iterations(),
                .tolerance = options.tolerance()},
      frequencies_(Vector::Ones(plan.layout.offsets().back() + 1)) {
  // Its product with any ridge is still a normal number.
  constexpr double kLeastVariance = 1e-280;
  ParallelFor(steps.numbers.cols(), [&](Index j) {
    const Spread spread = Spread::Of(steps.numbers.col(j));
    training_.centres[j] = spread.centre;
    training_.variances[j] = std::max(spread.scale * spread.scale, kLeastVariance);
  });
  for (Index i = 0; i < steps.symbols.size(); ++i) {
    ++frequencies_[steps.symbols(i)];
  }
  // Many short stretches meet more of the states than a few long ones. They would not suit a given
  // chain, which may run one way only.
  constexpr Index kStretch = 64;
  if (starts_ > 1 && steps.count() > kMostContestSteps && !plan.shapes_chain()) {
    sample_ = steps.Stretches(kMostContestSteps / 2 / kStretch, kStretch);
  }
}

absl::Status HmmSearch::PlaceGaussians(int index, const Context& context, Hmm& hmm) const {
  constexpr Index kPointsPerState = 256;
  constexpr Index kMostPoints = 4096;
  constexpr int kPasses = 6;
  const Index states = hmm.states();
  const Index width = steps_.numbers.cols();
  const Vector scales = training_.variances.cwiseSqrt();
  Random random = context.Stream("means", index);
  const Index count = std::min({steps_.count(), kPointsPerState * states, kMostPoints});
  Matrix drawn(count, width);
  for (Index i = 0; i < count; ++i) {
    const Index step = count == steps_.count() ? i : random.Uniform() * steps_.count();
    drawn.row(i) = steps_.numbers.row(step) - training_.centres.transpose();
  }
  drawn = drawn.array().isNaN().select(0, drawn * scales.cwiseInverse().asDiagonal()).eval();
  const Points points(drawn);
  const NearestCentres search(points);
  ASSIGN_OR_RETURN(Matrix centres,
                   SeedPlusPlus(search, states, context.Stream("seeds", index), context));
  Vector spreads = Settle(search, kPasses, centres);
  // States that are left over, for want of distinct readings, start anywhere.
  Matrix means = StandardNormals(states, width, random);
  means.topRows(centres.cols()) = centres.transpose();
  // Every other start is broad, and with its spreads unequal, for states that differ only in that.
  Matrix factors = Matrix::Ones(states, 1);
  if (index % 2 == 1) {
    spreads = spreads.cwiseSqrt();
    factors = RandomFactors(states, 1, random);
  }
  spreads = (spreads.array() + training_.ridge) * training_.variances.array();
  hmm.means = (means * scales.asDiagonal()).rowwise() + training_.centres.transpose();
  for (Index j = 0; j < width; ++j) {
    hmm.spreads.col(hmm.VarianceAt(j)) = spreads[j] * factors;
  }
  return absl::OkStatus();
}

absl::StatusOr<Hmm> HmmSearch::Start(Index states, int index, const Context& context) const {
  const Hmm& given = plan_.given;
  const Index width = steps_.numbers.cols();
  const Index symbols = frequencies_.size() - 1;
  Random random = context.Stream("chances", index);
  // Most hidden states persist, so two starts in three assume it.
  Matrix transitions = RandomFactors(states, states, random);
  if (index % 3 != 2) {
    transitions.setOnes();
    transitions.diagonal().array() += index % 3 == 0 ? states : 8 * states;
  }
  Hmm hmm = {{Vector::Ones(states), std::move(transitions)},
             frequencies_.head(symbols).transpose().replicate(states, 1),
             Matrix(states, width),
             Matrix::Zero(states, given.full ? width * width : width),
             given.full};
  // Gaussian readings tell the states apart at first, and random symbols would only mislead them.
  if (width == 0 || index % 2 == 1) {
    hmm.symbols.array() *= RandomFactors(states, symbols, random).array();
  }
  Normalise(hmm, training_.offsets);
  if (width > 0 && given.means.size() * given.spreads.size() == 0) {
    RETURN_IF_ERROR(PlaceGaussians(index, context, hmm));
  }
  const auto prefer = [](const auto& wanted, auto& own) {
    if (wanted.size() > 0) {
      own = wanted;
    }
  };
  prefer(given.chain.initial, hmm.chain.initial);
  prefer(given.chain.transitions, hmm.chain.transitions);
  prefer(given.symbols, hmm.symbols);
  prefer(given.means, hmm.means);
  prefer(given.spreads, hmm.spreads);
  return hmm;
}

absl::StatusOr<HmmFit> HmmSearch::Fit(Index states, const Context& context) const {
  // The starts need only show which is best.
  constexpr int kContestIterations = 40;
  constexpr double kContestTolerance = 1e-5;
  if (starts_ == 1 || states == 1) {
    ASSIGN_OR_RETURN(Hmm start, Start(states, 0, context));
    return RunBaumWelch(steps_, std::move(start), training_, context);
  }
  Training rough = training_;
  rough.iterations = std::min(rough.iterations, kContestIterations);
  rough.tolerance = std::max(rough.tolerance, kContestTolerance);
  const Steps& contest = sample_ ? *sample_ : steps_;
  const Context quiet = {.seed = context.seed, .cancelled = context.cancelled};
  const auto run = [&](int index) -> absl::StatusOr<HmmFit> {
    ASSIGN_OR_RETURN(Hmm start, Start(states, index, quiet));
    return RunBaumWelch(contest, std::move(start), rough, quiet);
  };
  const auto rank = [&](const HmmFit& fit) { return std::pair(!HasCollapsed(fit), Merit(fit)); };
  const Index at_once = contest.count() > kMostContestSteps ? 1 : kStartsAtOnce;
  std::optional<HmmFit> best;
  for (Index first = 0; first < starts_; first += at_once) {
    std::vector<absl::StatusOr<HmmFit>> fits(std::min(at_once, starts_ - first));
    ParallelFor(std::ssize(fits), [&](Index i) { fits[i] = run(first + i); });
    for (absl::StatusOr<HmmFit>& fit : fits) {
      RETURN_IF_ERROR(fit.status());
      if (!best || rank(*fit) > rank(*best)) {
        best = *std::move(fit);
      }
    }
  }
  if (sample_) {
    // What the sample lacks must not become impossible.
    constexpr double kLeastChance = 1e-6;
    Hmm& hmm = best->hmm;
    hmm.chain.initial.array() += kLeastChance;
    hmm.chain.transitions.array() += kLeastChance;
    hmm.symbols.array() += kLeastChance;
    Normalise(hmm, training_.offsets);
  }
  return RunBaumWelch(steps_, std::move(best->hmm), training_, context);
}

double HmmSearch::Merit(const HmmFit& fit) const {
  return fit.log_likelihood - resolution_.Excess(fit.hmm, fit.visits);
}

double HmmSearch::Bic(const HmmFit& fit) const {
  const Hmm& hmm = fit.hmm;
  const double states = hmm.states();
  const double width = hmm.means.cols();
  const double each = hmm.symbols.cols() - steps_.symbols.cols() + width +
                      (hmm.full ? width * (width + 1) / 2 : width);
  // Moves and starts that were ruled out are not fitted.
  const double ruled_out = (plan_.given.chain.transitions.array() == 0).count() +
                           (plan_.given.chain.initial.array() == 0).count();
  const double parameters = states * each + (states + 1) * (states - 1) - ruled_out;
  return parameters * std::log(steps_.count()) - 2 * Merit(fit);
}

bool HmmSearch::HasCollapsed(const HmmFit& fit) const {
  const Index width = fit.hmm.means.cols();
  const Index needed = 1 + (fit.hmm.full ? width : 1);
  return width > 0 && fit.hmm.states() > 1 && fit.visits.minCoeff() < needed - 0.5;
}

}  // namespace leadline::markov
