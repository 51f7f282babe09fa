#include "server/jobs/job_board.h"

#include <cmath>

#include "server/store/records.h"

namespace leadline::server {

bool HasEnded(const v1::Job& job) {
  return job.state() != v1::JOB_STATE_QUEUED && job.state() != v1::JOB_STATE_RUNNING;
}

absl::StatusOr<Record> JobBoard::Find(const std::string& id) {
  ASSIGN_OR_RETURN(std::optional<Record> record, store_.Get({kJobKind, id}));
  if (!record) {
    return absl::NotFoundError(
        absl::StrFormat("there is no job with id %s; list the jobs to find it", Quoted(id)));
  }
  return *std::move(record);
}

absl::StatusOr<v1::Job> JobBoard::Get(const std::string& id) {
  ASSIGN_OR_RETURN(const Record record, Find(id));
  return Describe(record);
}

absl::StatusOr<v1::Job> JobBoard::Describe(const Record& record) {
  ASSIGN_OR_RETURN(v1::Job job, Decode<v1::Job>(record));
  const std::lock_guard lock(mutex_);
  if (const auto found = progress_.find(job.id()); found != progress_.end() && !HasEnded(job)) {
    job.clear_loss_curve();
    job.MergeFrom(found->second);
  }
  return job;
}

absl::StatusOr<v1::Job> JobBoard::Change(const std::string& id,
                                         absl::FunctionRef<absl::Status(v1::Job&, Batch&)> change) {
  return RetryConflicts([&]() -> absl::StatusOr<v1::Job> {
    ASSIGN_OR_RETURN(const Record record, Find(id));
    ASSIGN_OR_RETURN(v1::Job job, Describe(record));
    if (HasEnded(job)) {
      return job;
    }
    Batch batch;
    RETURN_IF_ERROR(change(job, batch));
    if (HasEnded(job)) {
      job.set_ended_at(clock_());
      batch.erasures.push_back({kTaskKind, id});
    }
    batch.conditions.push_back({record.key, record.revision});
    batch.writes.push_back({record.key, job.SerializeAsString(), record.revision + 1});
    RETURN_IF_ERROR(store_.Commit(batch));
    const std::lock_guard lock(mutex_);
    ++changes_;
    changed_.notify_all();
    return job;
  });
}

void JobBoard::SetProgress(const std::string& id, double fraction, double loss) {
  constexpr double kCurveSpacing = 1.0 / 199;
  const std::lock_guard lock(mutex_);
  v1::Job& shown = progress_[id];
  shown.set_progress(fraction);
  if (!std::isfinite(loss)) {
    return;
  }
  shown.set_loss(loss);
  const auto& curve = shown.loss_curve();
  if (curve.empty() || fraction >= curve.rbegin()->progress() + kCurveSpacing) {
    v1::LossPoint& point = *shown.add_loss_curve();
    point.set_progress(fraction);
    point.set_loss(loss);
  }
}

void JobBoard::ClearProgress(const std::string& id) {
  const std::lock_guard lock(mutex_);
  progress_.erase(id);
}

uint64_t JobBoard::changes() {
  const std::lock_guard lock(mutex_);
  return changes_;
}

void JobBoard::AwaitChange(uint64_t seen, double most_seconds) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(most_seconds),
                    [&] { return changes_ > seen; });
}

}  // namespace leadline::server
