# Every C++ source under the given folders, so that a new file needs no change to the build.
function(leadline_sources result)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# A library of the messages in every .proto under ROOT, named by their paths from IMPORT_ROOT.
# With GRPC, it also makes the library of their service stubs, under that name.
function(leadline_protos target)
  cmake_parse_arguments(ARG "" "ROOT;IMPORT_ROOT;GRPC" "" ${ARGN})
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS ${ARG_ROOT}/*.proto)
  foreach(proto IN LISTS protos)
    file(RELATIVE_PATH path ${ARG_IMPORT_ROOT} ${proto})
    string(REGEX REPLACE "\\.proto$" "" stem ${out}/${path})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    set(grpc_flags)
    list(APPEND messages ${stem}.pb.cc)
    if(ARG_GRPC)
      set(grpc_flags --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
      list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      list(APPEND stubs ${stem}.grpc.pb.cc)
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${ARG_IMPORT_ROOT} --cpp_out=${out}
              ${grpc_flags} ${proto}
      DEPENDS ${proto}
      VERBATIM)
  endforeach()

  add_library(${target} STATIC ${messages})
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  target_compile_options(${target} PRIVATE -w)
  if(ARG_GRPC)
    add_library(${ARG_GRPC} STATIC ${stubs})
    target_link_libraries(${ARG_GRPC} PUBLIC ${target} gRPC::grpc++)
    target_compile_options(${ARG_GRPC} PRIVATE -w -O1)
  endif()
endfunction()
