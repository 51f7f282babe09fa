#pragma once

#include "server/jobs/runner.h"

namespace leadline::server {

// JobService, and every family's Fit, without gRPC. A job is stored with its data before anyone
// learns its id, and its model's version is committed together with its end.
class Jobs {
 public:
  Jobs(Store& store, Datasets& datasets, Registry& registry, Machine& machine, Clock clock);

  absl::Status Start() { return runner_.Start(); }
  // Also ends every wait for a job.
  void Stop() { runner_.Stop(); }

  // `request` is any family's Fit request, as job.proto describes them, or a
  // CrossValidateRequest.
  absl::StatusOr<v1::FitResponse> Fit(const google::protobuf::Message& request,
                                      const Cancelled& cancelled);
  absl::StatusOr<v1::Job> Get(const v1::GetJobRequest& request, const Cancelled& cancelled);
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request);
  absl::Status Watch(const v1::WatchJobRequest& request, Send<v1::Job> send,
                     const Cancelled& cancelled);
  absl::StatusOr<v1::Job> Cancel(const v1::CancelJobRequest& request);

 private:
  absl::StatusOr<v1::FitResponse> Submit(const google::protobuf::Message& request,
                                         const Cancelled& cancelled);
  // Shows the job to `look` as it changes, until it ends, time is up or the server stops.
  absl::StatusOr<v1::Job> Follow(const std::string& id, double seconds, const Cancelled& cancelled,
                                 Send<v1::Job> look);

  Store& store_;
  Datasets& datasets_;
  Registry& registry_;
  Machine& machine_;
  const Clock clock_;
  JobBoard board_;
  Runner runner_;
};

}  // namespace leadline::server
