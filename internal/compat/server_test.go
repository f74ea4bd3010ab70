//go:build outside

package compat

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

const apiPrefix = "/api/v1"

// server is a running service, on loopback ports of its own.
type server struct {
	*process.Process
	httpURL string
	natsURL string
}

// serve runs "tacho ingest" on a data folder, and returns once it is ready.
func (v *version) serve(t *testing.T, data string) *server {
	t.Helper()
	return v.start(t, "ingest", data)
}

func (v *version) start(t *testing.T, command, data string) *server {
	t.Helper()
	httpAddress := testkit.FreeAddress(t)
	natsAddress := testkit.FreeAddress(t)
	args := []string{command, "--data", data, "--http", httpAddress, "--listen", natsAddress}
	s := &server{
		Process: process.Start(t, t.TempDir(), v.program("tacho"), args...),
		httpURL: "http://" + httpAddress,
		natsURL: "nats://" + natsAddress,
	}
	s.waitUntilReady(t)
	return s
}

func (s *server) waitUntilReady(t *testing.T) {
	t.Helper()
	// The service logs its URL once it holds its ports, so no request can reach another program.
	s.WaitFor(t, s.httpURL)
	testkit.Eventually(t, "the service to be ready", func() bool {
		return s.ask(t, request{method: "GET", target: "/readyz"}).status == http.StatusOK
	})
}

// request is an HTTP request that can be sent to more than one server.
type request struct {
	method string
	target string // the path and the query
	header http.Header
	body   string
}

// get returns a request for a target under the API's prefix.
func get(target string) request {
	return request{method: "GET", target: apiPrefix + target}
}

// client leaves redirects for the tests to compare.
var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s *server) ask(t *testing.T, r request) answer {
	t.Helper()
	httpRequest, err := http.NewRequestWithContext(t.Context(), r.method, s.httpURL+r.target, strings.NewReader(r.body))
	testkit.Check(t, err)
	if r.header != nil {
		httpRequest.Header = r.header
	}
	response, err := client.Do(httpRequest)
	testkit.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Check(t, err)
	return answer{status: response.StatusCode, header: response.Header, body: body}
}

// read returns the body of an API route that must succeed.
func (s *server) read(t *testing.T, target string) []byte {
	t.Helper()
	a := s.ask(t, get(target))
	if a.status != http.StatusOK {
		t.Fatalf("GET %s: status %d: %s", target, a.status, a.body)
	}
	return a.body
}

// serverPair is a released server and today's, each on its own copy of one store.
type serverPair struct {
	released *server
	today    *server
	started  time.Time
}

func servePair(t *testing.T, released, today *version, store string) serverPair {
	t.Helper()
	started := time.Now()
	return serverPair{
		released: released.serve(t, copyOf(t, store)),
		today:    today.serve(t, copyOf(t, store)),
		started:  started,
	}
}

// compare sends a request to both servers, and fails the test where today's answer falls short of the released one.
// It returns the status of the released answer.
func (p serverPair) compare(t *testing.T, r request) int {
	t.Helper()
	released := p.released.ask(t, r)
	today := p.today.ask(t, r)
	report(t, r.String(), compareAnswers(corrected(t, r, released, today), today, p.started))
	return released.status
}

// compareSuccess is compare for an API route that must succeed.
func (p serverPair) compareSuccess(t *testing.T, target string) {
	t.Helper()
	if status := p.compare(t, get(target)); status != http.StatusOK {
		t.Errorf("GET %s: the released server answers %d, so nothing was compared", target, status)
	}
}
