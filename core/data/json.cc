#include "core/data/json.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/data/file_text.h"

namespace leadline {
namespace {

// Protobuf 26 renamed the option.
template <typename Options>
void WriteZeros(Options& options) {
  if constexpr (requires { options.always_print_fields_with_no_presence; }) {
    options.always_print_fields_with_no_presence = true;
  } else {
    options.always_print_primitive_fields = true;
  }
}

// Where the first null is, outside any string. Protobuf takes strings in either kind of quote.
size_t FindNull(std::string_view json) {
  char quote = 0;
  for (size_t at = 0; at < json.size(); ++at) {
    const char here = json[at];
    if (quote != 0) {
      at += static_cast<size_t>(here == '\\');
      quote = here == quote ? '\0' : quote;
    } else if (here == '"' || here == '\'') {
      quote = here;
    } else if (here == 'n' && json.substr(at).starts_with("null")) {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, bool indented) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = indented;
  options.preserve_proto_field_names = true;
  WriteZeros(options);
  std::string json;
  if (const auto written = google::protobuf::util::MessageToJsonString(message, &json, options);
      !written.ok()) {
    return absl::InternalError(std::string(written.message()));
  }
  return json;
}

std::string ErrorJson(const absl::Status& status) {
  google::protobuf::Struct error;
  auto& fields = *error.mutable_fields();
  const std::string message(status.message());
  fields["code"].set_string_value(absl::StatusCodeToString(status.code()));
  fields["message"].set_string_value(IsUtf8(message) ? message : absl::CHexEscape(message));
  return ToJson(error).value_or("{}");
}

absl::Status FromJson(const std::string& json, google::protobuf::Message& message) {
  // MATLAB and JavaScript write NaN as null, which protobuf would read as 0, or drop from a list.
  if (const size_t at = FindNull(json); at != std::string_view::npos) {
    constexpr size_t kBefore = 40;
    const size_t from = at - std::min(at, kBefore);
    return InvalidArgument(
        "the JSON has a null after `%s`; leave out what has no value, or write \"NaN\" for a gap "
        "in a column",
        json.substr(from, at - from));
  }
  const auto read = google::protobuf::util::JsonStringToMessage(json, &message);
  if (read.ok()) {
    return absl::OkStatus();
  }
  constexpr size_t kMostShown = 500;
  return InvalidArgument("the JSON is not a valid %s: %s", message.GetDescriptor()->name(),
                         std::string(read.message()).substr(0, kMostShown));
}

}  // namespace leadline
