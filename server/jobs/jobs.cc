#include "server/jobs/jobs.h"

#include <cmath>

#include "server/jobs/work.h"
#include "server/runtime/names.h"
#include "server/store/paging.h"
#include "server/store/receipt.h"

namespace leadline::server {
namespace {

using google::protobuf::Message;

constexpr size_t kMostQueued = 1000;

// How long the caller waits is no part of what it asks for, and may differ in a retry.
Receipt ReceiptOf(const Message& request) {
  const std::string& id = SpecOf(request).request_id();
  if (id.empty()) {
    return {};
  }
  const std::unique_ptr<Message> body(request.New());
  body->CopyFrom(request);
  static_cast<v1::FitSpec*>(body->GetReflection()->MutableMessage(
                                body.get(), body->GetDescriptor()->FindFieldByName("spec")))
      ->clear_wait_seconds();
  return {id, request.GetTypeName(), Receipt::Body(*body)};
}

absl::Status CheckWait(double seconds) {
  return seconds >= 0 ? absl::OkStatus()
                      : InvalidArgument("wait_seconds is %s; give 0 or more", NumberText(seconds));
}

// Ids sort by time, which is the order in which jobs are listed and run.
std::string NewJobId(double now) {
  return absl::StrFormat("%014x%s", static_cast<int64_t>(now * 1e6), RandomHex(6));
}

absl::Status Ignore(const v1::Job& /*job*/) { return absl::OkStatus(); }

}  // namespace

Jobs::Jobs(Store& store, Datasets& datasets, Registry& registry, Machine& machine, Clock clock)
    : store_(store),
      datasets_(datasets),
      registry_(registry),
      machine_(machine),
      clock_(std::move(clock)),
      board_(store, clock_),
      runner_(store, board_, datasets, registry, machine) {}

absl::StatusOr<v1::FitResponse> Jobs::Submit(const Message& request, const Cancelled& cancelled) {
  const Receipt receipt = ReceiptOf(request);
  ASSIGN_OR_RETURN(auto first, receipt.Replay<v1::FitResponse>(store_));
  if (first) {
    return *std::move(first);
  }
  const v1::FitSpec& spec = SpecOf(request);
  RETURN_IF_ERROR(spec.name().empty() ? absl::OkStatus() : CheckName("name", spec.name()));
  if (runner_.queued() >= kMostQueued) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("%d jobs are queued already; wait for some, or cancel them", kMostQueued));
  }
  ASSIGN_OR_RETURN(Source source, datasets_.Open(spec.data(), cancelled));
  v1::FitResponse response;
  v1::Job& job = *response.mutable_job();
  stored::Task task;
  ASSIGN_OR_RETURN(const StoredStart start, LoadStart(registry_, spec, cancelled));
  RETURN_IF_ERROR(Prepare(request, source.table, start, cancelled, job, task));
  RETURN_IF_ERROR(machine_.CheckMemory("the fit", task.memory_bytes()));
  task.mutable_notes()->Add(source.notes.begin(), source.notes.end());
  if (source.blob.empty()) {
    ASSIGN_OR_RETURN(source.blob, datasets_.Save(source.table));
  }

  job.set_created_at(clock_());
  job.set_id(NewJobId(job.created_at()));
  job.set_state(v1::JOB_STATE_QUEUED);
  const auto store = [&](Batch& batch) {
    batch.writes.push_back({{kJobKind, job.id()}, job.SerializeAsString()});
    batch.writes.push_back({{kTaskKind, job.id()}, task.SerializeAsString(), 1, source.blob});
    return response;
  };
  auto reply = CommitOnce<v1::FitResponse>(store_, receipt, job.created_at(), store);
  if (reply.ok() && !reply->replay()) {
    runner_.Enqueue(job.id());
  }
  return reply;
}

absl::StatusOr<v1::Job> Jobs::Follow(const std::string& id, double seconds,
                                     const Cancelled& cancelled, Send<v1::Job> look) {
  // How often progress and the caller are looked at. A change of state ends the wait at once.
  constexpr double kPollSeconds = 0.1;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    const uint64_t seen = board_.changes();
    ASSIGN_OR_RETURN(v1::Job job, board_.Get(id));
    RETURN_IF_ERROR(look(job));
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (HasEnded(job) || waited.count() >= seconds || runner_.stopping()) {
      return job;
    }
    RETURN_IF_ERROR(Context{.cancelled = cancelled}.Check());
    board_.AwaitChange(seen, std::min(kPollSeconds, seconds - waited.count()));
  }
}

absl::StatusOr<v1::FitResponse> Jobs::Fit(const Message& request, const Cancelled& cancelled) {
  const v1::FitSpec& spec = SpecOf(request);
  const double seconds = spec.has_wait_seconds() ? spec.wait_seconds() : INFINITY;
  RETURN_IF_ERROR(CheckWait(seconds));
  ASSIGN_OR_RETURN(v1::FitResponse response, Submit(request, cancelled));
  ASSIGN_OR_RETURN(*response.mutable_job(),
                   Follow(response.job().id(), seconds, cancelled, Ignore));
  return response;
}

absl::StatusOr<v1::Job> Jobs::Get(const v1::GetJobRequest& request, const Cancelled& cancelled) {
  RETURN_IF_ERROR(CheckWait(request.wait_seconds()));
  return Follow(request.id(), request.wait_seconds(), cancelled, Ignore);
}

absl::StatusOr<v1::ListJobsResponse> Jobs::List(const v1::ListJobsRequest& request) {
  v1::ListJobsResponse response;
  const auto add = [&](const Record& record) -> absl::StatusOr<size_t> {
    ASSIGN_OR_RETURN(*response.add_jobs(), board_.Describe(record));
    return record.value.size();
  };
  ASSIGN_OR_RETURN(*response.mutable_next_page_token(),
                   FillPage(store_, {.kind = kJobKind, .descending = true}, request.page_size(),
                            request.page_token(), add));
  return response;
}

absl::Status Jobs::Watch(const v1::WatchJobRequest& request, Send<v1::Job> send,
                         const Cancelled& cancelled) {
  std::string sent;
  const auto send_news = [&](const v1::Job& job) {
    const std::string before = std::exchange(sent, job.SerializeAsString());
    return sent == before ? absl::OkStatus() : send(job);
  };
  ASSIGN_OR_RETURN(const v1::Job job, Follow(request.id(), INFINITY, cancelled, send_news));
  return HasEnded(job)
             ? absl::OkStatus()
             : absl::UnavailableError("the server is stopping; the job will run when it is back");
}

absl::StatusOr<v1::Job> Jobs::Cancel(const v1::CancelJobRequest& request) {
  ASSIGN_OR_RETURN(v1::Job job, board_.Change(request.id(), [](v1::Job& unfinished, Batch&) {
    unfinished.set_state(v1::JOB_STATE_CANCELLED);
    return absl::OkStatus();
  }));
  runner_.Interrupt(job.id());
  return job;
}

}  // namespace leadline::server
