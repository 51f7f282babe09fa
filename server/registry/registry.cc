#include "server/registry/registry.h"

#include "absl/strings/numbers.h"
#include "core/analysis/recalibrated_model.h"
#include "core/catalog/catalog.h"
#include "server/registry/model_file.h"
#include "server/registry/versions.h"
#include "server/runtime/names.h"
#include "server/store/paging.h"
#include "server/store/receipt.h"

namespace leadline::server {
namespace {

std::string Reference(const std::string& name, int64_t version) {
  return absl::StrFormat("%s@%d", name, version);
}

absl::Status CheckAlias(const std::string& alias) {
  RETURN_IF_ERROR(CheckName("alias", alias));
  if (int number = 0; alias == kLatest || absl::SimpleAtoi(alias, &number)) {
    return InvalidArgument("alias %s already means a version; use a word such as \"production\"",
                           Quoted(alias));
  }
  return absl::OkStatus();
}

// Erases one version, with its aliases, and moves "latest" back if need be.
absl::Status EraseVersion(Store& store, Found& found, Batch& batch) {
  const Key& key = found.version.key;
  stored::ModelHead& head = found.head.value;
  batch.erasures.push_back(key);
  auto& aliases = *head.mutable_aliases();
  for (auto alias = aliases.begin(); alias != aliases.end();) {
    alias = alias->second == key.number ? aliases.erase(alias) : std::next(alias);
  }
  if (head.latest() == key.number) {
    ASSIGN_OR_RETURN(const std::vector<Record> earlier,
                     store.Scan({kVersionKind, key.name, key, /*descending=*/true, /*limit=*/1}));
    head.set_latest(earlier.empty() ? 0 : static_cast<int>(earlier[0].key.number));
  }
  return absl::OkStatus();
}

absl::Status EraseAllVersions(Store& store, Head& head, Batch& batch) {
  ASSIGN_OR_RETURN(const std::vector<Record> versions,
                   store.Scan({kVersionKind, head.record.key.name}));
  for (const Record& version : versions) {
    batch.erasures.push_back(version.key);
  }
  head.value.clear_aliases();
  head.value.set_latest(0);
  return absl::OkStatus();
}

}  // namespace

Registry::Registry(Store& store, Machine& machine, Clock clock, int64_t cache_bytes)
    : store_(store), machine_(machine), clock_(std::move(clock)), cache_(cache_bytes) {}

absl::StatusOr<v1::ModelVersion> Registry::Get(const v1::GetModelRequest& request) {
  ASSIGN_OR_RETURN(const Found found, FindVersion(store_, request.model()));
  return found.head.Describe(found.version);
}

absl::StatusOr<v1::ListModelsResponse> Registry::List(const v1::ListModelsRequest& request) {
  std::optional<Found> named;
  if (!request.name().empty()) {
    ASSIGN_OR_RETURN(named, FindVersion(store_, request.name()));
  }
  v1::ListModelsResponse response;
  const auto add = [&](const Record& record) -> absl::StatusOr<size_t> {
    const absl::StatusOr<Found> found =
        named ? Found{named->head, record} : FindVersion(store_, record.key.name);
    if (absl::IsNotFound(found.status())) {
      return 0;
    }
    RETURN_IF_ERROR(found.status());
    ASSIGN_OR_RETURN(*response.add_models(), found->head.Describe(found->version));
    return found->version.value.size();
  };
  const Range range = named ? Range{kVersionKind, named->version.key.name} : Range{kModelKind};
  ASSIGN_OR_RETURN(*response.mutable_next_page_token(),
                   FillPage(store_, range, request.page_size(), request.page_token(), add));
  return response;
}

absl::StatusOr<v1::DeleteModelResponse> Registry::Delete(const v1::DeleteModelRequest& request) {
  const auto erase = [&](Batch& batch) -> absl::StatusOr<v1::DeleteModelResponse> {
    ASSIGN_OR_RETURN(Found found, FindVersion(store_, request.model()));
    RETURN_IF_ERROR(request.model() == found.version.key.name
                        ? EraseAllVersions(store_, found.head, batch)
                        : EraseVersion(store_, found, batch));
    found.head.AddTo(batch);
    v1::DeleteModelResponse response;
    response.set_versions(static_cast<int>(batch.erasures.size()));
    return response;
  };
  return CommitOnce<v1::DeleteModelResponse>(store_, Receipt("Model.Delete", request), clock_(),
                                             erase);
}

absl::StatusOr<v1::ModelResponse> Registry::SetAlias(const v1::SetAliasRequest& request) {
  constexpr size_t kMostAliases = 100;
  RETURN_IF_ERROR(CheckAlias(request.alias()));
  const auto set = [&](Batch& batch) -> absl::StatusOr<v1::ModelResponse> {
    ASSIGN_OR_RETURN(Found found, FindVersion(store_, request.model()));
    auto& aliases = *found.head.value.mutable_aliases();
    if (request.remove()) {
      aliases.erase(request.alias());
    } else {
      aliases[request.alias()] = static_cast<int>(found.version.key.number);
    }
    if (aliases.size() > kMostAliases) {
      return InvalidArgument("a model has at most %d aliases; remove one", kMostAliases);
    }
    found.head.AddTo(batch);
    v1::ModelResponse response;
    ASSIGN_OR_RETURN(*response.mutable_model(), found.head.Describe(found.version));
    return response;
  };
  return CommitOnce<v1::ModelResponse>(store_, Receipt("Model.SetAlias", request), clock_(), set);
}

absl::Status Registry::Export(const v1::ExportModelRequest& request,
                              Send<v1::ExportModelResponse> send, const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const Found found, FindVersion(store_, request.model()));
  stored::ModelFile model;
  ASSIGN_OR_RETURN(*model.mutable_version(), Decode<v1::ModelVersion>(found.version));
  ASSIGN_OR_RETURN(const Gate::Pass memory,
                   machine_.Reserve("the export", 2 * model.version().bytes(), cancelled));
  ASSIGN_OR_RETURN(*model.mutable_state(), store_.GetBlob(found.version.blob));
  const std::string file = WriteModelFile(model);
  v1::ExportModelResponse response;
  for (size_t start = 0; start < file.size(); start += kStreamedBytes) {
    response.set_content(file.substr(start, kStreamedBytes));
    RETURN_IF_ERROR(send(response));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ModelResponse> Registry::Import(Receive<v1::ImportModelRequest> receive,
                                                   const Cancelled& cancelled) {
  Intake intake(machine_, "the model file");
  std::optional<v1::ImportModelRequest> whole;
  for (v1::ImportModelRequest part; receive(part);) {
    RETURN_IF_ERROR(intake.Add(part.content().size(), cancelled));
    if (whole) {
      *whole->mutable_content() += part.content();
    } else {
      whole = part;
    }
  }
  const v1::ImportModelRequest& request = whole ? *whole : whole.emplace();
  ASSIGN_OR_RETURN(Gate::Pass memory, intake.ReserveToDecode(cancelled));
  ASSIGN_OR_RETURN(stored::ModelFile file, ReadModelFile(request.content()));
  memory.reset();
  v1::ModelVersion& version = *file.mutable_version();
  if (request.name().empty() && IsScratchName(version.name())) {
    version.set_name(ScratchName());
  } else {
    version.set_name(request.name().empty() ? version.name() : request.name());
    RETURN_IF_ERROR(CheckName("name", version.name()));
  }
  ASSIGN_OR_RETURN(const auto model, Restore(version, file.state(), cancelled));
  *version.mutable_schema() = model->schema();
  ASSIGN_OR_RETURN(const std::string blob, Save(file.state(), version));
  const auto add = [&](Batch& batch) -> absl::StatusOr<v1::ModelResponse> {
    v1::ModelResponse response;
    ASSIGN_OR_RETURN(*response.mutable_model(), AddVersion(version, blob, batch));
    return response;
  };
  auto reply =
      CommitOnce<v1::ModelResponse>(store_, Receipt("Model.Import", request), clock_(), add);
  if (reply.ok()) {
    Keep(reply->model(), model);
  }
  return reply;
}

absl::StatusOr<LoadedModel> Registry::Load(const std::string& reference,
                                           const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const Found found, FindVersion(store_, reference));
  const std::string exact = Reference(found.version.key.name, found.version.key.number);
  const std::shared_ptr<Entry> entry = cache_.Hold(exact);
  ASSIGN_OR_RETURN(const Gate::Pass turn, entry->turn.Enter(cancelled));
  if (!entry->model) {
    ASSIGN_OR_RETURN(const auto version, Decode<v1::ModelVersion>(found.version));
    ASSIGN_OR_RETURN(const std::string state, store_.GetBlob(found.version.blob));
    const auto model = Restore(version, state, cancelled);
    RETURN_IF_ERROR(Within("model " + Quoted(exact), model.status()));
    entry->model = *model;
    cache_.SetSize(exact, entry->model->bytes());
  }
  return LoadedModel{exact, entry->model};
}

absl::StatusOr<std::shared_ptr<const Model>> Registry::Restore(const v1::ModelVersion& version,
                                                               std::string_view state,
                                                               const Cancelled& cancelled) {
  constexpr int64_t kMostQuickBytes = int64_t{16} << 20U;
  ASSIGN_OR_RETURN(const Algorithm* algorithm, FindAlgorithm(version.algorithm()));
  ASSIGN_OR_RETURN(const int64_t bytes, analysis::EstimateLoad(*algorithm->learner, state));
  ASSIGN_OR_RETURN(const Gate::Pass memory,
                   machine_.Reserve("loading the model", bytes, cancelled));
  const bool quick = bytes <= kMostQuickBytes;
  ASSIGN_OR_RETURN(const Gate::Pass pass, (quick ? quick_loads_ : long_loads_).Enter(cancelled));
  std::shared_ptr<const Model> model;
  const auto work = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(model, analysis::Load(*algorithm->learner, state, {.cancelled = cancelled}));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(quick ? machine_.RunUrgent(work) : machine_.RunLong(work));
  return model;
}

absl::StatusOr<std::string> Registry::Save(std::string_view state, v1::ModelVersion& version) {
  version.set_bytes(std::ssize(state));
  return store_.PutBlob({state});
}

absl::StatusOr<v1::ModelVersion> Registry::AddVersion(v1::ModelVersion version,
                                                      const std::string& blob, Batch& batch) {
  ASSIGN_OR_RETURN(Head head, Head::Read(store_, version.name()));
  version.set_version(head.value.last_issued() + 1);
  version.clear_aliases();
  version.set_created_at(clock_());
  version.set_expires_at(ExpiryOf(version.name(), version.created_at()));
  head.value.set_last_issued(version.version());
  head.value.set_latest(version.version());
  head.record.expires_at = version.expires_at();
  head.AddTo(batch);
  batch.writes.push_back({.key = {kVersionKind, version.name(), version.version()},
                          .value = version.SerializeAsString(),
                          .blob = blob,
                          .expires_at = version.expires_at()});
  return version;
}

void Registry::Keep(const v1::ModelVersion& version, std::shared_ptr<const Model> model) {
  const std::string exact = Reference(version.name(), version.version());
  const std::shared_ptr<Entry> entry = cache_.Hold(exact);
  // Whoever has the turn is loading it already.
  if (const Gate::Pass turn = entry->turn.TryEnter()) {
    entry->model = std::move(model);
    cache_.SetSize(exact, entry->model->bytes());
  }
}

}  // namespace leadline::server
