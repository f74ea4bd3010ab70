package web_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/web"
	"github.com/tacho-telemetry/tacho/sampler"
)

type site struct {
	*rig.Broker
	in      *rig.Ingester
	base    string
	handler http.Handler
}

func newSite(t testing.TB, adjust ...func(*web.Config)) *site {
	s := &site{Broker: rig.NewBroker(t)}
	var index *catalog.Catalog
	ready := make(chan struct{})
	s.in = s.Ingest(t, rig.Options{Options: ingest.Options{Changed: func(id string) { <-ready; index.Changed(id) }}})
	zone, err := time.LoadLocation("Asia/Tokyo")
	testkit.Check(t, err)
	index = catalog.New(filepath.Join(t.TempDir(), "c.db"), s.in.CatalogSource(), zone, rig.Quiet)
	close(ready)
	t.Cleanup(index.Close)
	wall := new(web.Wall)
	_, err = s.JS.Conn().Subscribe("tacho.live.*", func(m *nats.Msg) { wall.Hear(strings.TrimPrefix(m.Subject, "tacho.live."), m.Data) })
	testkit.Check(t, err)
	config := web.Config{Service: s.in.Service, Catalog: index, Wall: wall, Ready: s.in.Ready, Log: rig.Quiet}
	for _, f := range adjust {
		f(&config)
	}
	s.handler = web.New(config)
	server := httptest.NewServer(s.handler)
	t.Cleanup(server.Close)
	s.base = server.URL
	return s
}

