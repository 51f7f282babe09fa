#include "server/analysis/analyses.h"

#include "core/analysis/calibration.h"
#include "core/analysis/findings.h"
#include "core/analysis/split.h"
#include "core/analysis/studies.h"
#include "core/catalog/catalog.h"
#include "core/kernel_machine/gram.h"
#include "server/jobs/work.h"
#include "server/runtime/names.h"
#include "server/store/receipt.h"

namespace leadline::server {
namespace {

// Details in the report of a recalibrated version.
constexpr const char* kRecalibration = "recalibration";
constexpr const char* kRecalibrationData = "recalibration_data";

// The others explain a model by its inputs alone.
template <typename Request>
constexpr bool kScoresRows = !requires(Request request) { request.of(); };

// The others change one row at a time.
template <typename Request>
constexpr bool kTakesSequences =
    std::is_same_v<Request, v1::EvaluateRequest> || std::is_same_v<Request, v1::CalibrateRequest>;

// The columns that a file is expected to have, with their types.
v1::ModelSchema Expected(v1::ModelSchema schema, const std::string& weights, bool targets) {
  const auto add = [&](const std::string& name, v1::ColumnType type) {
    v1::ColumnSchema& column = *schema.add_inputs();
    column.set_name(name);
    column.set_type(type);
  };
  const bool texts = !schema.classes().empty() && !schema.numeric_classes();
  for (int i = 0; targets && i < schema.targets_size(); ++i) {
    add(schema.targets(i), texts ? v1::COLUMN_TYPE_TEXT : v1::COLUMN_TYPE_NUMBER);
  }
  if (!weights.empty()) {
    add(weights, v1::COLUMN_TYPE_NUMBER);
  }
  return schema;
}

// Only the very same table can be recognised.
void WarnIfSeen(const v1::ModelVersion& version, const Table& table,
                std::vector<std::string>& warnings) {
  const auto& details = version.report().details();
  const auto recalibrated = details.find(kRecalibrationData);
  const char* how = nullptr;
  if (version.rows() == table.rows() && version.data_fingerprint() == table.Fingerprint()) {
    how = "fitted";
  } else if (recalibrated != details.end() && recalibrated->second == table.Fingerprint()) {
    how = "recalibrated";
  }
  if (how != nullptr) {
    warnings.push_back(absl::StrFormat(
        "the model was %s on these rows, so they flatter it; use rows that it has not seen", how));
  }
}

}  // namespace

// A request's model and tables, with the memory to study them.
struct Analyses::Opened {
  LoadedModel loaded;
  v1::ModelVersion version;
  Source source;
  Source background;
  std::vector<std::string> warnings;
  Gate::Pass memory;

  [[nodiscard]] analysis::Subject Subject(const v1::Subject& asked) const {
    return {*loaded.model, *source.table, asked.target(), asked.weights(), background.table.get()};
  }

  template <typename Response>
  void Sign(Response& response) const {
    response.set_model(loaded.reference);
    analysis::AddWarnings(warnings, response);
  }
};

template <typename Request>
absl::StatusOr<Analyses::Opened> Analyses::Open(const Request& request,
                                                const Cancelled& cancelled) {
  const v1::Subject& asked = request.subject();
  Opened opened;
  ASSIGN_OR_RETURN(opened.loaded, registry_.Load(asked.model(), cancelled));
  v1::GetModelRequest exact;
  exact.set_model(opened.loaded.reference);
  ASSIGN_OR_RETURN(opened.version, registry_.Get(exact));
  ASSIGN_OR_RETURN(const Algorithm* algorithm, FindAlgorithm(opened.version.algorithm()));
  if (!kTakesSequences<Request> && !algorithm->capabilities.independent_rows) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s models sequences, whose rows cannot be changed one at a time; use Evaluate",
        algorithm->name));
  }

  const v1::ModelSchema& schema = opened.loaded.model->schema();
  const v1::ModelSchema expected = Expected(schema, asked.weights(), kScoresRows<Request>);
  ASSIGN_OR_RETURN(opened.source, datasets_.Open(asked.data(), cancelled, &expected));
  opened.warnings = opened.source.notes;
  if constexpr (kScoresRows<Request>) {
    WarnIfSeen(opened.version, *opened.source.table, opened.warnings);
  } else if (request.has_background()) {
    auto background = datasets_.Open(request.background(), cancelled, &schema);
    RETURN_IF_ERROR(Within("background", background.status()));
    opened.background = *std::move(background);
  }
  ASSIGN_OR_RETURN(const int64_t bytes, analysis::StudyBytes(request, opened.Subject(asked)));
  ASSIGN_OR_RETURN(
      opened.memory,
      machine_.Reserve("the analysis", bytes + opened.source.table->bytes(), cancelled));
  return opened;
}

absl::Status Analyses::RunInTurn(const Cancelled& cancelled, Machine::Work work) {
  ASSIGN_OR_RETURN(const Gate::Pass turn, running_.Enter(cancelled));
  return machine_.RunLong(work);
}

template <typename Response, typename Request>
absl::StatusOr<Response> Analyses::Study(const Request& request, int64_t seed,
                                         const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const Opened opened, Open(request, cancelled));
  const Context context = {.seed = static_cast<uint64_t>(seed), .cancelled = cancelled};
  Response response;
  RETURN_IF_ERROR(RunInTurn(cancelled, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(response,
                     analysis::Study(request, opened.Subject(request.subject()), context));
    return absl::OkStatus();
  }));
  opened.Sign(response);
  return response;
}

