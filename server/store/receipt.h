#pragma once

#include <google/protobuf/message.h>

#include <optional>
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "server/store/records.h"

namespace leadline::server {

// A write's request id. It is committed in the same batch as the write's effect, with the reply,
// so a retry either finds both or neither. Without an id, nothing is found or recorded.
class Receipt {
 public:
  Receipt() = default;
  // `body` is whatever tells this request from another with the same id.
  Receipt(std::string id, std::string_view method, std::string_view body);
  // The body is the request without its token, which is never hashed or stored.
  template <typename Request>
  Receipt(std::string_view method, const Request& request)
      : Receipt(request.request_id(), method, request.request_id().empty() ? "" : Body(request)) {}

  // The first reply, marked as a replay, if this request has been carried out before.
  template <typename Reply>
  absl::StatusOr<std::optional<Reply>> Replay(Store& store) const {
    Reply reply;
    ASSIGN_OR_RETURN(const bool found, Find(store, reply));
    reply.set_replay(true);
    return found ? std::optional(std::move(reply)) : std::nullopt;
  }

  // Makes `batch` record the reply, and conflict if a twin of this request commits first.
  void AddTo(Batch& batch, const google::protobuf::Message& reply, double now) const;

  static std::string Body(const google::protobuf::Message& request);

 private:
  absl::StatusOr<bool> Find(Store& store, google::protobuf::Message& reply) const;

  std::string id_;
  std::string digest_;
};

// Carries out a write once, however often it is sent. `prepare(batch)` reads the store, fills the
// batch and returns the reply; it is called again if another writer gets in first.
template <typename Reply, typename Prepare>
absl::StatusOr<Reply> CommitOnce(Store& store, const Receipt& receipt, double now,
                                 Prepare prepare) {
  return RetryConflicts([&]() -> absl::StatusOr<Reply> {
    Batch batch;
    absl::StatusOr<Reply> reply = prepare(batch);
    // Looked up second, since a twin that commits meanwhile can be the reason `prepare` failed.
    ASSIGN_OR_RETURN(std::optional<Reply> first, receipt.Replay<Reply>(store));
    if (first) {
      return *std::move(first);
    }
    RETURN_IF_ERROR(reply.status());
    receipt.AddTo(batch, *reply, now);
    RETURN_IF_ERROR(store.Commit(batch));
    return reply;
  });
}

}  // namespace leadline::server
