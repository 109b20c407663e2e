version: v2
modules:
  - path: proto
  - path: .protodeps
    lint: {ignore: [.protodeps]}
    breaking: {ignore: [.protodeps]}
lint:
  use: [STANDARD, COMMENTS]
  except:
    # As Google's AIPs ask, methods return the resource itself and states have bare names.
    - RPC_RESPONSE_STANDARD_NAME
    - RPC_REQUEST_RESPONSE_UNIQUE
    - ENUM_VALUE_PREFIX
breaking:
  use: [FILE]
