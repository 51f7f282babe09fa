#pragma once

#include "server/campaigns/draft.h"

namespace leadline::server {

// Once the draft has a new definition, gives its new parameters and outputs what the trials already
// hold for them: a column that rode along, or the same name or level in another spelling.
absl::Status AdoptCarried(const campaign::Problem& before, Draft& draft);

}  // namespace leadline::server
