#include "core/markov/expectation.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/markov/padded.h"
#include "core/numeric/blas.h"

namespace leadline::markov {
namespace {

// With these, no product in a pass underflows and no backward message overflows. A density that is
// raised to its floor stays negligible beside the unlikeliest move to the best state.
constexpr double kLeastChance = 1e-60;
constexpr double kLeastLogRatio = -276;  // 1e-120
constexpr double kRescaleBelow = 1e-30;

// The messages at a seam agree if they differ by no more than this share.
constexpr double kSeamTolerance = 1e-8;

constexpr Index kLeastPiece = 2048;
constexpr Index kMarginsPerPiece = 8;
constexpr Index kMostTasks = 32;
// Densities and sums are taken for so many steps at a time.
constexpr Index kBlock = 256;
constexpr Index kStepsPerCheck = 4096;

// Replaces each column of log densities by their ratios to its largest, which goes in `shifts`.
void Exponentiate(MatrixView logs, double* shifts) {
  const Index size = logs.rows();
  const FourDoubles least = FourDoubles{} + kLeastLogRatio;
  for (Index t = 0; t < logs.cols(); ++t) {
    double* column = &logs(0, t);
    const double top = Largest(column, size);
    shifts[t] = top;
    for (Index k = 0; k < size; k += 4) {
      const FourDoubles ratios = Load(column + k) - top;
      StoreLanes(ratios > least ? ratios : least, column + k);
    }
  }
  auto all = Eigen::ArrayXd::Map(logs.data(), logs.size());
  all = all.exp();
}

// A model in the form that the passes read. The padding states can never be entered.
struct Prepared {
  const Hmm& hmm;
  Emissions emissions;
  Matrix means = PadRows(hmm.means);
  Vector initial = Vector::Zero(means.rows());
  Matrix backward = PadMoves(hmm.chain.transitions.cwiseMax(kLeastChance));
  Matrix forward = backward.transpose();
  // The result of Exponentiate for each symbol, which serves where it is a step's only reading.
  Matrix ratios = emissions.log_symbols();
  Vector shifts = Vector(ratios.cols());

  Prepared(const Hmm& model, Emissions densities) : hmm(model), emissions(std::move(densities)) {
    initial.head(hmm.states()) = hmm.chain.initial.cwiseMax(kLeastChance);
    Exponentiate(ratios, shifts.data());
  }
};

// The filtered and smoothed chances at the last step before a cut, as found on each side of it.
// They are empty if the cut is between sequences.
struct Seam {
  Eigen::ArrayXd left;
  Eigen::ArrayXd right;

  [[nodiscard]] bool Agrees() const {
    return ((left - right).abs() <= kSeamTolerance * left.max(right)).all();
  }
};

// One task's work, a piece at a time. Steps are numbered from the start of the piece's margin.
class Passes {
 public:
  Passes(const Prepared& model, const Steps& steps, const Context& context, Tally& tally)
      : model_(model), steps_(steps), context_(context), tally_(tally) {}

  // Tallies the steps from `begin` to `end`.
  void Run(Index begin, Index end, Index margin, Seam& before, Seam& after) {
    const Index first = steps_.SequenceOf(begin);
    const Index last = steps_.SequenceOf(end - 1);
    origin_ = std::max(begin - margin, steps_.starts[first]);
    const Index length = std::min(end + margin, steps_.starts[last + 1]) - origin_;
    begin -= origin_;
    end -= origin_;
    MakeRoom(length);
    for (Index t = 0; t < length && GoesOn(t); t += kBlock) {
      Weigh(t, std::min(kBlock, length - t));
    }
    for (Index sequence = first; sequence <= last && !stopped_; ++sequence) {
      Sweep(std::max<Index>(steps_.starts[sequence] - origin_, 0),
            std::min(steps_.starts[sequence + 1] - origin_, length), begin, end);
    }
    if (stopped_) {
      return;
    }
    if (begin > 0) {
      before.right = MessagesAt(begin - 1);
      tally_.log_likelihood -= std::log(alphas_.col(begin - 1).sum());
    }
    if (end < length) {
      after.left = MessagesAt(end - 1);
    }
    tally_.log_likelihood += shifts_.segment(begin, end - begin).sum();
    for (Index t = begin; t < end && GoesOn(t - begin); t += kBlock) {
      Count(t, std::min(kBlock, end - t));
    }
  }

 private:
  bool GoesOn(Index t) {
    stopped_ = stopped_ || (t % kStepsPerCheck == 0 && !context_.Check().ok());
    return !stopped_;
  }

  void MakeRoom(Index length) {
    if (length > shifts_.size()) {
      shifts_.resize(length);
      for (Matrix* matrix : {&densities_, &alphas_, &gammas_}) {
        matrix->resize(size_, length);
      }
    }
  }

