find_package(CLI11 CONFIG REQUIRED)

leadline_sources(sources cli)
add_library(leadline_cli STATIC ${sources})
target_include_directories(leadline_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(leadline_cli PUBLIC CLI11::CLI11 PRIVATE leadline_core gRPC::grpc++)
target_compile_options(leadline_cli PRIVATE -O1)
target_precompile_headers(leadline_cli PRIVATE <absl/status/statusor.h> <absl/strings/str_format.h>
                          <google/protobuf/message.h> <filesystem> <functional>)

# Protobuf cannot list the files it was built with, and `leadline fit` searches them for algorithms.
file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/proto
     ${PROJECT_SOURCE_DIR}/proto/*.proto)
list(JOIN protos "\", \"" protos)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/proto_files.inc CONTENT "\"${protos}\"\n")

leadline_protos(reactor_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR}/cpp
                IMPORT_ROOT ${CMAKE_CURRENT_SOURCE_DIR}/cpp GRPC reactor_grpc)
add_executable(reactor cpp/reactor.cc)
target_link_libraries(reactor PRIVATE reactor_grpc)
add_executable(optimise_reactor cpp/optimise_reactor.cc)
target_link_libraries(optimise_reactor PRIVATE reactor_grpc leadline_grpc)