// teach sends the demo's drives whose ids match.
func (s *site) teach(t testing.TB, pattern string) {
	for _, lesson := range demo.Lessons(time.Date(2026, 3, 20, 20, 0, 0, 0, time.UTC)) {
		if regexp.MustCompile(pattern).MatchString(lesson.Session.ID) {
			testkit.Check(t, lesson.Send(t.Context(), sampler.Config{URL: s.URL, NoSpool: true}))
		}
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask takes "METHOD path", a body, and pairs of header and value.
func (s *site) ask(t testing.TB, what, body string, headers ...string) answer {
	t.Helper()
	method, path, _ := strings.Cut(what, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.base+path, strings.NewReader(body))
	testkit.Check(t, err)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.Check(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testkit.Check(t, err)
	return answer{response.StatusCode, response.Header, string(data)}
}

func (a answer) is(t testing.TB, status int, parts ...string) answer {
	t.Helper()
	for _, part := range append(parts, "") {
		if a.status != status || !strings.Contains(a.body, part) {
			t.Errorf("got %d %.300q; want %d with %q", a.status, a.body, status, part)
			break
		}
	}
	return a
}

func (a answer) into(t testing.TB, v any) {
	t.Helper()
	testkit.Check(t, json.Unmarshal([]byte(a.is(t, 200).body), v))
}

func TestErrorsAreProblemsThatNameTheCause(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, testkit.Drive("abc", 300, 1), testkit.Drive("gone", 10, 1))
	s.ask(t, "DELETE /api/v1/sessions/gone?purge=true", "").is(t, 200)
	for _, c := range []struct {
		what, body string
		status     int
		detail     string
	}{
		{"GET /sessions?status=done", "", 400, "status: "},
		{"GET /sessions?drivr=x", "", 400, "drivr: there is no such parameter; nearest: driver"},
		{"GET /sessions?sort=speed", "", 400, "sort: "},
		{"GET /sessions?q=%zz", "", 400, "the query"},
		{"GET /aggregates?by=car", "", 400, "by: "},
		{"GET /aggregates?format=xml", "", 400, "format: "},
		{"GET /sessions/abd", "", 404, "nearest: abc"},
		{"GET /sessions/..%2Fpurged/process", "", 404, "no session"},
		{"GET /sessions/gone/performance", "", 410, "purged"},
		{"GET /sessions/abc/videos/main", "", 404, "no video"},
		{"GET /export/curve", "", 400, "nearest: curves"},
		{"GET /nothing", "", 404, "nothing"},
		{"POST /sessions/abc", "", 405, "GET, PATCH, DELETE"},
		{"PATCH /sessions/abc", `{"drivr":"x"}`, 400, "drivr"},
		{"PATCH /sessions/abc", `{"name":5}`, 400, "name: "},
		{"PATCH /sessions/abc", `{"name":"ok","started_at":"soon"}`, 400, "started_at: "},
		{"PATCH /sessions/abc", `{"name":"` + strings.Repeat("x", 2000) + `"}`, 400, "name: "},
		{"PATCH /sessions/abc", `{"name":"` + strings.Repeat("x", 1<<20), 413, "too large"},
		{"POST /sessions/abc/rebuild", `{"rules":"a: 1"}`, 400, "rules: line 1"},
		{"POST /sessions/abc/rebuild", `{"tolerances":{"speed":-1}}`, 400, "speed: tolerance"},
		{"DELETE /sessions/abc?purge=maybe", "", 400, "purge: "},
	} {
		a := s.ask(t, strings.Replace(c.what, " ", " /api/v1", 1), c.body).is(t, c.status, c.detail, fmt.Sprintf(`"status":%d`, c.status))
		if a.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s: %s", c.what, a.header.Get("Content-Type"))
		}
	}
	s.ask(t, "GET /api/v1/sessions/abc/journal", "").is(t, 200, `{"items":[]}`)
	s.ask(t, "GET /?from=never", "", "Accept", "text/html").is(t, 400, "<h1>Bad Request", "from: ")
}

func TestAnotherSiteCannotReadOrChangeAnything(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 10, 1))
	for _, headers := range [][]string{
		{"Host", "rebound.example"}, {"Host", "127.0.0.1.example:8420"}, {"Origin", "https://other.example"}, {"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe"},
	} {
		for _, what := range []string{"GET /api/v1/sessions", "GET /sessions/a", "DELETE /api/v1/sessions/a", "POST /sessions/a/delete"} {
			if a := s.ask(t, what, "", headers...).is(t, 403); strings.Contains(a.body, "d-17") {
				t.Errorf("%s with %v tells of a session", what, headers)
			}
		}
	}
	s.ask(t, "POST /sessions/a/delete", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").is(t, 403)
	s.ask(t, "GET /sessions/a", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").is(t, 200) // a link to it
	s.ask(t, "GET /api/v1/sessions/a", "", "Origin", s.base).is(t, 200, `"complete"`)
	s.ask(t, "GET /healthz", "", "Host", "localhost:1").is(t, 200)
	for _, back := range []string{"//other.example", "https://other.example", `/\other.example`, "/\t/other.example"} {
		a := s.ask(t, "POST /preferences", "units=mph&back="+url.QueryEscape(back), "Content-Type", "application/x-www-form-urlencoded")
		if a.header.Get("Location") != "/" {
			t.Errorf("%q leads to %s", back, a.header.Get("Location"))
		}
	}
}

const hostile = `=1+1"'<img src=x onerror="window.hacked=1">/../&#;%`

func (s *site) sendHostile(t testing.TB) {
	drive := testkit.Drive("hostile", 3000, 1)
	drive.Session.Name, drive.Session.Driver, drive.Session.Scenario, drive.Session.Warnings = hostile, hostile, hostile, []string{hostile}
	drive.Tags, drive.Marks[0].Label, drive.Marks[1].Kind, drive.Marks[1].Label = []string{hostile}, hostile, "collision", hostile
	s.Send(t, drive)
	patch, _ := json.Marshal(web.Patch{Tags: []string{hostile, "-2+3"}})
	s.ask(t, "PATCH /api/v1/sessions/hostile?author="+url.QueryEscape(hostile), string(patch)).is(t, 200)
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.sendHostile(t)
	q := url.QueryEscape(hostile)
	for _, path := range []string{"/?driver=" + q + "&q=" + q + "&tag=" + q, "/drivers", "/drivers?name=" + q, "/sessions/hostile", "/sessions/hostile/replay?with=hostile"} {
		if a := s.ask(t, "GET "+path, "").is(t, 200, "&lt;img src=x"); strings.Contains(a.body, "<img src=x") {
			t.Errorf("%s has the text as markup", path)
		}
	}
	for _, path := range []string{"/sessions?format=csv", "/aggregates?by=driver&format=csv", "/export/sessions?format=csv", "/export/marks?format=csv"} {
		rows, err := csv.NewReader(strings.NewReader(s.ask(t, "GET /api/v1"+path, "").is(t, 200).body)).ReadAll()
		if cells := "\n" + strings.Join(rows[1], "\n"); err != nil || !strings.Contains(cells, "\n'"+hostile) || strings.Contains(cells, "\n=") {
			t.Errorf("%s: %q, %v", path, rows[1], err)
		}
	}
}

// Every route in the document must answer, with fields that the document has.
func TestOpenAPIDescribesWhatIsServed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.teach(t, "careless-1")
	type schema struct {
		Ref        string `json:"$ref"`
		Properties map[string]any
	}
	var doc struct {
		OpenAPI    string
		Components struct{ Schemas map[string]schema }
		Paths      map[string]map[string]struct {
			Responses map[string]struct {
				Content map[string]struct{ Schema schema }
			}
		}
	}
	s.ask(t, "GET /api/v1/openapi.json", "").into(t, &doc)
	fill := strings.NewReplacer("{id}", "sim-careless-1", "{table}", "events", "{name}", "main", "/state", "/state?t=1")
	s.putVideo(t, "sim-careless-1", "main", testkit.TinyVideo(), "")
	s.ask(t, "PUT /api/v1/sessions/sim-careless-1/attachments/main", "bytes").is(t, 200)
	checked := 0
	for path, operations := range doc.Paths {
		get, ok := operations["get"]
		if !ok {
			continue
		}
		a := s.ask(t, "GET /api/v1"+fill.Replace(path), "").is(t, 200)
		content, described := get.Responses["200"].Content[a.header.Get("Content-Type")]
		if !described {
			t.Errorf("%s gives %s", path, a.header.Get("Content-Type"))
		}
		properties := content.Schema.Properties
		if content.Schema.Ref != "" {
			properties = doc.Components.Schemas[filepath.Base(content.Schema.Ref)].Properties
		}
		var got map[string]any
		if _ = json.Unmarshal([]byte(a.body), &got); properties == nil {
			continue
		}
		for name := range got {
			if checked++; properties[name] == nil {
				t.Errorf("%s has the field %s", path, name)
			}
		}
	}
	if doc.OpenAPI != "3.1.0" || checked < 50 {
		t.Errorf("%d fields were checked", checked)
	}
}

func (s *site) putVideo(t testing.TB, id, name, path, query string) answer {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return s.ask(t, "PUT /api/v1/sessions/"+id+"/videos/"+name+query, string(data))
}

func TestStaticFilesHaveAnETag(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	tag := s.ask(t, "GET /static/tacho.css", "").is(t, 200).header.Get("ETag")
	s.ask(t, "GET /static/tacho.css", "", "If-None-Match", tag).is(t, 304)
	s.ask(t, "GET /static/page.js", "", "If-None-Match", tag).is(t, 200)
}
