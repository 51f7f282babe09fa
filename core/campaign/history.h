#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/campaign/campaign.h"
#include "core/campaign/problem.h"
#include "core/campaign/space/point_set.h"
#include "core/campaign/surrogate/observations.h"

namespace leadline::campaign {

struct Experiment {
  const v1::Trial* trial;
  // As really run. A level that the definition no longer lists has an index past the last.
  Point point;
  // From the campaign named by `warm_start`.
  bool related = false;
};

// A snapshot's trials as points of the present definition. The snapshot must outlive it.
class History {
 public:
  explicit History(const Snapshot& snapshot);

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const std::vector<Experiment>& measured() const { return measured_; }
  [[nodiscard]] const std::vector<Experiment>& infeasible() const { return infeasible_; }
  [[nodiscard]] const std::vector<Experiment>& pending() const { return pending_; }
  // The settings of this campaign's measured, infeasible and pending trials. A candidate is used
  // up whatever its context was.
  [[nodiscard]] PointSet Tried() const;
  // Where the client's rig was last set, or failing that any rig.
  [[nodiscard]] std::optional<Point> LastSetting(const std::string& client_id) const;

  // The surrogate's columns: the axes and, with a warm start, which campaign a point is from.
  [[nodiscard]] const std::shared_ptr<const Inputs>& inputs() const { return inputs_; }
  // Points of this campaign as the surrogate takes them.
  [[nodiscard]] Matrix Units(const std::vector<Point>& points) const;
  [[nodiscard]] Vector Units(const Experiment& experiment) const;

  // The mean of each measured trial's readings of an output, signed so that less is better.
  [[nodiscard]] Observations Readings(const Output& output) const;

  // How many different values of an axis have been measured.
  [[nodiscard]] Index DistinctValues(Index axis) const;

  // Whether a measured trial is of this campaign and within its present bounds and rules.
  [[nodiscard]] bool Eligible(const Experiment& experiment) const;

 private:
  Point Read(const Values& values, Point point);
  void Add(const v1::Trial& trial, bool related);

  const Problem* problem_;
  std::vector<Experiment> measured_;
  std::vector<Experiment> infeasible_;
  std::vector<Experiment> pending_;
  // Faulted, expired or retracted: they teach nothing, but a rig was sent there.
  std::vector<Experiment> uninformative_;
  // For each axis, the levels that trials name and the definition does not.
  std::vector<std::vector<std::string>> retired_levels_;
  // As suggested, for the trials that were run at other settings.
  absl::flat_hash_map<const v1::Trial*, Point> intended_;
  std::shared_ptr<const Inputs> inputs_;
};

// How bad a trial's mean readings are on each objective. Empty unless it has a reading of every
// output, and keeps the limits.
std::optional<Vector> ObservedLosses(const Problem& problem, const v1::Trial& trial);

}  // namespace leadline::campaign
