#include "server/registry/inference.h"

#include "core/base/status.h"
#include "core/data/table_proto.h"

namespace leadline::server {
namespace {

constexpr int64_t kMostUnaryBytes = int64_t{64} << 20U;
constexpr int64_t kMostSmallRows = 256;
// Some milliseconds of multiplications.
constexpr double kMostSmallWork = 1e8;

absl::StatusOr<int64_t> Size(const v1::PredictRequest& request, const Model& model,
                             const Table& table) {
  return PredictionBytes(model, table.rows(), {request.outputs().begin(), request.outputs().end()});
}

absl::StatusOr<int64_t> Size(const v1::SampleRequest& request, const Model& model,
                             const Table& table) {
  return SampleBytes(model, table, {request.count(), request.noisy()});
}

int Repeats(const v1::PredictRequest& /*request*/) { return 1; }
int Repeats(const v1::SampleRequest& request) { return std::max(request.count(), 1); }

absl::StatusOr<Answer> Compute(const v1::PredictRequest& request, const Model& model,
                               const Table& table, const Cancelled& cancelled) {
  return Predict(model, table, {request.outputs().begin(), request.outputs().end()},
                 {.cancelled = cancelled});
}

absl::StatusOr<Answer> Compute(const v1::SampleRequest& request, const Model& model,
                               const Table& table, const Cancelled& cancelled) {
  return Sample(model, table, {request.count(), request.noisy()},
                {.seed = static_cast<uint64_t>(request.seed()), .cancelled = cancelled});
}

v1::Table& TableIn(v1::PredictResponse& response) { return *response.mutable_outputs(); }
v1::Table& TableIn(v1::SampleResponse& response) { return *response.mutable_samples(); }

bool ListsClasses(const v1::PredictResponse&, const v1::ModelSchema&) { return true; }
bool ListsClasses(const v1::SampleResponse&, const v1::ModelSchema& schema) {
  return !schema.numeric_classes() && !schema.targets().empty();
}

// A model with no target draws without data.
bool GivesData(const v1::PredictRequest&) { return true; }
bool GivesData(const v1::SampleRequest& request) {
  return request.data().source_case() != v1::Data::SOURCE_NOT_SET;
}

template <typename Response>
Response Respond(const LoadedModel& loaded, const Table& rows,
                 const std::vector<std::string>& warnings) {
  Response response;
  TableIn(response) = TableToProto(rows);
  response.set_model(loaded.reference);
  response.mutable_warnings()->Add(warnings.begin(), warnings.end());
  if (ListsClasses(response, loaded.model->schema())) {
    *response.mutable_classes() = loaded.model->schema().classes();
  }
  return response;
}

}  // namespace

template <typename Request>
absl::StatusOr<Inference::Answered> Inference::Ask(const Request& request, int64_t most_bytes,
                                                   const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const LoadedModel loaded, registry_.Load(request.model(), cancelled));
  ASSIGN_OR_RETURN(const auto configured, Configure(loaded.model, request.options()));
  const Model& model = *configured;
  Source source = {.table = std::make_shared<Table>()};
  if (GivesData(request)) {
    ASSIGN_OR_RETURN(source, datasets_.Open(request.data(), cancelled, &model.schema()));
  }
  const Table& table = *source.table;
  ASSIGN_OR_RETURN(const int64_t bytes, Size(request, model, table));
  if (bytes > most_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the reply would be %d bytes, and one message holds %d; use ModelService's "
                        "PredictStream or SampleStream",
                        bytes, most_bytes));
  }
  Answered answered = {loaded, {}, {}};
  // The table and its encoding, and the answer and its message.
  ASSIGN_OR_RETURN(answered.memory,
                   machine_.Reserve("the answer", 2 * (table.bytes() + bytes), cancelled));
  const auto work = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(answered.answer, Compute(request, model, table, cancelled));
    return absl::OkStatus();
  };
  const double work_needed =
      model.RowWork() * std::max<int64_t>(table.rows(), 1) * Repeats(request);
  const bool small =
      table.rows() <= kMostSmallRows && bytes <= kStreamedBytes && work_needed <= kMostSmallWork;
  ASSIGN_OR_RETURN(const Gate::Pass pass, (small ? small_ : large_).Enter(cancelled));
  RETURN_IF_ERROR(small ? machine_.RunUrgent(work) : machine_.RunLong(work));
  std::vector<std::string>& warnings = answered.answer.warnings;
  warnings.insert(warnings.begin(), source.notes.begin(), source.notes.end());
  return answered;
}

template <typename Response, typename Request>
absl::StatusOr<Response> Inference::Whole(const Request& request, const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const Answered answered, Ask(request, kMostUnaryBytes, cancelled));
  return Respond<Response>(answered.model, answered.answer.table, answered.answer.warnings);
}

template <typename Response, typename Request>
absl::Status Inference::InRuns(const Request& request, Send<Response> send,
                               const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(Answered answered, Ask(request, kMostAnswerBytes, cancelled));
  const Table& table = answered.answer.table;
  const int64_t run =
      std::max<int64_t>(1, table.rows() * kStreamedBytes / std::max<int64_t>(table.bytes(), 1));
  int64_t begin = 0;
  do {
    RETURN_IF_ERROR(send(Respond<Response>(answered.model, table.Slice(begin, run),
                                           std::exchange(answered.answer.warnings, {}))));
    begin += run;
  } while (begin < table.rows());
  return absl::OkStatus();
}

absl::StatusOr<v1::PredictResponse> Inference::Predict(const v1::PredictRequest& request,
                                                       const Cancelled& cancelled) {
  return Whole<v1::PredictResponse>(request, cancelled);
}

absl::Status Inference::PredictStream(const v1::PredictRequest& request,
                                      Send<v1::PredictResponse> send, const Cancelled& cancelled) {
  return InRuns(request, send, cancelled);
}

absl::StatusOr<v1::SampleResponse> Inference::Sample(const v1::SampleRequest& request,
                                                     const Cancelled& cancelled) {
  return Whole<v1::SampleResponse>(request, cancelled);
}

absl::Status Inference::SampleStream(const v1::SampleRequest& request,
                                     Send<v1::SampleResponse> send, const Cancelled& cancelled) {
  return InRuns(request, send, cancelled);
}

}  // namespace leadline::server
