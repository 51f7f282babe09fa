#pragma once

#include "server/analysis/analyses.h"
#include "server/campaigns/campaigns.h"
#include "server/datasets/datasets.h"
#include "server/jobs/jobs.h"
#include "server/registry/inference.h"
#include "server/registry/registry.h"
#include "server/settings.h"

namespace leadline::server {

// All that the server does, apart from speaking a protocol.
struct Backend {
  Backend(Store& store, const Settings& settings, const Clock& clock);

  Machine machine;
  Campaigns campaigns;
  Datasets datasets;
  Registry registry;
  Inference inference;
  Jobs jobs;
  Analyses analyses;
};

}  // namespace leadline::server
