#include "core/gp/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/gp/partition.h"
#include "core/gp/periodogram.h"
#include "core/optimize/lbfgs.h"

namespace leadline {
namespace {

using Role = Hyperparameter::Role;

// The prior's deviation, in natural logarithms: a factor of 20.
constexpr double kPriorDeviation = 3;
// Up to this many rows, every start sees them all.
constexpr Index kSmallTable = 320;
// Each stage of refinement has this many times the rows of the one before, and so dwarfs its cost.
constexpr Index kGrowth = 4;
// With kSpreadRows, these stand for a table that is too large to be treated exactly.
constexpr int kNeighbourhoods = 8;
constexpr Index kNeighbours = 500;
// A periodogram takes rows^2 operations.
constexpr Index kMostPeriodogramRows = 10'000;
// Past so many free hyperparameters, work that is done for each of them is not worth its cost.
constexpr Index kMostFree = 40;
// A search ends when a step changes the log likelihood of a row by less than this.
constexpr double kTolerance = 2e-5;
constexpr double kRoughTolerance = 5e-4;

// Sets of rows that are treated as independent, so that their log likelihoods add.
using Blocks = std::vector<Observations>;

std::vector<Index> Shuffled(Index rows, Random random) {
  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random.engine());
  return order;
}

// The first block is spread over the table, and shows the broad shape. Each of the others is the
// neighbours of one row, and shows the fine detail that would pass for noise in the first.
Blocks SomeRows(const Observations& data, Index spread, int neighbourhoods, Index neighbours,
                const Vector& relevance, Random random) {
  std::vector<Index> order = Shuffled(data.size(), random);
  auto next = order.begin() + spread;
  Blocks blocks = {data.Rows({order.begin(), next})};
  for (int i = 0; i < neighbourhoods; ++i, next += neighbours) {
    const Index centre = i == 0 ? *next : next[random.Below(order.end() - next)];
    const Vector distance =
        ((data.x.rowwise() - data.x.row(centre)) * relevance.asDiagonal()).rowwise().squaredNorm();
    std::stable_sort(next, order.end(),
                     [&](Index a, Index b) { return distance[a] < distance[b]; });
    blocks.push_back(data.Rows({next, next + neighbours}));
  }
  return blocks;
}

Blocks FewRows(const Observations& data, Index count, Random random) {
  return SomeRows(data, count / 2, 1, count / 2, Vector::Ones(data.x.cols()), random);
}

class Search {
 public:
  Search(const Kernel& kernel, std::vector<Hyperparameter> parameters, double scale,
         const v1::GpOptions& options, const Context& context)
      : kernel_(kernel),
        parameters_(std::move(parameters)),
        log_scale_(std::log(scale)),
        options_(options),
        context_(context) {
    for (Index i = 0; i < parameters_.size(); ++i) {
      if (!parameters_[i].fixed()) {
        free_.push_back(i);
      }
    }
    lower_ = Logarithms(&Hyperparameter::low);
    upper_ = Logarithms(&Hyperparameter::high);
    typical_ = Logarithms(&Hyperparameter::typical);
  }

  absl::StatusOr<SearchResult> Run(const Observations& data, bool exact) {
    if (free_.empty()) {
      return SearchResult{Values(typical_)};
    }
    if (data.size() <= kMostPeriodogramRows) {
      GuessPeriods(data);
    } else {
      std::vector<Index> rows = Shuffled(data.size(), context_.Stream("periods"));
      rows.resize(kMostPeriodogramRows);
      GuessPeriods(data.Rows(rows));
    }
    const bool small = data.size() <= kSmallTable;
    Vector best =
        BestOfStarts(small ? Blocks{data} : FewRows(data, kSmallTable, context_.Stream("few")));
    const Index most = exact ? data.size() / 2 : std::min(data.size() / 2, kSpreadRows);
    for (Index rows = kGrowth * kSmallTable; rows <= most; rows *= kGrowth) {
      best = Descend(FewRows(data, rows, context_.Stream("more")), best,
                     {.value_tolerance = kRoughTolerance})
                 .x;
    }
    if (exact) {
      return Refine({data}, best);
    }
    // Refining one lengthscale can narrow the neighbourhoods enough to show detail in another.
    best = WithFineDetail(data, best);
    ASSIGN_OR_RETURN(SearchResult result, Refine(StandIns(data, best), best));
    best = result.values(free_).array().log();
    const Vector finer = WithFineDetail(data, best);
    RETURN_IF_ERROR(context_.Check());
    if (finer == best) {
      return result;
    }
    return Refine(StandIns(data, finer), finer);
  }

