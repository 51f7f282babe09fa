#include "server/store/receipt.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <xxhash.h>

#include "server/store/records.pb.h"

namespace leadline::server {
namespace {

constexpr size_t kMostIdBytes = 200;
// Longer than any client goes on retrying, a weekend's power cut included.
constexpr double kKeptSeconds = 30 * 24 * 3600.0;

}  // namespace

Receipt::Receipt(std::string id, std::string_view method, std::string_view body)
    : id_(std::move(id)) {
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(
      &digest,
      XXH3_128bits_withSeed(body.data(), body.size(), XXH3_64bits(method.data(), method.size())));
  digest_.assign(std::begin(digest.digest), std::end(digest.digest));
}

std::string Receipt::Body(const google::protobuf::Message& request) {
  const auto* token = request.GetDescriptor()->FindFieldByName("token");
  if (token != nullptr && request.GetReflection()->HasField(request, token)) {
    const std::unique_ptr<google::protobuf::Message> stripped(request.New());
    stripped->CopyFrom(request);
    stripped->GetReflection()->ClearField(stripped.get(), token);
    return Body(*stripped);
  }
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    request.SerializeToCodedStream(&stream);
  }
  return bytes;
}

absl::StatusOr<bool> Receipt::Find(Store& store, google::protobuf::Message& reply) const {
  if (id_.empty()) {
    return false;
  }
  if (id_.size() > kMostIdBytes || id_.find('\0') != std::string::npos) {
    return InvalidArgument("request_id %s must be text of at most %d bytes, such as a UUID",
                           Quoted(id_), kMostIdBytes);
  }
  ASSIGN_OR_RETURN(const std::optional<Record> record, store.Get({kRequestKind, id_}));
  if (!record) {
    return false;
  }
  ASSIGN_OR_RETURN(const auto receipt, Decode<stored::RequestReceipt>(*record));
  if (receipt.digest() != digest_) {
    return InvalidArgument(
        "request_id %s was already used for a different request; give each request its own id",
        Quoted(id_));
  }
  if (!reply.ParseFromString(receipt.reply())) {
    return Damaged(record->key);
  }
  return true;
}

void Receipt::AddTo(Batch& batch, const google::protobuf::Message& reply, double now) const {
  if (id_.empty()) {
    return;
  }
  stored::RequestReceipt receipt;
  receipt.set_digest(digest_);
  receipt.set_reply(reply.SerializeAsString());
  batch.conditions.push_back({{kRequestKind, id_}, 0});
  batch.writes.push_back({.key = {kRequestKind, id_},
                          .value = receipt.SerializeAsString(),
                          .expires_at = now + kKeptSeconds});
}

}  // namespace leadline::server
