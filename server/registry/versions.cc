#include "server/registry/versions.h"

#include "absl/strings/numbers.h"
#include "core/base/spelling.h"
#include "server/runtime/names.h"
#include "server/store/records.h"

namespace leadline::server {

absl::StatusOr<Head> Head::Read(Store& store, const std::string& name) {
  const Key key = {kModelKind, name};
  ASSIGN_OR_RETURN(const std::optional<Record> record, store.Get(key));
  Head head = {record.value_or(Record{key, "", 0}), {}};
  ASSIGN_OR_RETURN(head.value, Decode<stored::ModelHead>(head.record));
  return head;
}

void Head::AddTo(Batch& batch) const {
  batch.conditions.push_back({record.key, record.revision});
  batch.writes.push_back(
      {record.key, value.SerializeAsString(), record.revision + 1, "", record.expires_at});
}

absl::StatusOr<v1::ModelVersion> Head::Describe(const Record& version) const {
  ASSIGN_OR_RETURN(v1::ModelVersion described, Decode<v1::ModelVersion>(version));
  for (const auto& [alias, number] : value.aliases()) {
    if (number == described.version()) {
      described.add_aliases(alias);
    }
  }
  std::ranges::sort(*described.mutable_aliases());
  return described;
}

absl::StatusOr<Found> FindVersion(Store& store, const std::string& reference) {
  const size_t at = reference.find('@');
  const std::string name = reference.substr(0, at);
  const std::string tag = at == std::string::npos ? kLatest : reference.substr(at + 1);
  ASSIGN_OR_RETURN(Head head, Head::Read(store, name));
  if (head.value.latest() == 0) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no model named %s; %s", Quoted(name),
        IsScratchName(name) ? "give a model a name if it should not expire" : "fit or import it"));
  }
  int number = head.value.latest();
  if (const auto alias = head.value.aliases().find(tag); alias != head.value.aliases().end()) {
    number = alias->second;
  } else if (tag != kLatest && !absl::SimpleAtoi(tag, &number)) {
    std::vector<std::string> known = {kLatest};
    for (const auto& [other, version] : head.value.aliases()) {
      known.push_back(other);
    }
    return absl::NotFoundError(absl::StrFormat("model %s has no alias %s%s", Quoted(name),
                                               Quoted(tag), DidYouMean(tag, known)));
  }
  ASSIGN_OR_RETURN(std::optional<Record> version, store.Get({kVersionKind, name, number}));
  if (!version) {
    return absl::NotFoundError(absl::StrFormat("model %s has no version %d; its latest is %d",
                                               Quoted(name), number, head.value.latest()));
  }
  return Found{std::move(head), *std::move(version)};
}

}  // namespace leadline::server
