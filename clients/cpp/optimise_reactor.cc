// Drives a campaign against the simulated reactor, and then models its results. Either this program
// or the server can be killed at any moment and started again: no experiment is lost, run twice or
// counted twice.
//
//   optimise_reactor LEADLINE_ADDRESS REACTOR_ADDRESS
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "leadline/v1/campaign.grpc.pb.h"
#include "leadline/v1/gaussian_process.grpc.pb.h"
#include "reactor.grpc.pb.h"

namespace {

namespace v1 = leadline::v1;
using Campaigns = v1::CampaignService::Stub;
using Processes = v1::GaussianProcessService::Stub;
using Reactor = reactor::Reactor::Stub;
using namespace std::chrono_literals;

constexpr const char* kCampaign = "reactor-cpp";

// Sends the same request until it is answered, for up to a minute.
template <typename Stub, typename Request, typename Response>
Response Call(Stub& stub,
              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
              const Request& request) {
  const auto deadline = std::chrono::system_clock::now() + 1min;
  while (true) {
    grpc::ClientContext context;
    context.set_wait_for_ready(true);
    context.set_deadline(deadline);
    Response response;
    const grpc::Status status = (stub.*method)(&context, request, &response);
    if (status.ok()) {
      return response;
    }
    if (status.error_code() != grpc::UNAVAILABLE && status.error_code() != grpc::CANCELLED) {
      std::fprintf(stderr, "%s\n", status.error_message().c_str());
      std::exit(1);
    }
    std::this_thread::sleep_for(100ms);
  }
}

v1::CreateCampaignRequest Definition() {
  v1::CreateCampaignRequest request;
  request.set_name(kCampaign);
  v1::CampaignDefinition& definition = *request.mutable_definition();
  const auto add_range = [&](const char* name, double low, double high, double step) {
    v1::Parameter& range = *definition.add_parameters();
    range.set_name(name);
    range.set_low(low);
    range.set_high(high);
    range.set_step(step);
  };
  add_range("celsius", 30, 150, 1);
  add_range("minutes", 1, 60, 0.5);
  v1::Parameter& solvent = *definition.add_parameters();
  solvent.set_name("solvent");
  for (const char* level : {"toluene", "dioxane", "DMF"}) {
    solvent.add_levels(level);
  }
  v1::Objective& objective = *definition.add_objectives();
  objective.set_name("yield");
  objective.set_goal("maximize");
  definition.set_budget(20);
  return request;
}

reactor::RunRequest Settings(const v1::Trial& trial) {
  reactor::RunRequest run;
  run.set_run_id(kCampaign + ("/" + std::to_string(trial.id())));
  for (const v1::Value& value : trial.parameters()) {
    if (value.name() == "celsius") {
      run.set_celsius(value.number());
    } else if (value.name() == "minutes") {
      run.set_minutes(value.number());
    } else {
      run.set_solvent(value.text());
    }
  }
  return run;
}

void Print(const char* label, const v1::Trial& trial) {
  const reactor::RunRequest run = Settings(trial);
  std::printf("%-5s %2d  %3.0f °C  %4.1f min  %-7s  yield %4.1f%%  (%s)\n", label, trial.id(),
              run.celsius(), run.minutes(), run.solvent().c_str(),
              trial.result().readings(0).value(), trial.strategy().c_str());
  std::fflush(stdout);
}

// Fits a Gaussian process to the campaign's sheet.
void Fit(Campaigns& campaigns, Processes& processes) {
  v1::ExportTrialsRequest sheet;
  sheet.set_campaign(kCampaign);
  v1::FitGaussianProcessRequest request;
  v1::FitSpec& spec = *request.mutable_spec();
  spec.set_name(kCampaign);
  spec.set_request_id(kCampaign + std::string("/fit"));
  spec.mutable_data()->mutable_file()->set_content(
      Call(campaigns, &Campaigns::Export, sheet).content());
  for (const char* feature : {"celsius", "minutes", "solvent"}) {
    spec.add_features(feature);
  }
  spec.add_targets("yield");
  // A server that is stopping answers early. The same request id then waits for the same job.
  v1::Job job;
  while (job.ended_at() == 0) {
    job = Call(processes, &Processes::Fit, request).job();
  }
  if (!job.has_model()) {
    std::fprintf(stderr, "%s\n", job.error_message().c_str());
    std::exit(1);
  }
}

void PrintModelAt(Processes& processes, const v1::Trial& trial) {
  v1::PredictRequest predict;
  predict.set_model(kCampaign);
  for (const v1::Value& value : trial.parameters()) {
    v1::Column& column = *predict.mutable_data()->mutable_table()->add_columns();
    column.set_name(value.name());
    value.text().empty() ? column.add_numbers(value.number()) : column.add_texts(value.text());
  }
  v1::SampleRequest sample;
  sample.set_model(kCampaign);
  sample.set_count(3);
  *sample.mutable_data() = predict.data();
  const v1::Column draws = Call(processes, &Processes::Sample, sample).samples().columns(0);
  std::printf("there, a model predicted %.1f, with draws %.1f %.1f %.1f\n",
              Call(processes, &Processes::Predict, predict).outputs().columns(0).numbers(0),
              draws.numbers(0), draws.numbers(1), draws.numbers(2));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: optimise_reactor LEADLINE_ADDRESS REACTOR_ADDRESS\n");
    return 2;
  }
  const auto server = grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials());
  Campaigns campaigns(server);
  Processes processes(server);
  Reactor reactor(grpc::CreateChannel(argv[2], grpc::InsecureChannelCredentials()));
  Call(campaigns, &Campaigns::Create, Definition());

  // With a client id, asking again returns the unfinished trial instead of a new one.
  v1::SuggestRequest ask;
  ask.set_campaign(kCampaign);
  ask.set_client_id("reactor-1");
  while (true) {
    const v1::SuggestResponse next = Call(campaigns, &Campaigns::Suggest, ask);
    if (next.trials().empty()) {
      break;
    }
    const v1::Trial& trial = next.trials(0);
    const double yield = Call(reactor, &Reactor::Run, Settings(trial)).yield_percent();

    // Telling a trial the same result again changes nothing.
    v1::TellRequest tell;
    tell.set_campaign(kCampaign);
    tell.set_trial_id(trial.id());
    v1::Reading& reading = *tell.mutable_result()->add_readings();
    reading.set_name("yield");
    reading.set_value(yield);
    Print("trial", Call(campaigns, &Campaigns::Tell, tell).trial());
  }

  v1::BestRequest best;
  best.set_campaign(kCampaign);
  const v1::Trial winner = Call(campaigns, &Campaigns::Best, best).observed();
  Print("best", winner);
  Fit(campaigns, processes);
  PrintModelAt(processes, winner);
}
