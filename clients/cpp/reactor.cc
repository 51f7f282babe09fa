// Serves reactor.proto. The chemistry is A -> B -> C, with B the product: too little heat or time
// leaves A, and too much burns B to C.
//
//   reactor [ADDRESS]
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <mutex>
#include <random>
#include <string>

#include "reactor.grpc.pb.h"

namespace {

constexpr double kNoisePercent = 0.5;

// The Arrhenius law, for a rate known at 80 °C.
double Rate(double per_minute_at_80, double activation_kelvin, double celsius) {
  return per_minute_at_80 * std::exp(activation_kelvin * (1 / 353.15 - 1 / (celsius + 273.15)));
}

double YieldPercent(double celsius, double minutes, double solvent_speed) {
  const double forming = solvent_speed * Rate(0.06, 6000, celsius);
  const double burning = Rate(0.006, 9000, celsius);
  return 100 * forming / (burning - forming) *
         (std::exp(-forming * minutes) - std::exp(-burning * minutes));
}

class Reactor final : public reactor::Reactor::Service {
 public:
  grpc::Status Run(grpc::ServerContext* /*context*/, const reactor::RunRequest* request,
                   reactor::RunResponse* response) override {
    const auto solvent = solvent_speeds_.find(request->solvent());
    const bool in_range = request->celsius() >= 30 && request->celsius() <= 150 &&
                          request->minutes() >= 1 && request->minutes() <= 60;
    if (!in_range || solvent == solvent_speeds_.end() || request->run_id().empty()) {
      return {grpc::StatusCode::INVALID_ARGUMENT,
              "a run needs an id, 30 to 150 °C, 1 to 60 minutes, and toluene, dioxane or DMF"};
    }
    const std::scoped_lock one_run_at_a_time(mutex_);
    const auto [run, is_new] = yields_.try_emplace(request->run_id());
    if (is_new) {
      const double truth = YieldPercent(request->celsius(), request->minutes(), solvent->second);
      run->second = std::clamp(truth + noise_(engine_), 0.0, 100.0);
    }
    response->set_yield_percent(run->second);
    return grpc::Status::OK;
  }

 private:
  const std::map<std::string, double> solvent_speeds_ = {
      {"toluene", 0.3}, {"dioxane", 1.6}, {"DMF", 0.8}};
  std::mutex mutex_;
  std::map<std::string, double> yields_;
  std::mt19937 engine_;
  std::normal_distribution<double> noise_{0, kNoisePercent};
};

}  // namespace

int main(int argc, char** argv) {
  const std::string address = argc > 1 ? argv[1] : "127.0.0.1:50061";
  Reactor reactor;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&reactor);
  const auto server = builder.BuildAndStart();
  if (!server) {
    std::cerr << "cannot listen on " << address << '\n';
    return 1;
  }
  std::cout << "listening on " << address.substr(0, address.rfind(':')) << ':' << port << '\n'
            << std::flush;
  server->Wait();
}
