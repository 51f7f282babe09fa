// leadline jobs [wait | cancel]
#include "clients/cli/job_commands.h"

#include <unistd.h>

#include <csignal>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "clients/cli/command.h"
#include "clients/cli/model_commands.h"
#include "clients/cli/output.h"
#include "clients/cli/validation_commands.h"
#include "leadline/v1/job.pb.h"

namespace leadline::cli {
namespace {

// How often progress is redrawn, and Ctrl-C noticed.
constexpr double kRefreshSeconds = 0.25;

volatile std::sig_atomic_t interrupted = 0;

// A second Ctrl-C ends the program, in case the server does not answer.
extern "C" void NoteInterrupt(int signal) {
  interrupted = 1;
  std::signal(signal, SIG_DFL);
}

std::string StateText(const v1::Job& job) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::JobState_Name(job.state()), "JOB_STATE_"));
}

std::string ProgressText(const v1::Job& job) {
  return absl::StrFormat("%.0f%%", 100 * job.progress());
}

void ShowStatusLine(const std::string& text) {
  if (isatty(STDERR_FILENO) != 0) {
    std::cerr << "\r\033[K" << text;
  }
}

absl::StatusOr<v1::Job> Cancel(Connection& server, const std::string& id) {
  v1::CancelJobRequest request;
  request.set_id(id);
  return server.Call<v1::Job>("JobService/Cancel", request);
}

absl::Status ListJobs(Connection& server) {
  ASSIGN_OR_RETURN(const auto all,
                   server.List<v1::ListJobsResponse>("JobService/List", v1::ListJobsRequest()));
  std::vector<std::vector<std::string>> rows = {
      {"id", "state", "progress", "algorithm", "model", "created", "error"}};
  for (const v1::Job& job : all.jobs()) {
    rows.push_back({job.id(), StateText(job), ProgressText(job), job.algorithm(), job.model_name(),
                    TimeText(job.created_at()), job.error_message()});
  }
  PrintAligned(rows);
  return absl::OkStatus();
}

}  // namespace

absl::Status AwaitJob(Connection& server, const std::string& id, OnInterrupt on_interrupt) {
  if (on_interrupt == OnInterrupt::kCancel) {
    std::signal(SIGINT, NoteInterrupt);
  }
  v1::GetJobRequest request;
  request.set_id(id);
  request.set_wait_seconds(kRefreshSeconds);
  v1::Job job;
  do {
    if (interrupted != 0) {
      RETURN_IF_ERROR(Cancel(server, id).status());
    }
    ASSIGN_OR_RETURN(job, server.Call<v1::Job>("JobService/Get", request));
    ShowStatusLine(StateText(job) + " " + ProgressText(job));
  } while (job.state() == v1::JOB_STATE_QUEUED || job.state() == v1::JOB_STATE_RUNNING);
  ShowStatusLine("");
  if (job.state() == v1::JOB_STATE_CANCELLED) {
    return absl::CancelledError("job " + id + " was cancelled");
  }
  if (job.state() != v1::JOB_STATE_SUCCEEDED) {
    return {static_cast<absl::StatusCode>(job.error_code()), job.error_message()};
  }
  if (job.algorithm() != "cross_validation") {
    PrintModel(job.model());
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(PrintComparison(server, id));
  if (job.has_model()) {
    Warn(job.model().report().warnings());
    Remark("stored as " + Reference(job.model()));
  }
  return absl::OkStatus();
}

void AddJobCommands(Command& leadline) {
  Command jobs = leadline.Add("jobs", "List, wait for and cancel jobs", "jobs");
  jobs.Run(ListJobs);

  Command wait = jobs.Add("wait", "Wait for a job, and show its result", "jobs wait ID");
  wait.Run([&id = wait.Required("id", "The job")](Connection& server) {
    return AwaitJob(server, id, OnInterrupt::kLeaveRunning);
  });

  Command cancel = jobs.Add("cancel", "Stop a job", "jobs cancel ID");
  cancel.Run([&id = cancel.Required("id", "The job")](Connection& server) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Job job, Cancel(server, id));
    Print(job.id() + " " + StateText(job));
    return absl::OkStatus();
  });
}

}  // namespace leadline::cli
