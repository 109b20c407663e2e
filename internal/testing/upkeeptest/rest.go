package upkeeptest

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// Reply is the answer to a REST call.
type Reply struct {
	Code int
	Text string
}

// At gives the JSON value at a path such as `operations.0.name`, or nil.
func (r Reply) At(path string) any {
	var value any
	_ = json.Unmarshal([]byte(r.Text), &value) // what is not JSON has nothing anywhere
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[key]
		if index, err := strconv.Atoi(key); err == nil && index < len(list) {
			value = list[index]
		}
	}
	return value
}

// Open sends a request such as "GET /v1/targets", with headers such as "Accept: text/plain". The token may be empty.
func (s *Server) Open(token, route, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.HTTPAddr+path, strings.NewReader(body))
	require.NoError(s.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	require.NoError(s.t, err)
	return response
}

// REST is Open for a reply that is read to its end.
func (s *Server) REST(token, route, body string, headers ...string) Reply {
	s.t.Helper()
	response := s.Open(token, route, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return Reply{Code: response.StatusCode, Text: string(text)}
}

// MustREST is REST for a call that must succeed.
func (s *Server) MustREST(token, route, body string) Reply {
	s.t.Helper()
	reply := s.REST(token, route, body)
	require.Equal(s.t, http.StatusOK, reply.Code, "%s: %s", route, reply.Text)
	return reply
}

// NewToken makes a token from its YAML, and gives the secret.
func (s *Server) NewToken(token string) string {
	s.t.Helper()
	secret, _ := s.MustREST(Token, "POST /v1/tokens", token).At("secret").(string)
	return secret
}

// Cursor gives the id of the last event, which moves with every change.
func (s *Server) Cursor() string {
	s.t.Helper()
	cursor, _ := s.MustREST(Token, "GET /v1/events?pageSize=1", "").At("cursor").(string)
	require.NotEmpty(s.t, cursor)
	return cursor
}
