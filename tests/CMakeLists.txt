find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# One test program from every source under `folder`, linked to the remaining arguments.
function(leadline_test name folder)
  leadline_sources(sources ${folder})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE GTest::gmock_main ${ARGN})
  target_compile_options(${name} PRIVATE -O1)
  target_precompile_headers(${name} PRIVATE <gmock/gmock.h> <Eigen/Core> <absl/status/statusor.h>
                            <google/protobuf/message.h>)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

leadline_test(core_tests core leadline_core)
leadline_test(server_tests server leadline_rpc)
leadline_test(conformance_tests conformance leadline_core)

set(speed ${CMAKE_CURRENT_SOURCE_DIR}/bench/speed)
leadline_protos(health_proto ROOT ${speed} IMPORT_ROOT ${speed} GRPC health_grpc)
add_executable(read_csv ${speed}/read_csv.cc)
target_link_libraries(read_csv PRIVATE leadline_core)
add_executable(one_row ${speed}/one_row.cc)
target_link_libraries(one_row PRIVATE health_grpc leadline_grpc)
