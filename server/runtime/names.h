// The names of campaigns, datasets and models.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace leadline::server {

// Unnamed datasets and models are kept for this long.
inline constexpr double kScratchSeconds = 24 * 3600.0;

// Checks a name that a user chose for something new. `field` is where it was given.
absl::Status CheckName(const std::string& field, const std::string& name);

// A fresh name, of a form that users cannot choose.
std::string ScratchName();
bool IsScratchName(const std::string& name);
// When a dataset or model of this name, made now, goes; 0 for never.
double ExpiryOf(const std::string& name, double now);

std::string RandomHex(int digits);

}  // namespace leadline::server
