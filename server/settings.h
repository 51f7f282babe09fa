#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace leadline::server {

// The flags of `leadline serve`.
struct Settings {
  std::string data_dir = "leadline-data";
  std::string listen = "127.0.0.1:50051";
  // "off" for none. If empty, port 50080 on loopback or, if that is taken, a free one.
  std::string http{};
  std::vector<std::string> http_names{};
  bool allow_remote_without_auth = false;
  // 0 for one per processor.
  int threads = 0;
  // For fits, uploads and large predictions together; 0 for half of the machine's.
  int64_t memory_bytes = 0;
  int64_t model_cache_bytes = int64_t{512} << 20U;
  int64_t campaign_cache_bytes = int64_t{256} << 20U;
  std::string log_level = "info";
};

}  // namespace leadline::server
