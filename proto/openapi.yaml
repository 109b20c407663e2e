# What the OpenAPI document says beyond the protos.
openapiOptions:
  file:
    - file: upkeep/v1/service.proto
      option:
        info: {title: upkeep, version: v1}
        securityDefinitions:
          security:
            bearer:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: "`Bearer ` and a token."
        security:
          - securityRequirement:
              bearer: {}