 private:
  [[nodiscard]] absl::StatusOr<SearchResult> Refine(const Blocks& last, const Vector& best) const {
    SearchResult result;
    const auto report = [&](int iteration, double loss) {
      // The number of iterations is not known beforehand, but is usually near this.
      constexpr double kUsualIterations = 10;
      result.losses.push_back(loss + log_scale_);
      return context_.Step(1 - std::exp(-iteration / kUsualIterations), result.losses.back()).ok();
    };
    const LbfgsSummary summary = Descend(last, best,
                                         {.value_tolerance = kTolerance,
                                          .inverse_hessian = InverseCurvature(last, best),
                                          .keep_going = report});
    RETURN_IF_ERROR(context_.Check());
    result.values = Values(summary.x);
    // With exact gradients, a stall means that rounding hides any further gain.
    result.converged = summary.end != LbfgsEnd::kOutOfBudget;
    return result;
  }

  [[nodiscard]] Vector Logarithms(double Hyperparameter::* field) const {
    Vector logarithms(free_.size());
    for (Index k = 0; k < logarithms.size(); ++k) {
      logarithms[k] = std::log(parameters_[free_[k]].*field);
    }
    return logarithms;
  }

  [[nodiscard]] Vector Values(const Vector& logarithms) const {
    Vector values(parameters_.size());
    for (Index i = 0; i < values.size(); ++i) {
      values[i] = parameters_[i].typical;
    }
    values(free_) = logarithms.array().exp().matrix();
    return values;
  }

  [[nodiscard]] Blocks StandIns(const Observations& data, const Vector& logarithms) const {
    const Index spread = std::min(kSpreadRows, data.size());
    const int neighbourhoods =
        std::min<Index>(kNeighbourhoods, (data.size() - spread) / kNeighbours);
    return SomeRows(data, spread, neighbourhoods, kNeighbours,
                    Relevance(kernel_, Values(logarithms), data.x.cols()), context_.Stream("last"));
  }

  // Tries each lengthscale in turn at fractions of the blocks' width in its input, and keeps those
  // that gain.
  [[nodiscard]] Vector Shortened(const Blocks& blocks, Vector best) const {
    constexpr double kLeastGain = 0.01;
    const std::array factors = {2.0, 8.0, 32.0};
    double least = Loss(blocks, best, nullptr);
    for (Index k = 0; k < best.size() && context_.Check().ok(); ++k) {
      const Hyperparameter& parameter = parameters_[free_[k]];
      if (parameter.role != Role::kLengthscale) {
        continue;
      }
      double width = 0;
      for (const Observations& block : blocks) {
        const Spread spread = Spread::Of(block.x.col(parameter.input));
        width += spread.constant ? 0 : spread.scale / blocks.size();
      }
      std::vector<Vector> tries;
      for (const double factor : factors) {
        const double shorter = std::log(width / factor);
        if (shorter >= lower_[k] && shorter < best[k] - 1) {
          tries.emplace_back(best)[k] = shorter;
        }
      }
      std::vector<double> losses(tries.size());
      ParallelFor(tries.size(), [&](Index i) { losses[i] = Loss(blocks, tries[i], nullptr); });
      if (const auto lowest = std::ranges::min_element(losses);
          lowest != losses.end() && *lowest < least - kLeastGain) {
        least = *lowest;
        best = tries[lowest - losses.begin()];
      }
    }
    return best;
  }

  // An input whose effect is too fine for a few rows to show gets a long lengthscale, where the
  // gradient is flat. Close neighbours in the other inputs do show it.
  [[nodiscard]] Vector WithFineDetail(const Observations& data, Vector best) const {
    constexpr int kMostRounds = 3;
    constexpr size_t kNeighbourhoodsTried = 4;
    for (int round = 0; round < kMostRounds && free_.size() <= kMostFree; ++round) {
      Blocks blocks = StandIns(data, best);
      blocks.erase(blocks.begin());
      blocks.resize(std::min(blocks.size(), kNeighbourhoodsTried));
      const Vector shorter = blocks.empty() ? best : Shortened(blocks, best);
      if (shorter == best) {
        break;
      }
      best = Descend(blocks, shorter, {.value_tolerance = kRoughTolerance}).x;
    }
    return best;
  }

  // 1 for each free hyperparameter that has the role, and otherwise 0.
  [[nodiscard]] Vector Having(Role role) const {
    return Vector::NullaryExpr(
        free_.size(), [&](Index k) { return parameters_[free_[k]].role == role ? 1.0 : 0.0; });
  }

  // A period's likelihood is a comb of narrow peaks, which a random start would miss.
  void GuessPeriods(const Observations& data) {
    for (Index k = 0; k < free_.size() && context_.Check().ok(); ++k) {
      if (const Hyperparameter& period = parameters_[free_[k]]; period.role == Role::kPeriod) {
        const auto guess =
            StrongestPeriod(data.x.col(period.input), data.y, period.low, period.high);
        typical_[k] = std::log(guess.value_or(period.typical));
      }
    }
  }

