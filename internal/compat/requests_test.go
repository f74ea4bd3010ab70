//go:build outside

package compat

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestTheOpenAPIDocumentKeepsItsRoutesAndFields(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		pair := servePair(t, released, today, t.TempDir())
		report(t, "the OpenAPI document", compareDocuments(pair.released.document(t), pair.today.document(t)))
	})
}

func (s *server) document(t *testing.T) *document {
	t.Helper()
	return parseDocument(t, s.read(t, "/openapi.json"))
}

func TestListedRequestsGetTheReleasedAnswers(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		pair := servePair(t, released, today, released.writtenStore(t))
		untried := apiRoutes(t, pair.released)
		router := http.NewServeMux()
		for route := range untried {
			router.Handle(route, http.NotFoundHandler())
		}
		for _, r := range readRequests(t, "testdata/requests.txt") {
			if status := pair.compare(t, r); status < http.StatusMultipleChoices {
				_, route := router.Handler(httptest.NewRequestWithContext(t.Context(), r.method, r.target, nil))
				delete(untried, route)
			}
		}
		for route := range untried {
			t.Errorf("testdata/requests.txt has no request that succeeds on %s", route)
		}
	})
}

// apiRoutes returns a server's routes, without that of the OpenAPI document, which has a comparison of its own.
func apiRoutes(t *testing.T, s *server) map[string]operation {
	t.Helper()
	routes := s.document(t).routes()
	delete(routes, "GET "+apiPrefix+"/openapi.json")
	return routes
}

func TestAReleasedCursorGivesTheNextPage(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		pair := servePair(t, released, today, released.writtenStore(t))
		for _, sort := range []string{"-started_at", "score", byDriverInLowerCase} {
			first := "/sessions?limit=4&sort=" + sort
			var page struct {
				NextCursor string `json:"next_cursor"`
			}
			testkit.Check(t, json.Unmarshal(pair.released.read(t, first), &page))
			cursor := "&cursor=" + url.QueryEscape(page.NextCursor)
			pair.compareSuccess(t, first+cursor)
			pair.compare(t, get("/sessions?sort=name"+cursor))
		}
	})
}

// Each route gets the same kinds of odd request, made from what the released OpenAPI document says of it.
func TestOddRequestsGetTheReleasedAnswers(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today *version) {
		pair := servePair(t, released, today, released.writtenStore(t))
		routes := apiRoutes(t, pair.released)
		count := 0
		for _, route := range slices.Sorted(maps.Keys(routes)) {
			for _, r := range oddRequests(route, routes[route]) {
				pair.compare(t, r)
				count++
			}
		}
		t.Logf("compared %d requests", count)
	})
}

// oddValues are tried for each parameter of a type, as they would stand in a query.
var oddValues = map[string][]string{
	"boolean": {"true", "false", "1", "0", "TRUE", "t", "yes", "on"},
	"integer": {"5", "0", "-1", "%2B7", "07", "1e1", "5.0", "5.5", "0x10", "5,6", "99999999999999999999", "x"},
	"number":  {"2", "0", "-1", ".5", "1e1", "%2B2", "2,5", "%202", "1e30", "NaN", "Inf", "2s"},
	"string":  {"x", "a,b", "%20", "%C3%85", "%00", "%FF"},
	"array":   {"x", "a,b", ",", "%20", "%C3%85"},
}

var oddBodies = []string{``, `{}`, `null`, `[]`, `"text"`, `{`, `{} {}`, `{"nothing": 1}`, `name=x`}