absl::StatusOr<v1::SplitResponse> Analyses::Split(const v1::SplitRequest& request,
                                                  const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const Source source, datasets_.Open(request.data(), cancelled));
  const int64_t bytes =
      source.table->bytes() + analysis::SplitBytes(*source.table, request.folds());
  ASSIGN_OR_RETURN(const Gate::Pass memory, machine_.Reserve("the split", bytes, cancelled));
  const Context context = {.seed = static_cast<uint64_t>(request.seed()), .cancelled = cancelled};
  v1::SplitResponse response;
  RETURN_IF_ERROR(RunInTurn(cancelled, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(response, analysis::Split(request, *source.table, context));
    return absl::OkStatus();
  }));
  analysis::AddWarnings(source.notes, response);
  return response;
}

absl::StatusOr<v1::GramResponse> Analyses::Gram(const v1::GramRequest& request,
                                                const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const Source source, datasets_.Open(request.data(), cancelled));
  ASSIGN_OR_RETURN(const int64_t bytes, kernel_machine::GramBytes(request, *source.table));
  ASSIGN_OR_RETURN(const Gate::Pass memory,
                   machine_.Reserve("the Gram matrix", bytes + source.table->bytes(), cancelled));
  v1::GramResponse response;
  RETURN_IF_ERROR(RunInTurn(cancelled, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(response,
                     kernel_machine::ComputeGram(request, *source.table, {.cancelled = cancelled}));
    return absl::OkStatus();
  }));
  analysis::AddWarnings(source.notes, response);
  return response;
}

absl::StatusOr<v1::Comparison> Analyses::GetComparison(const v1::GetComparisonRequest& request) {
  v1::GetJobRequest get;
  get.set_id(request.job_id());
  ASSIGN_OR_RETURN(const v1::Job job, jobs_.Get(get, nullptr));
  if (job.algorithm() != kCrossValidation || job.state() != v1::JOB_STATE_SUCCEEDED) {
    return absl::FailedPreconditionError(
        absl::StrFormat("job_id: job %s is not a cross-validation that has succeeded; get the job "
                        "to see what it is",
                        Quoted(job.id())));
  }
  return ReadRequired<v1::Comparison>(store_, {kComparisonKind, job.id()});
}

absl::StatusOr<v1::EvaluateResponse> Analyses::Evaluate(const v1::EvaluateRequest& request,
                                                        const Cancelled& cancelled) {
  return Study<v1::EvaluateResponse>(request, 0, cancelled);
}

absl::StatusOr<v1::ImportanceResponse> Analyses::PermutationImportance(
    const v1::ImportanceRequest& request, const Cancelled& cancelled) {
  return Study<v1::ImportanceResponse>(request, request.seed(), cancelled);
}

absl::StatusOr<v1::SensitivityResponse> Analyses::Sensitivity(const v1::SensitivityRequest& request,
                                                              const Cancelled& cancelled) {
  return Study<v1::SensitivityResponse>(request, 0, cancelled);
}

absl::StatusOr<v1::ShapleyResponse> Analyses::Shapley(const v1::ShapleyRequest& request,
                                                      const Cancelled& cancelled) {
  return Study<v1::ShapleyResponse>(request, request.seed(), cancelled);
}

absl::StatusOr<v1::CalibrateResponse> Analyses::Calibrate(const v1::CalibrateRequest& request,
                                                          const Cancelled& cancelled) {
  // An audit alone writes nothing.
  const Receipt receipt =
      request.method().empty() ? Receipt() : Receipt("Analysis.Calibrate", request);
  ASSIGN_OR_RETURN(auto first, receipt.Replay<v1::CalibrateResponse>(store_));
  if (first) {
    return *std::move(first);
  }
  RETURN_IF_ERROR(request.name().empty() ? absl::OkStatus() : CheckName("name", request.name()));
  ASSIGN_OR_RETURN(const Opened opened, Open(request, cancelled));
  analysis::Calibration found;
  v1::ModelVersion version = opened.version;
  RETURN_IF_ERROR(RunInTurn(cancelled, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(found, analysis::Calibrate(request, opened.Subject(request.subject()),
                                                opened.loaded.model, {.cancelled = cancelled}));
    if (found.model) {
      auto& details = *version.mutable_report()->mutable_details();
      details[kRecalibration] = found.description + ", from " + opened.loaded.reference;
      details[kRecalibrationData] = opened.source.table->Fingerprint();
    }
    return absl::OkStatus();
  }));
  opened.Sign(found.response);
  if (!found.model) {
    return std::move(found.response);
  }

  version.set_name(request.name().empty() ? version.name() : request.name());
  *version.mutable_schema() = found.model->schema();
  ASSIGN_OR_RETURN(const std::string blob, registry_.Save(found.model->Save(), version));
  const auto add = [&](Batch& batch) -> absl::StatusOr<v1::CalibrateResponse> {
    ASSIGN_OR_RETURN(*found.response.mutable_recalibrated(),
                     registry_.AddVersion(version, blob, batch));
    return found.response;
  };
  auto reply = CommitOnce<v1::CalibrateResponse>(store_, receipt, clock_(), add);
  if (reply.ok() && !reply->replay()) {
    registry_.Keep(reply->recalibrated(), found.model);
  }
  return reply;
}

}  // namespace leadline::server
