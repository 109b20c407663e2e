// Package openapi holds the OpenAPI description of the REST API, which is generated from the protos.
package openapi

import _ "embed"

// Document is the description, as JSON.
//
//go:embed upkeep.swagger.json
var Document []byte
