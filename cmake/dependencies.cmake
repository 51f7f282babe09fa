# Everything comes from the system; nothing is downloaded. Debian 12's versions are the floor.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Protobuf 22 and later must be found by their own config file, which Debian 12's does not have.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)

find_package(Eigen3 CONFIG REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
pkg_check_modules(xxHash REQUIRED IMPORTED_TARGET libxxhash)