// oddRequests returns requests for a route, such as "GET /api/v1/sessions/{id}". None changes a session, so they do
// not depend on each other. Odd values for the parameters of edits are in testdata/requests.txt.
func oddRequests(route string, op operation) []request {
	method, pattern, _ := strings.Cut(route, " ")
	path := fillPath(pattern, "edited")
	requests := []request{
		{method: method, target: path + "?nothing=1"},
		{method: method, target: path + "?nothing"},
		{method: method, target: path + "?a=%zz"},
		{method: method, target: path + "?a;b"},
		{method: method, target: path + "/"},
		{method: "OPTIONS", target: path},
		{method: "TRACE", target: path},
	}
	if strings.Contains(pattern, "{id}") {
		for _, id := range []string{"nothing", "purged", "Edited", "a%2Fb", "%C3%85", strings.Repeat("a", 100)} {
			requests = append(requests, request{method: method, target: fillPath(pattern, id)})
			requests = append(requests, request{method: method, target: fillPath(pattern, id) + "?nothing=1", body: "{"})
		}
	}
	if _, takesJSON := op.RequestBody.Content[jsonType]; takesJSON {
		for _, body := range oddBodies {
			header := http.Header{"Content-Type": {jsonType}}
			requests = append(requests, request{method: method, target: path, header: header, body: body})
		}
	}
	if method == "GET" {
		requests = append(requests, request{method: "HEAD", target: path})
		for _, query := range oddQueries(pattern, op.Parameters) {
			requests = append(requests, request{method: method, target: path + "?" + query})
		}
	}
	return requests
}

// fillPath makes a path that names things which the session "edited" has.
func fillPath(pattern, id string) string {
	return strings.NewReplacer(
		"{id}", id,
		"{n}", "1",
		"{table}", "curves",
		"videos/{name}", "videos/main",
		"attachments/{name}", "attachments/town-xosc",
	).Replace(pattern)
}

// oddQueries gives each parameter no value, an empty one, each odd one, and two at once.
func oddQueries(pattern string, parameters []parameter) []string {
	var queries []string
	for _, p := range parameters {
		if p.In != "query" {
			continue
		}
		values := oddValues[p.Schema.types()[0]]
		first := p.Name + "=" + values[0]
		last := p.Name + "=" + values[len(values)-1]
		empty := p.Name + "="
		odd := []string{p.Name, empty, first + "&" + last, last + "&" + first, empty + "&" + first, strings.ToUpper(first)}
		for _, value := range values {
			odd = append(odd, p.Name+"="+value)
		}
		for _, query := range odd {
			queries = append(queries, query+otherParameters(pattern, p.Name))
		}
	}
	return queries
}

// otherParameters returns what a route needs beside the parameter that is being tried.
func otherParameters(pattern, tried string) string {
	switch {
	case strings.HasSuffix(pattern, "/state") && tried != "t":
		return "&t=5"
	case strings.Contains(pattern, "/export/") && tried != "to": // leaves out the demo's long drives
		return "&to=2026-01-06"
	}
	return ""
}

// readRequests reads a table of requests, whose form is described at its top.
func readRequests(t *testing.T, path string) []request {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	bodies := namedBodies(t)
	var requests []request
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		line, header, hasHeader := strings.Cut(line, " | ")
		method, rest, _ := strings.Cut(line, " ")
		target, body, _ := strings.Cut(rest, " ")
		r := request{method: method, target: target, header: http.Header{}, body: body}
		if !strings.HasPrefix(target, "/") {
			r.target = apiPrefix + "/" + target
		}
		if strings.HasPrefix(body, "{") {
			r.header.Set("Content-Type", jsonType)
		}
		if named, exists := bodies[body]; exists {
			r.body = named
		}
		if hasHeader {
			name, value, _ := strings.Cut(header, ":")
			r.header.Set(name, strings.TrimSpace(value))
		}
		requests = append(requests, r)
	}
	return requests
}

// namedBodies returns the bodies that cannot be written on a line.
func namedBodies(t *testing.T) map[string]string {
	t.Helper()
	video, err := os.ReadFile(testkit.TinyVideo())
	testkit.Check(t, err)

	// A clip's frame is a time, a length and the data. Only the header of a VP9 keyframe is ever read.
	const keyframe = "\x82\x49\x83\x42\x00\x00\xf0\x00\xf6\x00"
	clip := binary.BigEndian.AppendUint64(nil, 0)
	clip = binary.BigEndian.AppendUint32(clip, uint32(len(keyframe)))
	clip = append(clip, keyframe...)

	return map[string]string{
		"@video": string(video),
		"@clip":  string(clip),
		"@large": `{"name": "` + strings.Repeat("a", 1<<20) + `"}`,
	}
}

// String describes a request in a test's failure.
func (r request) String() string {
	if r.body == "" {
		return r.method + " " + r.target
	}
	return fmt.Sprintf("%s %s with the body %.100q", r.method, r.target, r.body)
}
