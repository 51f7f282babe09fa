// Drives a campaign against the simulated reactor. Either this program or the server can be killed
// at any moment and started again: no experiment is lost, run twice or counted twice.
//
//   optimise_reactor LEADLINE_ADDRESS REACTOR_ADDRESS
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "leadline/v1/campaign.grpc.pb.h"
#include "reactor.grpc.pb.h"

namespace {

namespace v1 = leadline::v1;
using Campaigns = v1::CampaignService::Stub;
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

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: optimise_reactor LEADLINE_ADDRESS REACTOR_ADDRESS\n");
    return 2;
  }
  Campaigns campaigns(grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));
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
  Print("best", Call(campaigns, &Campaigns::Best, best).observed());
}
