find_package(spdlog CONFIG REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

# The private messages in which the store keeps its records.
leadline_protos(leadline_stored_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} IMPORT_ROOT ${PROJECT_SOURCE_DIR})
target_link_libraries(leadline_stored_proto PUBLIC leadline_proto)

leadline_sources(sources analysis campaigns datasets jobs registry runtime store)
add_library(leadline_backend STATIC ${sources} backend.cc)
target_link_libraries(leadline_backend PUBLIC leadline_core leadline_stored_proto
                      PRIVATE absl::cleanup SQLite::SQLite3 spdlog::spdlog)
target_precompile_headers(
  leadline_backend PRIVATE <absl/status/statusor.h> <absl/strings/str_format.h>
  <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h> <algorithm>
  <condition_variable> <functional> <map> <random> <set>)

leadline_sources(sources rpc)
add_library(leadline_rpc STATIC ${sources})
target_link_libraries(leadline_rpc PUBLIC leadline_backend
                      PRIVATE leadline_grpc absl::synchronization gRPC::grpc++_reflection
                              spdlog::spdlog)

add_executable(leadline main.cc serve.cc cpu_check.cc)
target_compile_definitions(leadline PRIVATE LEADLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(leadline PRIVATE leadline_cli leadline_rpc CLI11::CLI11 spdlog::spdlog)