  [[nodiscard]] absl::StatusOr<Posterior> Condition(const Observations& data,
                                                    const Vector& logarithms) const {
    Vector values = Values(logarithms);
    double& noise = values[values.size() - 1];
    noise = std::max(noise, kNoiseFloor * std::exp(2 * log_scale_));
    return Posterior::Of(kernel_, std::move(values), data, context_);
  }

  // Per row, and for y in units of its scale, so that tolerances mean the same on any data.
  double Loss(const Blocks& blocks, const Vector& logarithms, Vector* gradient) const {
    const Vector from_typical = (logarithms - typical_) / kPriorDeviation;
    double loss = 0.5 * from_typical.squaredNorm();
    Vector slope = from_typical / kPriorDeviation;
    double rows = 0;
    for (const Observations& block : blocks) {
      const auto posterior = Condition(block, logarithms);
      if (!posterior.ok()) {
        return INFINITY;
      }
      loss -= posterior->LogMarginalLikelihood();
      rows += block.size();
      if (gradient != nullptr) {
        const absl::StatusOr<Vector> rise = posterior->Gradient(context_);
        if (!rise.ok()) {
          return INFINITY;
        }
        slope -= (*rise)(free_);
      }
    }
    if (gradient != nullptr) {
      *gradient = slope / rows;
    }
    return loss / rows - log_scale_;
  }

  [[nodiscard]] LbfgsSummary Descend(const Blocks& blocks, const Vector& start,
                                     LbfgsOptions options) const {
    options.max_iterations = options_.max_iterations();
    options.max_evaluations = 20 + 2 * options_.max_iterations();
    options.memory = 30;
    options.first_step = 0.5;
    const auto loss = [&](const Vector& x, Vector& gradient) { return Loss(blocks, x, &gradient); };
    return MinimizeLbfgs(loss, start, lower_, upper_, options);
  }

  // Near a peak, it makes the search about as quick as Newton's method. Empty if not worth its
  // cost.
  [[nodiscard]] Matrix InverseCurvature(const Blocks& blocks, const Vector& logarithms) const {
    // It stands in for the prior, and keeps steps short where the likelihood is flat.
    constexpr double kDamping = 1;
    if (free_.size() > kMostFree) {
      return {};
    }
    Matrix curvature = kDamping * Matrix::Identity(free_.size(), free_.size());
    double rows = 0;
    for (const Observations& block : blocks) {
      const auto posterior = Condition(block, logarithms);
      const absl::StatusOr<Matrix> information =
          posterior.ok() ? posterior->Information(free_, context_) : posterior.status();
      if (!information.ok()) {
        return {};
      }
      curvature += *information;
      rows += block.size();
    }
    const absl::StatusOr<Cholesky> factor = Cholesky::Of(curvature / rows);
    return factor.ok() ? factor->Inverse() : Matrix();
  }

  // The typical values, with the lengthscales shortened as far as the data prefer.
  [[nodiscard]] Vector FirstStart(const Blocks& blocks) const {
    Vector best = typical_;
    double least = INFINITY;
    for (const double factor : {1.0, 4.0, 16.0, 64.0, 256.0}) {
      const Vector start =
          (typical_ - std::log(factor) * Having(Role::kLengthscale)).cwiseMax(lower_);
      if (const double loss = Loss(blocks, start, nullptr); loss < least) {
        least = loss;
        best = start;
      }
    }
    return best;
  }

  [[nodiscard]] Vector BestOfStarts(const Blocks& blocks) const {
    const Vector first = FirstStart(blocks);
    const Vector spread = 1 - Having(Role::kPeriod).array();
    std::vector<LbfgsSummary> ends(options_.restarts() + 1);
    ParallelFor(ends.size(), [&](Index i) {
      Random random = context_.Stream("restart", i);
      Vector start = first;
      for (Index k = 0; i > 0 && k < start.size(); ++k) {
        start[k] += spread[k] * random.Normal();
      }
      ends[i] = Descend(blocks, start, {.value_tolerance = kRoughTolerance});
    });
    return std::min_element(ends.begin(), ends.end(),
                            [](const auto& a, const auto& b) { return a.value < b.value; })
        ->x;
  }

  const Kernel& kernel_;
  const std::vector<Hyperparameter> parameters_;
  const double log_scale_;
  const v1::GpOptions& options_;
  const Context& context_;
  // The hyperparameters that are searched, and the logarithms of their bounds and typical values.
  std::vector<Index> free_;
  Vector lower_;
  Vector upper_;
  Vector typical_;
};

}  // namespace

absl::StatusOr<SearchResult> SearchHyperparameters(const Kernel& kernel,
                                                   std::vector<Hyperparameter> parameters,
                                                   const Observations& data, double scale,
                                                   bool exact, const v1::GpOptions& options,
                                                   const Context& context) {
  return Search(kernel, std::move(parameters), scale, options, context).Run(data, exact);
}

}  // namespace leadline
