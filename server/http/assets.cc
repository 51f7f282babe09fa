#include "server/http/assets.h"

#include <map>

#include "core/base/status.h"

namespace leadline::server {

// By path. cmake/embed.cmake writes it.
const std::map<std::string_view, std::string_view>& EmbeddedFiles();

HttpReply AssetAt(std::string_view path) {
  static const std::map<std::string_view, std::string> types = {{".html", "text/html"},
                                                                {".css", "text/css"},
                                                                {".js", "text/javascript"},
                                                                {".svg", "image/svg+xml"}};
  const auto found = EmbeddedFiles().find(path == "/" ? "/index.html" : path);
  if (found == EmbeddedFiles().end()) {
    return ErrorReply(absl::NotFoundError(absl::StrFormat(
        "there is no page %s; the dashboard is at /, and RPCs take POST", Quoted(path))));
  }
  const auto& [name, content] = *found;
  return {200, types.at(name.substr(name.rfind('.'))) + "; charset=utf-8", std::string(content)};
}

}  // namespace leadline::server
