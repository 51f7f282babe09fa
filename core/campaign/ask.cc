#include "core/campaign/ask.h"

#include <cmath>

#include "core/base/status.h"

namespace leadline::campaign {

absl::StatusOr<Ask> Ask::From(const History& history, const v1::SuggestRequest& request) {
  const Problem& problem = history.problem();
  const absl::StatusOr<Point> fixed = problem.ReadSettings(request.fixed());
  RETURN_IF_ERROR(Within("fixed", fixed.status()));
  Ask ask(problem);
  for (Index j = 0; j < fixed->size(); ++j) {
    const Axis& axis = problem.axes[j];
    const double value = (*fixed)[j];
    ask.limits_moves_ = ask.limits_moves_ || axis.parameter().max_move() > 0;
    if (std::isnan(value) && axis.parameter().context()) {
      return InvalidArgument("fixed: %s is a context input; give its present value",
                             Quoted(axis.name()));
    }
    if (std::isnan(value)) {
      continue;
    }
    if (!axis.parameter().context() && !ask.region_.Allows(j, value)) {
      return InvalidArgument("fixed: %s cannot be %s; the nearest value that it takes is %s",
                             Quoted(axis.name()), NumberText(value), NumberText(axis.Snap(value)));
    }
    ask.region_.Fix(j, axis.parameter().context() ? value : axis.Snap(value));
    ask.narrowed_ = ask.narrowed_ || !axis.parameter().context();
  }
  ask.names_point_ = ask.narrowed_ && ask.region_.size() == 1;
  if (ask.limits_moves_) {
    ask.last_ = history.LastSetting(request.client_id());
  }
  return ask;
}

Region Ask::Next() const {
  Region region = region_;
  for (Index j = 0; j < region.dimensions() && last_; ++j) {
    if (const double move = region.axes()[j].parameter().max_move(); move > 0 && region.Free(j)) {
      region.KeepNear(j, (*last_)[j], move);
    }
  }
  return region;
}

void Ask::Took(const Point& point) {
  last_ = point;
  for (Index j = 0; j < point.size(); ++j) {
    if (region_.axes()[j].parameter().shared()) {
      region_.Fix(j, point[j]);
      narrowed_ = true;
    }
  }
}

Point Ask::InContext(Point point) const {
  for (Index j = 0; j < point.size(); ++j) {
    point[j] = region_.axes()[j].parameter().context() ? region_.low()[j] : point[j];
  }
  return point;
}

}  // namespace leadline::campaign
