#include "core/cluster/contest.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/cluster/cluster_model.h"
#include "core/cluster/lloyd.h"

namespace leadline {
namespace {

std::optional<Points> SampleOf(const Points& all, Index least, const Context& context) {
  constexpr Index kLeastSample = 4096;
  const Index size = std::max(least, kLeastSample);
  return all.count() > 2 * size ? std::optional(all.Coreset(size, context.Stream("coreset")))
                                : std::nullopt;
}

}  // namespace

Contest::Contest(const Points& all, Index least, const Context& context)
    : sample_(SampleOf(all, least, context)), search_(sample_ ? *sample_ : all) {}

absl::StatusOr<int64_t> AdmitClustering(const TrainingData& data, int64_t clusters, bool full,
                                        int64_t starts, int64_t counts) {
  constexpr Index kMostWidth = 100'000;
  constexpr Index kMostFullWidth = 1000;
  ASSIGN_OR_RETURN(const Index width, Design::Width(data.features, kMostWidth));
  Index numeric = 0;
  for (const Column* feature : data.features) {
    numeric += feature->is_text() ? 0 : feature->width();
  }
  if (full && numeric > kMostFullWidth) {
    return InvalidArgument(
        "option covariance: \"full\" takes up to %d numeric columns, not %d; use \"diagonal\"",
        kMostFullWidth, numeric);
  }
  const int64_t rows = data.table->rows();
  const int64_t numbers = std::min(clusters, rows) * std::max(width, full ? numeric * numeric : 0);
  if (numbers > kMostMixtureNumbers) {
    return InvalidArgument(
        "%d clusters of %d columns take %d numbers, and the limit is %d; ask for fewer of either",
        clusters, width, numbers, kMostMixtureNumbers);
  }
  // The points and their sample, in double and single precision. Each running start has distances
  // for each point, and each of its tasks a tally and a block.
  const int64_t tasks = rows / PointsPerTask(rows, numbers) + 1;
  const int64_t running =
      16 * rows + (tasks + 4) * 2 * numbers + tasks * kPointsPerBlock * (3 * width + clusters);
  const int64_t kept = (starts + counts) * (rows + 2 * numbers);
  return (9 * (rows + 24) * width / 4 + std::min<int64_t>(starts, kStartsAtOnce) * running + kept) *
         sizeof(double);
}

std::string TooFewRows(const std::string& option, Index asked, Index found) {
  return absl::StrFormat("%s is %d, but the data has only %d distinct rows, so the model has %d",
                         option, asked, found, found);
}

}  // namespace leadline
