package ironictest

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Request is one that came to a Proxy.
type Request struct {
	Method, Path string
	// Verb is the target of a change of state, such as "provide" or "power off". For other requests it is the method,
	// with " maintenance" added if that is what it changes.
	Verb string
}

// Rule decides what becomes of a request. It may call forward to have Ironic answer into a writer.
type Rule func(request Request, reply http.ResponseWriter, forward func(http.ResponseWriter))

// Cut is a Rule under which Ironic cannot be reached.
func Cut(Request, http.ResponseWriter, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) }

// LoseReply is a Rule under which Ironic acts, and the caller does not hear of it.
func LoseReply(_ Request, _ http.ResponseWriter, forward func(http.ResponseWriter)) {
	forward(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

// Proxy stands between a client and a Server, records each request, and can spoil some.
type Proxy struct {
	URL string

	next     *httputil.ReverseProxy
	mu       sync.Mutex
	requests []Request
	rules    map[string]Rule
}

// Proxy starts a proxy that lasts as long as the test.
func (s *Server) Proxy(t testing.TB) *Proxy {
	p := &Proxy{next: s.forwarder(t), rules: map[string]Rule{}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func (s *Server) forwarder(t testing.TB) *httputil.ReverseProxy {
	address, err := url.Parse(s.URL)
	require.NoError(t, err)
	forwarder := httputil.NewSingleHostReverseProxy(address)
	forwarder.ErrorLog = log.New(io.Discard, "", 0) // callers that hang up are part of the tests
	return forwarder
}

// On puts the requests with a Verb, or all if it is empty, under a rule. A nil rule lets them through again.
func (p *Proxy) On(verb string, rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules[verb] = rule
}

// Requests gives all that have come, whether or not they were let through.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Verbs gives the Verb of each request that was not a GET.
func (p *Proxy) Verbs() []string {
	var verbs []string
	for _, request := range p.Requests() {
		if request.Method != http.MethodGet {
			verbs = append(verbs, request.Verb)
		}
	}
	return verbs
}

func (p *Proxy) ServeHTTP(reply http.ResponseWriter, incoming *http.Request) {
	body, _ := io.ReadAll(incoming.Body)
	incoming.Body = io.NopCloser(bytes.NewReader(body))
	request := Request{Method: incoming.Method, Path: incoming.URL.Path, Verb: incoming.Method}
	var change struct{ Target string }
	if json.Unmarshal(body, &change) == nil && change.Target != "" {
		request.Verb = change.Target
	} else if strings.HasSuffix(request.Path, "/maintenance") {
		request.Verb += " maintenance"
	}
	p.mu.Lock()
	p.requests = append(p.requests, request)
	rule := p.rules[request.Verb]
	if rule == nil {
		rule = p.rules[""]
	}
	p.mu.Unlock()
	forward := func(to http.ResponseWriter) { p.next.ServeHTTP(to, incoming) }
	if rule == nil {
		forward(reply)
	} else {
		rule(request, reply, forward)
	}
}
