// Filtering, smoothing and Viterbi's path, in O(steps x states^2). They are exact however small a
// chance becomes, so a state that one wild reading nearly rules out can come back.
#pragma once

#include "core/markov/hmm.h"

namespace leadline::markov {

// Each method takes whole sequences, from `first` up to `last`. A reading that has no chance at
// all, given those before it, counts as a gap.
class Inference {
 public:
  Inference(Chain chain, Emissions emissions);

  [[nodiscard]] const Emissions& emissions() const { return emissions_; }

  // What is known at a step from the readings up to it.
  struct Filtered {
    Index step = 0;
    // Of the step's readings, given those before. It is minus infinity if they are impossible.
    double log_density = 0;
    // Of each state.
    Vector chances;
    // Their logs, which are kept up only if the chances could underflow.
    Vector logs;
    bool in_logs = false;

    // What Smooth needs of this step.
    [[nodiscard]] const Vector& kept() const { return in_logs ? logs : chances; }
  };
  absl::Status Filter(const Steps& steps, Index first, Index last, const Context& context,
                      absl::FunctionRef<absl::Status(const Filtered&)> visit) const;

  // `chances` has a column for each row of the table. What the filter kept becomes the chances
  // given the whole sequence.
  absl::Status Smooth(const Steps& steps, Index first, Index last, const Context& context,
                      MatrixView chances) const;

  // Writes the likeliest path, at each step's row of the table.
  absl::Status Decode(const Steps& steps, Index first, Index last, const Context& context,
                      double* path) const;

 private:
  // Calls visit(step, starts, log densities) for each step, where `starts` is whether it is a
  // first.
  template <typename Visit>
  absl::Status Walk(const Steps& steps, Index first, Index last, const Context& context,
                    Visit visit) const;
  // The log of the chance of a state at the next step, where that chance is too small to hold.
  [[nodiscard]] double LogArrival(const Vector& logs, Index state) const;

  // A step of the filter. The first is quicker, but needs every move to have a fair chance. Its
  // log densities, the chances that it updates and its scratch space are all padded.
  void AdvanceChances(const double* densities, Vector& chances, Vector& joint, Filtered& now) const;
  void AdvanceLogs(const Eigen::Ref<const Vector>& densities, bool starts, Vector& prior,
                   Filtered& now) const;

  // A step of the smoother, with the same need. `scratch` has two padded columns.
  void HandBack(const double* next, Matrix& scratch, double* chances) const;

  Chain chain_;
  // The transitions and their transpose, padded.
  Matrix backward_;
  Matrix forward_;
  Emissions emissions_;
  Vector log_initial_;
  Matrix log_transitions_;
  // The same, with a padded column for each state that is left.
  Matrix log_departures_;
  // Any state can follow any other, so a chance that underflows can never matter again.
  bool mixes_;
};

}  // namespace leadline::markov
