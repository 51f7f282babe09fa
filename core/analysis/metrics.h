// How good a forecast is. Each metric takes O(rows), or O(rows log rows) a class if it ranks them.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "core/analysis/held_out.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::analysis {

// A finite value, or NaN and the reason for it.
struct Score {
  double value = NAN;
  const char* undefined_because = "";
};

v1::Metric ToMessage(const std::string& name, const Score& score);

// The weight of the rows that are of a class, are predicted to be, and are both.
struct Tally {
  double actual = 0;
  double predicted = 0;
  double both = 0;

  // NaN where undefined.
  [[nodiscard]] double precision() const { return predicted > 0 ? both / predicted : NAN; }
  [[nodiscard]] double recall() const { return actual > 0 ? both / actual : NAN; }
  [[nodiscard]] double f1() const {
    return actual + predicted > 0 ? 2 * both / (actual + predicted) : NAN;
  }
};

// How well a class's probability puts its own rows above the others. NaN without rows of both.
struct Ranking {
  double auc = NAN;
  double average_precision = NAN;
};

// A forecast beside the truth, both of which must outlive it. It keeps what metrics share.
class Scorer {
 public:
  Scorer(const Truth& truth, const Forecast& forecast) : truth_(truth), forecast_(forecast) {}

  [[nodiscard]] const Truth& truth() const { return truth_; }
  [[nodiscard]] const Forecast& forecast() const { return forecast_; }
  // One for each class, and one for all that the model does not know.
  const std::vector<Tally>& Tallies();
  // One for each class, or of two classes, for the second alone. It needs probabilities.
  const std::vector<Ranking>& Rankings();

 private:
  const Truth& truth_;
  const Forecast& forecast_;
  std::vector<Tally> tallies_;
  std::vector<Ranking> rankings_;
};

struct Metric {
  std::string name;
  // 1 if less is better, and -1 if more is.
  double loss_sign;
  std::vector<std::string> outputs;
  Score (*formula)(Scorer&);

  [[nodiscard]] Score Of(Scorer& scorer) const;
};

// The default is the first that is defined.
const std::vector<Metric>& MetricsFor(Task task);
absl::StatusOr<const Metric*> FindMetric(Task task, const std::string& name);

}  // namespace leadline::analysis
