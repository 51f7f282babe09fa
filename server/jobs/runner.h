#pragma once

#include <atomic>
#include <deque>
#include <thread>
#include <vector>

#include "server/datasets/datasets.h"
#include "server/jobs/job_board.h"
#include "server/registry/registry.h"

namespace leadline::server {

// Runs stored jobs in order, a few at a time, each once its memory is free.
class Runner {
 public:
  Runner(Store& store, JobBoard& board, Datasets& datasets, Registry& registry, Machine& machine)
      : store_(store), board_(board), datasets_(datasets), registry_(registry), machine_(machine) {}
  ~Runner() { Stop(); }

  // Queues the jobs that an earlier server left unfinished, and starts the threads.
  absl::Status Start();
  // Interrupts the running jobs, and leaves them for the next Start without counting the attempt.
  void Stop();
  [[nodiscard]] bool stopping() const { return stopping_; }

  void Enqueue(const std::string& id);
  [[nodiscard]] size_t queued();
  // Stops the work on a job that has been ended.
  void Interrupt(const std::string& id);

 private:
  void Work();
  absl::Status Run(const std::string& id, const Cancelled& cancelled, bool& started);
  void Settle(const std::string& id, const absl::Status& failure, bool started);

  Store& store_;
  JobBoard& board_;
  Datasets& datasets_;
  Registry& registry_;
  Machine& machine_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::string> queue_;
  // Whether each job that a thread has taken is interrupted.
  std::map<std::string, std::atomic<bool>> taken_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace leadline::server