  void Weigh(Index from, Index count) {
    if (steps_.numbers.cols() > 0 || steps_.symbols.cols() > 1) {
      model_.emissions.LogDensities(steps_, origin_ + from, densities_.middleCols(from, count));
      Exponentiate(densities_.middleCols(from, count), &shifts_[from]);
      return;
    }
    for (Index t = from; t < from + count; ++t) {
      const Index symbol = steps_.symbols(origin_ + t);
      shifts_[t] = model_.shifts[symbol];
      for (Index k = 0; k < size_; k += 4) {
        StoreLanes(Load(&model_.ratios(k, symbol)), &densities_(k, t));
      }
    }
  }

  // Both passes over one sequence, or the part of it from `from` to `to`.
  void Sweep(Index from, Index to, Index begin, Index end) {
    const Index earliest = std::max(from, begin - 1);
    if (size_ == 4) {
      Backward<4>(earliest, to, Forward<4>(from, to));
    } else if (size_ == 8) {
      Backward<8>(earliest, to, Forward<8>(from, to));
    } else {
      Backward<0>(earliest, to, Forward<0>(from, to));
    }
    if (stopped_) {
      return;
    }
    tally_.log_likelihood += std::log(alphas_.col(std::min(to, end) - 1).sum());
    if (from >= begin) {
      tally_.firsts += gammas_.col(from);
      // No move leads to it.
      densities_.col(from).setZero();
    }
  }

  // Returns the sum of the last message. A message is rescaled only when it has grown small, which
  // keeps the division out of the chain from step to step. The factor goes into the step's
  // densities, so the backward pass needs no scaling of its own.
  template <Index kSize>
  double Forward(Index from, Index to) {
    const Index size = kSize > 0 ? kSize : size_;
    const double* matrix = model_.forward.data();
    const double* initial = model_.initial.data();
    double* alpha = &alphas_(0, from);
    double* densities = &densities_(0, from);
    double sum = 1;
    for (Index t = from; t < to && GoesOn(t + 1); ++t, alpha += size, densities += size) {
      FourDoubles sums = {};
      for (Index k = 0; k < size; k += 4) {
        const FourDoubles prior =
            t == from ? Load(initial + k) : FourOfProduct(matrix, alpha - size, size, k);
        const FourDoubles joint = prior * Load(densities + k);
        StoreLanes(joint, alpha + k);
        sums += joint;
      }
      sum = SumOfLanes(sums);
      if (sum < kRescaleBelow) {
        const double factor = 1 / sum;
        for (Index k = 0; k < size; ++k) {
          alpha[k] *= factor;
          densities[k] *= factor;
        }
        shifts_[t] += std::log(sum);
        sum = 1;
      }
    }
    return sum;
  }

  // Fills in the smoothed chances, and multiplies each step's densities by its backward message.
  template <Index kSize>
  void Backward(Index from, Index to, double last_sum) {
    const Index size = kSize > 0 ? kSize : size_;
    const double* matrix = model_.backward.data();
    const double* alphas = alphas_.data();
    double* gammas = gammas_.data();
    double* densities = densities_.data();
    const FourDoubles last = FourDoubles{} + 1 / last_sum;
    for (Index t = to - 1; t >= from && GoesOn(t + 1); --t) {
      for (Index k = 0; k < size; k += 4) {
        const Index at = t * size + k;
        const FourDoubles beta =
            t == to - 1 ? last : FourOfProduct(matrix, densities + (t + 1) * size, size, k);
        StoreLanes(beta * Load(densities + at), densities + at);
        StoreLanes(beta * Load(alphas + at), gammas + at);
      }
    }
  }

  [[nodiscard]] Eigen::ArrayXd MessagesAt(Index t) const {
    Eigen::ArrayXd messages(2 * size_);
    messages << alphas_.col(t) / alphas_.col(t).sum(), gammas_.col(t);
    return messages;
  }

  void Count(Index from, Index count) {
    const Index arrival = std::max<Index>(from, 1);
    CountMoves(arrival, from + count - arrival);
    for (Index k = 0; k < size_; k += 4) {
      const double* gammas = &gammas_(k, from);
      FourDoubles visits = Load(&tally_.visits[k]);
      for (Index t = 0; t < count; ++t) {
        visits += Load(gammas + t * size_);
      }
      StoreLanes(visits, &tally_.visits[k]);
      for (Index j = 0; j < steps_.symbols.cols(); ++j) {
        CountSymbols(k, gammas, {&steps_.symbols(origin_ + from, j), static_cast<size_t>(count)});
      }
      for (Index j = 0; !model_.hmm.full && j < steps_.numbers.cols(); ++j) {
        SumReadings(k, j, gammas, {&steps_.numbers(origin_ + from, j), static_cast<size_t>(count)});
      }
    }
    if (model_.hmm.full && steps_.numbers.cols() > 0) {
      SumProducts(from, count);
    }
  }

  // The moves into those steps, all but the factor of each one's own chance.
  void CountMoves(Index from, Index count) {
    const Index size = size_;
    for (Index j = 0; j < size; j += 4) {
      for (Index k = 0; k < size; k += 4) {
        const double* leaving = alphas_.data() + (from - 1) * size + k;
        const double* arriving = densities_.data() + from * size + j;
        FourDoubles sums[4] = {};
        for (Index t = 0; t < count; ++t) {
          for (Index lane = 0; lane < 4; ++lane) {
            sums[lane] += arriving[t * size + lane] * Load(leaving + t * size);
          }
        }
        for (Index lane = 0; lane < 4; ++lane) {
          StoreLanes(Load(&tally_.moves(k, j + lane)) + sums[lane], &tally_.moves(k, j + lane));
        }
      }
    }
  }

