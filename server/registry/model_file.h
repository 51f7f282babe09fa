// An exported model: the 8 bytes "LEADMODL", then the format's version and the XXH3 checksum of the
// rest, each as 8 bytes with the lowest first, and then a leadline.stored.ModelFile.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/store/records.pb.h"

namespace leadline::server {

std::string WriteModelFile(const stored::ModelFile& model);
absl::StatusOr<stored::ModelFile> ReadModelFile(std::string_view bytes);

}  // namespace leadline::server
