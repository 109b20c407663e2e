version: v2
inputs:
  - directory: proto
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=github.com/upkeep/upkeep
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=github.com/upkeep/upkeep
  - local: [go, tool, protoc-gen-openapiv2]
    out: gen/openapi
    strategy: all
    exclude_types: ["upkeep.storage.v1"]
    opt: [allow_merge=true, merge_file_name=upkeep, omit_enum_default_value=false, openapi_configuration=proto/openapi.yaml]
