#include "server/datasets/datasets.h"

#include <future>

#include "core/base/huge_pages.h"
#include "core/data/csv_reader.h"
#include "core/data/file_text.h"
#include "core/data/saved_table.h"
#include "core/data/table_proto.h"
#include "server/runtime/names.h"
#include "server/store/paging.h"
#include "server/store/receipt.h"

namespace leadline::server {
namespace {

// Enough that a table is not read back from the disk just after it was sent.
constexpr int64_t kMostCachedBytes = int64_t{256} << 20U;

struct Chunks {
  // Without its chunk.
  v1::UploadRequest first;
  std::string content;
  std::vector<Table> tables;
};

absl::StatusOr<Chunks> Gather(Receive<v1::UploadRequest> receive, Intake& intake,
                              const Cancelled& cancelled) {
  constexpr int kManyChunks = 3;
  Chunks chunks;
  v1::UploadRequest request;
  for (int count = 1; receive(request); ++count) {
    RETURN_IF_ERROR(intake.Add(request.ByteSizeLong(), cancelled));
    if (count == kManyChunks && !chunks.content.empty()) {
      // With room for the most that it could come to, a large file is not copied as it grows.
      ReserveHugePages(chunks.content, intake.most_bytes());
    }
    chunks.content += request.content();
    if (request.has_table()) {
      absl::StatusOr<Table> table = TableFromProto(request.table());
      RETURN_IF_ERROR(Within(absl::StrFormat("chunk %d", count), table.status()));
      chunks.tables.push_back(*std::move(table));
    }
    if (!chunks.content.empty() && !chunks.tables.empty()) {
      return InvalidArgument("the upload has both tables and a file's content; send one kind");
    }
    if (count == 1) {
      request.clear_chunk();
      chunks.first = request;
      RETURN_IF_ERROR(request.name().empty() ? absl::OkStatus()
                                             : CheckName("name", request.name()));
    }
    if (request.last()) {
      return chunks;
    }
  }
  return InvalidArgument(
      "the upload was cut short, and nothing was stored; set `last` in its final message");
}

absl::StatusOr<Source> Shared(absl::StatusOr<Table> table) {
  RETURN_IF_ERROR(table.status());
  return Source{std::make_shared<const Table>(*std::move(table))};
}

// A small gzip file can hold far more text, and that is what must fit the budget.
absl::Status CountUnzipped(std::string_view content, Machine& machine, Intake& intake,
                           const Cancelled& cancelled) {
  int64_t bytes = 0;
  RETURN_IF_ERROR(machine.RunDecoding(std::ssize(content), [&]() -> absl::Status {
    ASSIGN_OR_RETURN(bytes, UnzippedBytes(content, intake.most_bytes()));
    return absl::OkStatus();
  }));
  return intake.Add(std::max<int64_t>(bytes - std::ssize(content), 0), cancelled);
}

absl::StatusOr<Source> ReadFile(std::string_view content, const v1::FileFormat& format,
                                const CsvOptions& options) {
  ASSIGN_OR_RETURN(CsvFile file, ReadCsv(content, format, options));
  return Source{std::make_shared<const Table>(std::move(file.table)), "", std::move(file.notes)};
}

v1::Dataset Describe(const Source& source) {
  v1::Dataset dataset;
  dataset.set_rows(source.table->rows());
  for (v1::ColumnSchema& column : source.table->Schema()) {
    *dataset.add_columns() = std::move(column);
  }
  dataset.set_fingerprint(source.table->Fingerprint());
  dataset.set_bytes(source.table->bytes());
  dataset.mutable_notes()->Add(source.notes.begin(), source.notes.end());
  return dataset;
}

}  // namespace

Datasets::Datasets(Store& store, Machine& machine, Clock clock)
    : store_(store),
      machine_(machine),
      clock_(std::move(clock)),
      cache_(std::min(kMostCachedBytes, machine.memory_bytes() / 4)) {}

absl::StatusOr<v1::UploadResponse> Datasets::Upload(Receive<v1::UploadRequest> receive,
                                                    const Cancelled& cancelled) {
  Intake intake(machine_, "the upload");
  ASSIGN_OR_RETURN(Chunks chunks, Gather(receive, intake, cancelled));
  RETURN_IF_ERROR(CountUnzipped(chunks.content, machine_, intake, cancelled));
  ASSIGN_OR_RETURN(const Gate::Pass memory, intake.ReserveToDecode(cancelled));
  const v1::UploadRequest& first = chunks.first;
  Source source;
  RETURN_IF_ERROR(machine_.RunDecoding(intake.bytes(), [&]() -> absl::Status {
    ASSIGN_OR_RETURN(source, chunks.tables.empty()
                                 ? ReadFile(std::exchange(chunks.content, {}), first.format(), {})
                                 : Shared(Table::Concatenate(std::move(chunks.tables))));
    return absl::OkStatus();
  }));
  std::future<v1::Dataset> described = std::async(std::launch::async, Describe, std::cref(source));
  ASSIGN_OR_RETURN(const std::string blob, Save(source.table));
  v1::UploadResponse response;
  v1::Dataset& dataset = *response.mutable_dataset() = described.get();

  const double now = clock_();
  dataset.set_name(first.name().empty() ? ScratchName() : first.name());
  dataset.set_created_at(now);
  dataset.set_expires_at(ExpiryOf(dataset.name(), now));
  const Receipt receipt(first.request_id(), "Dataset.Upload", dataset.fingerprint() + first.name());
  return CommitOnce<v1::UploadResponse>(store_, receipt, now, [&](Batch& batch) {
    batch.writes.push_back({.key = {kDatasetKind, dataset.name()},
                            .value = dataset.SerializeAsString(),
                            .blob = blob,
                            .expires_at = dataset.expires_at()});
    return response;
  });
}

absl::StatusOr<Record> Datasets::Find(const std::string& name) {
  ASSIGN_OR_RETURN(std::optional<Record> record, store_.Get({kDatasetKind, name}));
  if (!record) {
    return absl::NotFoundError(
        absl::StrFormat("there is no dataset named %s; upload it%s", Quoted(name),
                        IsScratchName(name) ? " again, with a name if it should not expire" : ""));
  }
  return *std::move(record);
}

absl::StatusOr<v1::Dataset> Datasets::Get(const v1::GetDatasetRequest& request) {
  ASSIGN_OR_RETURN(const Record record, Find(request.name()));
  return Decode<v1::Dataset>(record);
}

absl::StatusOr<v1::ListDatasetsResponse> Datasets::List(const v1::ListDatasetsRequest& request) {
  v1::ListDatasetsResponse response;
  ASSIGN_OR_RETURN(*response.mutable_next_page_token(),
                   FillPage(store_, {kDatasetKind}, request.page_size(), request.page_token(),
                            [&](const Record& record) -> absl::StatusOr<size_t> {
                              ASSIGN_OR_RETURN(*response.add_datasets(),
                                               Decode<v1::Dataset>(record));
                              return record.value.size();
                            }));
  return response;
}

absl::StatusOr<v1::DeleteDatasetResponse> Datasets::Delete(
    const v1::DeleteDatasetRequest& request) {
  return CommitOnce<v1::DeleteDatasetResponse>(
      store_, Receipt("Dataset.Delete", request), clock_(),
      [&](Batch& batch) -> absl::StatusOr<v1::DeleteDatasetResponse> {
        ASSIGN_OR_RETURN(const Record record, Find(request.name()));
        batch.erasures.push_back(record.key);
        return v1::DeleteDatasetResponse();
      });
}

absl::StatusOr<v1::Table> Datasets::Peek(const v1::PeekDatasetRequest& request) {
  constexpr int64_t kUsualRows = 10;
  constexpr int64_t kMostValues = 250'000;
  if (request.rows() < 0) {
    return InvalidArgument("rows is %d; ask for at least 1", request.rows());
  }
  ASSIGN_OR_RETURN(const Record record, Find(request.name()));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Table> table, Load(record.blob));
  int64_t width = 0;
  for (const Column& column : table->columns()) {
    width += column.width();
  }
  std::vector<int64_t> rows(
      std::min({request.rows() == 0 ? kUsualRows : request.rows(), table->rows(),
                std::max<int64_t>(kMostValues / std::max<int64_t>(width, 1), 1)}));
  for (int64_t i = 0; i < rows.size(); ++i) {
    rows[i] = i * table->rows() / std::ssize(rows);
  }
  return TableToProto(table->Take(rows));
}

