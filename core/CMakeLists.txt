# The private messages in which models and the optimiser save their state.
leadline_protos(leadline_state_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} IMPORT_ROOT ${PROJECT_SOURCE_DIR})
target_link_libraries(leadline_state_proto PUBLIC leadline_proto)

leadline_sources(sources .)
add_library(leadline_core STATIC ${sources})
target_include_directories(leadline_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(leadline_core PUBLIC EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
target_compile_options(leadline_core PRIVATE $<$<CONFIG:Release>:-O3>)
target_link_libraries(
  leadline_core
  PUBLIC leadline_state_proto Eigen3::Eigen absl::flat_hash_map absl::flat_hash_set absl::statusor
         absl::str_format absl::strings absl::time PkgConfig::xxHash
  PRIVATE Boost::headers FastFloat::fast_float PkgConfig::OpenBLAS PkgConfig::LAPACKE TBB::tbb
          ZLIB::ZLIB)
target_precompile_headers(
  leadline_core PRIVATE <Eigen/Core> <absl/status/statusor.h> <absl/strings/str_format.h>
  <google/protobuf/message.h> <algorithm> <functional> <random> <string> <vector>)
