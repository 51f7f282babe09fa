version: v2
clean: true
inputs:
  - directory: ../../proto
  - proto_file: ../cpp/reactor.proto
plugins:
  - local: protoc-gen-es
    out: src/generated
    opt: [target=ts, import_extension=js]
