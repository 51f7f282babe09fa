#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/data/table.h"
#include "leadline/v1/dataset.pb.h"
#include "leadline/v1/model.pb.h"
#include "server/runtime/cache.h"
#include "server/runtime/clock.h"
#include "server/runtime/machine.h"
#include "server/runtime/streams.h"
#include "server/store/store.h"

namespace leadline::server {

// The table that a request names or carries.
struct Source {
  std::shared_ptr<const Table> table;
  // Empty unless it is a stored dataset.
  std::string blob = {};
  // How a file in the request was read.
  std::vector<std::string> notes = {};
};

// DatasetService without gRPC, and the one way in for every table.
class Datasets {
 public:
  Datasets(Store& store, Machine& machine, Clock clock);

  absl::StatusOr<v1::UploadResponse> Upload(Receive<v1::UploadRequest> receive,
                                            const Cancelled& cancelled);
  absl::StatusOr<v1::Dataset> Get(const v1::GetDatasetRequest& request);
  absl::StatusOr<v1::Table> Peek(const v1::PeekDatasetRequest& request);
  absl::StatusOr<v1::ListDatasetsResponse> List(const v1::ListDatasetsRequest& request);
  absl::StatusOr<v1::DeleteDatasetResponse> Delete(const v1::DeleteDatasetRequest& request);

  // A file's columns are read as the types of the inputs of `model`, if that is given.
  absl::StatusOr<Source> Open(const v1::Data& data, const Cancelled& cancelled,
                              const v1::ModelSchema* model = nullptr);

  // Tables as blobs. The last few that were saved or loaded stay in memory.
  absl::StatusOr<std::string> Save(const std::shared_ptr<const Table>& table);
  absl::StatusOr<std::shared_ptr<const Table>> Load(const std::string& blob);

 private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Table> table;
  };

  absl::StatusOr<Record> Find(const std::string& name);

  Store& store_;
  Machine& machine_;
  const Clock clock_;
  Cache<Entry> cache_;
};

}  // namespace leadline::server
