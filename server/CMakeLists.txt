find_package(spdlog CONFIG REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
pkg_check_modules(MicroHttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
find_file(LEADLINE_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js
          DOC "The browser bundle of Chart.js 3" REQUIRED)

# The private messages in which the store keeps its records.
leadline_protos(leadline_stored_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR}/store
                IMPORT_ROOT ${PROJECT_SOURCE_DIR})
target_link_libraries(leadline_stored_proto PUBLIC leadline_proto)

leadline_sources(sources analysis campaigns datasets jobs registry runtime store)
add_library(leadline_backend STATIC ${sources} backend.cc)
target_link_libraries(leadline_backend PUBLIC leadline_core leadline_stored_proto
                      PRIVATE absl::cleanup SQLite::SQLite3 spdlog::spdlog)
target_precompile_headers(
  leadline_backend PRIVATE <absl/status/statusor.h> <absl/strings/str_format.h>
  <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h> <algorithm>
  <condition_variable> <functional> <map> <random> <set>)

leadline_protos(kserve_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR}/kserve IMPORT_ROOT ${PROJECT_SOURCE_DIR}
                GRPC kserve_grpc)

file(GLOB assets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/clients/web/src/*)
list(APPEND assets ${LEADLINE_CHART_JS})
set(embedded ${PROJECT_BINARY_DIR}/generated/embedded_files.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DOUTPUT=${embedded} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${assets} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

leadline_sources(sources http kserve rpc)
add_library(leadline_rpc STATIC ${sources} ${embedded})
set_source_files_properties(kserve/service.cc PROPERTIES COMPILE_DEFINITIONS
                            LEADLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(leadline_rpc PUBLIC leadline_backend
                      PRIVATE kserve_grpc leadline_grpc absl::synchronization gRPC::grpc++_reflection
                              PkgConfig::MicroHttpd spdlog::spdlog)

add_executable(leadline main.cc serve.cc cpu_check.cc)
target_compile_definitions(leadline PRIVATE LEADLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(leadline PRIVATE leadline_cli leadline_rpc CLI11::CLI11 spdlog::spdlog)
