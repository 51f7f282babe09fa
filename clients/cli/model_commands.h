#pragma once

#include <string>

#include "leadline/v1/model.pb.h"

namespace leadline::cli {

inline constexpr const char* kReferenceHelp = "NAME for the latest version, NAME@3 or NAME@ALIAS";

// As "name@3".
std::string Reference(const v1::ModelVersion& model);

// The version's name, its columns and how its fit went.
void PrintModel(const v1::ModelVersion& model);

}  // namespace leadline::cli
