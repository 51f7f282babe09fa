// The gRPC services. Each method hands its request to the backend through Calls, and no more.
#pragma once

#include <memory>
#include <vector>

#include "server/backend.h"
#include "server/rpc/calls.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace leadline::server {

using Services = std::vector<std::unique_ptr<grpc::Service>>;

void AddCampaignService(Backend& backend, Calls& calls, Services& services);
// Datasets, jobs and the registry.
void AddModelServices(Backend& backend, Calls& calls, Services& services);
void AddAnalysisService(Backend& backend, Calls& calls, Services& services);
void AddOptimizerService(Backend& backend, Calls& calls, Services& services);
void AddCatalogService(Calls& calls, Services& services);
void AddOpenInferenceService(Backend& backend, Calls& calls, Services& services);
// One service for each family of algorithms.
void AddFamilyServices(Backend& backend, Calls& calls, Services& services);

}  // namespace leadline::server
