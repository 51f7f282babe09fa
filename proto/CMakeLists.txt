leadline_protos(leadline_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} IMPORT_ROOT ${CMAKE_CURRENT_SOURCE_DIR}
                GRPC leadline_grpc)
