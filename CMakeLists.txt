cmake_minimum_required(VERSION 3.25)
project(Leadline VERSION 0.1.0 LANGUAGES C CXX)

option(LEADLINE_TESTS "Build the tests" ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Dependencies point one way: clients -> proto <- core <- server.
add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(clients)
add_subdirectory(server)

if(LEADLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
