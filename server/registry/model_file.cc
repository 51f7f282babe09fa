#include "server/registry/model_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <xxhash.h>

#include "core/base/status.h"

namespace leadline::server {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::string_view kMagic = "LEADMODL";
constexpr uint64_t kFormatVersion = 1;
constexpr size_t kVersionAt = 8;
constexpr size_t kChecksumAt = 16;
constexpr size_t kBodyAt = 24;

uint64_t BodyChecksum(std::string_view file) {
  return XXH3_64bits(file.data() + kBodyAt, file.size() - kBodyAt);
}

uint64_t NumberAt(std::string_view file, size_t at) {
  uint64_t number = 0;
  CodedInputStream::ReadLittleEndian64FromArray(reinterpret_cast<const uint8_t*>(&file[at]),
                                                &number);
  return number;
}

}  // namespace

std::string WriteModelFile(const stored::ModelFile& model) {
  std::string file(kMagic);
  file.resize(kBodyAt);
  model.AppendToString(&file);
  auto* start = reinterpret_cast<uint8_t*>(file.data());
  CodedOutputStream::WriteLittleEndian64ToArray(kFormatVersion, start + kVersionAt);
  CodedOutputStream::WriteLittleEndian64ToArray(BodyChecksum(file), start + kChecksumAt);
  return file;
}

absl::StatusOr<stored::ModelFile> ReadModelFile(std::string_view bytes) {
  if (bytes.size() < kBodyAt || !bytes.starts_with(kMagic)) {
    return InvalidArgument("this is not a Leadline model file; import one that Export wrote");
  }
  if (const uint64_t version = NumberAt(bytes, kVersionAt); version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the model file has format %d, and this Leadline reads up to format %d; upgrade Leadline",
        version, kFormatVersion));
  }
  stored::ModelFile model;
  if (NumberAt(bytes, kChecksumAt) != BodyChecksum(bytes) ||
      !model.ParseFromArray(bytes.data() + kBodyAt, static_cast<int>(bytes.size() - kBodyAt))) {
    return absl::DataLossError("the model file is damaged or cut short; export it again");
  }
  return model;
}

}  // namespace leadline::server
