find_package(CLI11 CONFIG REQUIRED)

leadline_sources(sources cli)
add_library(leadline_cli STATIC ${sources})
target_include_directories(leadline_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(leadline_cli PUBLIC CLI11::CLI11 PRIVATE leadline_grpc)
