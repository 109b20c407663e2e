// Command serve runs the provider for tests that are not written in Go. It prints one line of JSON, with the variables
// that point upkeep at it, and ends with its standard input, so that it cannot outlive a test.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"github.com/upkeep/upkeep/internal/testing/oidctest"
)

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	provider, err := oidctest.New()
	if err != nil {
		return err
	}
	defer provider.Close()
	secret, err := os.CreateTemp("", "upkeep-oidc-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(secret.Name()) }()
	_, err = secret.WriteString(oidctest.ClientSecret)
	if err := errors.Join(err, secret.Close()); err != nil {
		return err
	}
	settings := map[string]string{
		"UPKEEP_OIDC_ISSUER":             provider.URL,
		"UPKEEP_OIDC_CLIENT_ID":          oidctest.ClientID,
		"UPKEEP_OIDC_CLIENT_SECRET_FILE": secret.Name(),
	}
	if err := json.NewEncoder(os.Stdout).Encode(settings); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
