#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "leadline/v1/job.pb.h"
#include "server/runtime/clock.h"
#include "server/store/store.h"

namespace leadline::server {

bool HasEnded(const v1::Job& job);

// The state of every job. It is the store's, with the progress of running jobs laid over it.
class JobBoard {
 public:
  JobBoard(Store& store, Clock clock) : store_(store), clock_(std::move(clock)) {}

  absl::StatusOr<v1::Job> Get(const std::string& id);
  absl::StatusOr<v1::Job> Describe(const Record& record);

  // Commits what `change` does to the job and adds to the batch, and returns the job. One that has
  // ended is returned as it is, so of a cancellation and a success only the first happens.
  absl::StatusOr<v1::Job> Change(const std::string& id,
                                 absl::FunctionRef<absl::Status(v1::Job&, Batch&)> change);

  void SetProgress(const std::string& id, double fraction, double loss);
  void ClearProgress(const std::string& id);

  // How many changes there have been, and a wait until there are more than `seen`.
  uint64_t changes();
  void AwaitChange(uint64_t seen, double most_seconds);

 private:
  absl::StatusOr<Record> Find(const std::string& id);

  Store& store_;
  const Clock clock_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t changes_ = 0;
  // Each holds only the progress and the losses.
  std::map<std::string, v1::Job> progress_;
};

}  // namespace leadline::server
