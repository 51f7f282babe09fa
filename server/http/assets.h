// The dashboard's files, which are compiled in.
#pragma once

#include <string_view>

#include "server/http/exchange.h"

namespace leadline::server {

HttpReply AssetAt(std::string_view path);

}  // namespace leadline::server