  void CountSymbols(Index k, const double* gammas, std::span<const int> symbols) {
    const Index size = size_;
    double* counts = &tally_.symbols(k, 0);
    for (const int symbol : symbols) {
      StoreLanes(Load(counts + symbol * size) + Load(gammas), counts + symbol * size);
      gammas += size;
    }
  }

  void SumReadings(Index k, Index j, const double* gammas, std::span<const double> readings) {
    const FourDoubles mean = Load(&model_.means(k, j));
    FourDoubles weights = Load(&tally_.weights(k, j));
    FourDoubles sums = Load(&tally_.sums(k, j));
    FourDoubles squares = Load(&tally_.squares(k, j));
    for (const double reading : readings) {
      if (!std::isnan(reading)) {
        const FourDoubles distance = reading - mean;
        const FourDoubles weighted = Load(gammas) * distance;
        weights += Load(gammas);
        sums += weighted;
        squares += weighted * distance;
      }
      gammas += size_;
    }
    StoreLanes(weights, &tally_.weights(k, j));
    StoreLanes(sums, &tally_.sums(k, j));
    StoreLanes(squares, &tally_.squares(k, j));
  }

  void SumProducts(Index from, Index count) {
    Matrix readings = steps_.numbers.middleRows(origin_ + from, count);
    Matrix weights = gammas_.middleCols(from, count).transpose();
    const Vector totals = readings.rowwise().sum();
    for (Index t = 0; t < count; ++t) {
      if (std::isnan(totals[t])) {
        readings.row(t).setZero();
        weights.row(t).setZero();
      }
    }
    Matrix distances;
    Matrix weighted;
    Matrix products(readings.cols(), readings.cols());
    for (Index k = 0; k < model_.hmm.states(); ++k) {
      distances = readings.rowwise() - model_.means.row(k);
      weighted = weights.col(k).asDiagonal() * distances;
      Multiply(weighted, distances, Transposed::kLeft, products);
      tally_.weights.row(k).array() += weights.col(k).sum();
      tally_.sums.row(k) += weighted.colwise().sum();
      tally_.squares.row(k) += Eigen::RowVectorXd::Map(products.data(), products.size());
    }
  }

  const Prepared& model_;
  const Steps& steps_;
  const Context& context_;
  Tally& tally_;
  const Index size_ = model_.initial.size();
  bool stopped_ = false;
  Index origin_ = 0;
  // Each step's densities are divided by the exponential of its shift.
  Matrix densities_;
  Vector shifts_;
  Matrix alphas_;
  Matrix gammas_;
};

}  // namespace

absl::StatusOr<Tally> Expectation::Under(const Hmm& hmm, const Context& context) {
  ASSIGN_OR_RETURN(Emissions emissions, Emissions::Of(hmm));
  const Prepared model(hmm, std::move(emissions));
  for (;; margin_ *= 4) {
    const Index piece = std::max(kLeastPiece, kMarginsPerPiece * margin_);
    const Index pieces = (steps_.count() + piece - 1) / piece;
    const Index tasks = std::min(pieces, kMostTasks);
    std::vector<Tally> tallies(tasks);
    std::vector<Seam> seams(pieces + 1);
    ParallelFor(tasks, [&](Index task) {
      tallies[task] = Tally::ZeroFor(hmm);
      Passes passes(model, steps_, context, tallies[task]);
      for (Index i = pieces * task / tasks; i < pieces * (task + 1) / tasks; ++i) {
        passes.Run(i * piece, std::min((i + 1) * piece, steps_.count()), margin_, seams[i],
                   seams[i + 1]);
      }
    });
    RETURN_IF_ERROR(context.Check());
    Tally total = std::move(tallies[0]);
    for (Index task = 1; task < tasks; ++task) {
      total.Add(tallies[task]);
    }
    if (!std::isfinite(total.log_likelihood)) {
      return InvalidArgument(
          "some reading is impossible in every state; give emissions, means and variances that "
          "allow all of the data");
    }
    if (std::ranges::all_of(seams, &Seam::Agrees)) {
      total.moves.topLeftCorner(hmm.states(), hmm.states()).array() *=
          hmm.chain.transitions.array();
      total.moves.rightCols(total.moves.cols() - hmm.states()).setZero();
      return total;
    }
  }
}

int64_t Expectation::MostNumbers(Index steps, Index states, Index parameters) {
  // Three matrices and the shifts, if the pieces grow so long that all are under way at once.
  const int64_t passes = (steps + 2 * steps / kMarginsPerPiece) * (3 * Padded(states) + 1);
  const int64_t tasks = std::min(steps / kLeastPiece + 1, kMostTasks);
  return passes + (3 * tasks + 8) * parameters + tasks * kBlock * 4 * kMostFullGaussians;
}

}  // namespace leadline::markov
