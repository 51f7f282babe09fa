#pragma once

#include "core/model/query.h"
#include "server/datasets/datasets.h"
#include "server/registry/registry.h"

namespace leadline::server {

// Predict and Sample, for a model of any family. An answer is sized, and its memory reserved,
// before it is computed. A small one is computed on the caller's thread, a large one as long work.
class Inference {
 public:
  Inference(Registry& registry, Datasets& datasets, Machine& machine)
      : registry_(registry), datasets_(datasets), machine_(machine) {}

  absl::StatusOr<v1::PredictResponse> Predict(const v1::PredictRequest& request,
                                              const Cancelled& cancelled);
  absl::Status PredictStream(const v1::PredictRequest& request, Send<v1::PredictResponse> send,
                             const Cancelled& cancelled);
  absl::StatusOr<v1::SampleResponse> Sample(const v1::SampleRequest& request,
                                            const Cancelled& cancelled);
  absl::Status SampleStream(const v1::SampleRequest& request, Send<v1::SampleResponse> send,
                            const Cancelled& cancelled);

 private:
  struct Answered {
    LoadedModel model;
    Answer answer;
    Gate::Pass memory;
  };

  template <typename Request>
  absl::StatusOr<Answered> Ask(const Request& request, int64_t most_bytes,
                               const Cancelled& cancelled);
  template <typename Response, typename Request>
  absl::StatusOr<Response> Whole(const Request& request, const Cancelled& cancelled);
  template <typename Response, typename Request>
  absl::Status InRuns(const Request& request, Send<Response> send, const Cancelled& cancelled);

  Registry& registry_;
  Datasets& datasets_;
  Machine& machine_;
  Gate small_{16};
  Gate large_{4};
};

}  // namespace leadline::server
