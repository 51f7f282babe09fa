#pragma once

#include <string>

#include "clients/cli/connection.h"

namespace leadline::cli {

absl::Status PrintBest(Connection& server, const std::string& campaign);

}  // namespace leadline::cli
