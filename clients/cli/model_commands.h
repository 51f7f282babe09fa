#pragma once

#include "leadline/v1/model.pb.h"

namespace leadline::cli {

// The version's name, its columns and how its fit went.
void PrintModel(const v1::ModelVersion& model);

}  // namespace leadline::cli
