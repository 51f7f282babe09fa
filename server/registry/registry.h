#pragma once

#include <memory>
#include <string>

#include "core/model/model.h"
#include "server/runtime/cache.h"
#include "server/runtime/clock.h"
#include "server/runtime/machine.h"
#include "server/runtime/streams.h"
#include "server/store/store.h"

namespace leadline::server {

// A model in memory. It stays usable after its version is deleted.
struct LoadedModel {
  // As "name@3".
  std::string reference;
  std::shared_ptr<const Model> model;
};

// Named models and their immutable versions. Nothing is read until it is asked for.
class Registry {
 public:
  Registry(Store& store, Machine& machine, Clock clock, int64_t cache_bytes);

  absl::StatusOr<v1::ModelVersion> Get(const v1::GetModelRequest& request);
  absl::StatusOr<v1::ListModelsResponse> List(const v1::ListModelsRequest& request);
  absl::StatusOr<v1::DeleteModelResponse> Delete(const v1::DeleteModelRequest& request);
  absl::StatusOr<v1::ModelResponse> SetAlias(const v1::SetAliasRequest& request);
  absl::Status Export(const v1::ExportModelRequest& request, Send<v1::ExportModelResponse> send,
                      const Cancelled& cancelled);
  absl::StatusOr<v1::ModelResponse> Import(Receive<v1::ImportModelRequest> receive,
                                           const Cancelled& cancelled);

  absl::StatusOr<LoadedModel> Load(const std::string& reference, const Cancelled& cancelled);

  // Stores a model's state, sets its size in `version`, and returns its blob.
  absl::StatusOr<std::string> Save(std::string_view state, v1::ModelVersion& version);
  // Makes `batch` add the next version of `version.name()`, and returns it with its number.
  absl::StatusOr<v1::ModelVersion> AddVersion(v1::ModelVersion version, const std::string& blob,
                                              Batch& batch);
  // Once that is committed, saves loading the model again.
  void Keep(const v1::ModelVersion& version, std::shared_ptr<const Model> model);

 private:
  struct Entry {
    // Guards `model`. Unlike a mutex, it lets a caller give up while another loads.
    Gate turn{1};
    std::shared_ptr<const Model> model;
  };

  // Makes the model from its state, within the memory budget. The caller must hold none of that.
  absl::StatusOr<std::shared_ptr<const Model>> Restore(const v1::ModelVersion& version,
                                                       std::string_view state,
                                                       const Cancelled& cancelled);

  Store& store_;
  Machine& machine_;
  const Clock clock_;
  // By "name@3", which never comes to mean another model.
  Cache<Entry> cache_;
  // Long loads have a gate of their own, so that they never keep a quick one waiting.
  Gate quick_loads_{2};
  Gate long_loads_{2};
};

}  // namespace leadline::server
