#include "server/jobs/runner.h"

#include <spdlog/spdlog.h>

#include "absl/strings/escaping.h"
#include "server/jobs/work.h"
#include "server/runtime/exceptions.h"
#include "server/store/records.h"

namespace leadline::server {
namespace {

// The first run and two more. A job that goes on dying with the server may be what kills it.
constexpr int kMostAttempts = 3;

absl::Status Begin(v1::Job& job, Batch& /*batch*/) {
  if (job.attempts() >= kMostAttempts) {
    return absl::InternalError(absl::StrFormat(
        "the server died %d times while running this job; see its log, and fit again",
        kMostAttempts));
  }
  job.set_state(v1::JOB_STATE_RUNNING);
  job.set_attempts(job.attempts() + 1);
  return absl::OkStatus();
}

}  // namespace

absl::Status Runner::Start() {
  ASSIGN_OR_RETURN(const std::vector<Record> tasks, store_.Scan({kTaskKind}));
  for (const Record& task : tasks) {
    spdlog::info("job {} was left unfinished, and will run again", task.key.name);
    Enqueue(task.key.name);
  }
  // At least two, so that one long fit does not hold up every short one.
  for (int i = 0; i < std::clamp(machine_.threads(), 2, 4); ++i) {
    threads_.emplace_back([this] { Work(); });
  }
  return absl::OkStatus();
}

void Runner::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  threads_.clear();
}

void Runner::Enqueue(const std::string& id) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(id);
  wake_.notify_all();
}

size_t Runner::queued() {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

void Runner::Interrupt(const std::string& id) {
  const std::lock_guard lock(mutex_);
  std::erase(queue_, id);
  if (const auto found = taken_.find(id); found != taken_.end()) {
    found->second = true;
  }
}

void Runner::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (stopping_) {
      return;
    }
    const std::string id = std::move(queue_.front());
    queue_.pop_front();
    const std::atomic<bool>& interrupted = taken_[id];
    lock.unlock();
    bool started = false;
    const absl::Status status =
        CatchExceptions([&] { return Run(id, [&] { return interrupted || stopping_; }, started); });
    if (!status.ok()) {
      Settle(id, status, started);
    }
    board_.ClearProgress(id);
    lock.lock();
    taken_.erase(id);
  }
}

absl::Status Runner::Run(const std::string& id, const Cancelled& cancelled, bool& started) {
  ASSIGN_OR_RETURN(const std::optional<Record> record, store_.Get({kTaskKind, id}));
  if (!record) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto task, Decode<stored::Task>(*record));
  // Loading takes memory of its own, so it comes first.
  ASSIGN_OR_RETURN(const StoredStart start, LoadStart(registry_, task.spec(), cancelled));
  ASSIGN_OR_RETURN(const Gate::Pass memory,
                   machine_.Reserve("the fit", task.memory_bytes(), cancelled));
  ASSIGN_OR_RETURN(const v1::Job job, board_.Change(id, Begin));
  if (HasEnded(job)) {
    return absl::OkStatus();
  }
  started = true;

  ASSIGN_OR_RETURN(const std::shared_ptr<const Table> table, datasets_.Load(record->blob));
  const Context context = {
      .cancelled = cancelled,
      .on_progress = [&](double fraction, double loss) { board_.SetProgress(id, fraction, loss); }};
  Outcome outcome;
  RETURN_IF_ERROR(machine_.RunLong([&]() -> absl::Status {
    ASSIGN_OR_RETURN(outcome, Perform(job, task, table, start, context));
    return absl::OkStatus();
  }));

  std::optional<FitResult>& fitted = outcome.fitted;
  std::string blob;
  if (fitted) {
    ASSIGN_OR_RETURN(blob, registry_.Save(fitted->model->Save(), fitted->version));
  }
  const auto succeed = [&](v1::Job& running, Batch& batch) -> absl::Status {
    running.set_state(v1::JOB_STATE_SUCCEEDED);
    running.set_progress(1);
    if (outcome.comparison) {
      batch.writes.push_back({{kComparisonKind, id}, *outcome.comparison});
    }
    if (fitted) {
      ASSIGN_OR_RETURN(*running.mutable_model(),
                       registry_.AddVersion(fitted->version, blob, batch));
    }
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const v1::Job ended, board_.Change(id, succeed));
  if (ended.has_model()) {
    registry_.Keep(ended.model(), fitted->model);
    spdlog::info("job {} fitted {}@{}", id, ended.model_name(), ended.model().version());
  }
  return absl::OkStatus();
}

void Runner::Settle(const std::string& id, const absl::Status& failure, bool started) {
  const auto settle = [&](v1::Job& job, Batch& /*batch*/) {
    if (stopping_ && absl::IsCancelled(failure)) {
      job.set_state(v1::JOB_STATE_QUEUED);
      job.clear_progress();
      job.clear_loss();
      job.clear_loss_curve();
      job.set_attempts(job.attempts() - (started ? 1 : 0));
    } else {
      job.set_state(v1::JOB_STATE_FAILED);
      job.set_error_code(failure.raw_code());
      job.set_error_message(std::string(failure.message()));
    }
    return absl::OkStatus();
  };
  spdlog::info("job {} stopped: {}", id, absl::Utf8SafeCHexEscape(failure.ToString()));
  // On a full disk this waits for room, since the job's client is waiting to hear how it ended.
  while (true) {
    const absl::Status status = CatchExceptions([&] { return board_.Change(id, settle).status(); });
    if (status.ok()) {
      return;
    }
    spdlog::error("job {}: its end could not be stored: {}", id, status.ToString());
    std::unique_lock lock(mutex_);
    if (absl::IsDataLoss(status) || absl::IsNotFound(status) ||
        wake_.wait_for(lock, std::chrono::seconds(5), [&] { return stopping(); })) {
      return;
    }
  }
}

}  // namespace leadline::server
