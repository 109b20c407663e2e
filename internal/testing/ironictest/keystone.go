package ironictest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
)

// The application credential that a Keystone knows.
const (
	CredentialID     = "0f6b2c1e"
	CredentialSecret = "an application's secret"
)

// Keystone is a stand-in that issues tokens for one application credential, and lets only requests that have one
// through to a Server. URL is the address of both.
type Keystone struct {
	URL    string
	Issued atomic.Int32

	valid sync.Map
}

// Keystone starts a stand-in that lasts as long as the test.
func (s *Server) Keystone(t testing.TB) *Keystone {
	k, ironic, mux := &Keystone{}, s.forwarder(t), http.NewServeMux()
	mux.HandleFunc("POST /v3/auth/tokens", k.issue)
	mux.HandleFunc("/v1/", func(reply http.ResponseWriter, request *http.Request) {
		if _, ok := k.valid.Load(request.Header.Get("X-Auth-Token")); !ok {
			refuse(reply, http.StatusUnauthorized, "The request you have made requires authentication.")
			return
		}
		request.SetBasicAuth(Username, Password)
		ironic.ServeHTTP(reply, request)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	k.URL = server.URL
	return k
}

// Expire ends every token.
func (k *Keystone) Expire() { k.valid.Clear() }

func (k *Keystone) issue(reply http.ResponseWriter, request *http.Request) {
	var body struct {
		Auth struct {
			Identity struct {
				Credential struct{ ID, Secret string } `json:"application_credential"`
			}
		}
	}
	err := json.NewDecoder(request.Body).Decode(&body)
	switch credential := body.Auth.Identity.Credential; {
	case err != nil:
		refuse(reply, http.StatusBadRequest, err.Error())
	case credential.ID != CredentialID:
		refuse(reply, http.StatusNotFound, "Could not find Application Credential: "+credential.ID+".")
	case credential.Secret != CredentialSecret:
		refuse(reply, http.StatusUnauthorized, "The request you have made requires authentication.")
	default:
		token := rand.Text()
		k.valid.Store(token, true)
		k.Issued.Add(1)
		reply.Header().Set("X-Subject-Token", token)
		reply.WriteHeader(http.StatusCreated)
		fmt.Fprint(reply, `{"token": {"methods": ["application_credential"]}}`)
	}
}

func refuse(reply http.ResponseWriter, status int, message string) {
	reply.WriteHeader(status)
	_ = json.NewEncoder(reply).Encode(map[string]any{"error": map[string]any{"code": status, "message": message}})
}
