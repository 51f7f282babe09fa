#pragma once

#include <optional>

#include "core/model/learner.h"
#include "core/numeric/nearest_centres.h"

namespace leadline {

// The training rows, and the sample of them on which starts and counts compete.
class Contest {
 public:
  // The sample has `least` points or more. If that is over half of `all`, which must outlive this,
  // it is all of them.
  Contest(const Points& all, Index least, const Context& context);
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;

  [[nodiscard]] bool sampled() const { return sample_.has_value(); }
  [[nodiscard]] const NearestCentres& search() const { return search_; }
  [[nodiscard]] const Points& points() const { return search_.points(); }

 private:
  std::optional<Points> sample_;
  NearestCentres search_;
};

// Refuses a fit that is too large, and returns its peak memory. Each of `starts` ends with
// `clusters` clusters, and `counts` such results are kept.
absl::StatusOr<int64_t> AdmitClustering(const TrainingData& data, int64_t clusters, bool full,
                                        int64_t starts, int64_t counts);

// The warning for a table that could not fill as many clusters as were asked for.
std::string TooFewRows(const std::string& option, Index asked, Index found);

}  // namespace leadline