absl::StatusOr<Source> Datasets::Open(const v1::Data& data, const Cancelled& cancelled,
                                      const v1::ModelSchema* model) {
  if (data.source_case() == v1::Data::kDataset) {
    ASSIGN_OR_RETURN(const Record record, Find(data.dataset()));
    ASSIGN_OR_RETURN(std::shared_ptr<const Table> table, Load(record.blob));
    return Source{std::move(table), record.blob};
  }
  Intake intake(machine_, "the data");
  RETURN_IF_ERROR(intake.Add(data.ByteSizeLong(), cancelled));
  RETURN_IF_ERROR(CountUnzipped(data.file().content(), machine_, intake, cancelled));
  ASSIGN_OR_RETURN(const Gate::Pass memory, intake.ReserveToDecode(cancelled));
  CsvOptions options;
  if (model != nullptr && data.has_file()) {
    options.expected.assign(model->inputs().begin(), model->inputs().end());
    options.other_columns = v1::COLUMN_TYPE_TEXT;
  }
  Source source;
  RETURN_IF_ERROR(machine_.RunDecoding(intake.bytes(), [&]() -> absl::Status {
    ASSIGN_OR_RETURN(source, data.has_file()
                                 ? ReadFile(data.file().content(), data.file().format(), options)
                                 : Shared(TableFromProto(data.table())));
    return absl::OkStatus();
  }));
  return source;
}

absl::StatusOr<std::string> Datasets::Save(const std::shared_ptr<const Table>& table) {
  std::string header;
  ASSIGN_OR_RETURN(std::string blob, store_.PutBlob(SaveTable(*table, header)));
  const std::shared_ptr<Entry> entry = cache_.Hold(blob);
  entry->table = table;
  cache_.SetSize(blob, table->bytes());
  return blob;
}

absl::StatusOr<std::shared_ptr<const Table>> Datasets::Load(const std::string& blob) {
  const std::shared_ptr<Entry> entry = cache_.Hold(blob);
  const std::lock_guard lock(entry->mutex);
  if (!entry->table) {
    ASSIGN_OR_RETURN(const std::string bytes, store_.GetBlob(blob));
    ASSIGN_OR_RETURN(const Source source, Shared(LoadTable(bytes)));
    entry->table = source.table;
    cache_.SetSize(blob, source.table->bytes());
  }
  return entry->table;
}

}  // namespace leadline::server
