package api_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestErrorsAreProblemsThatNameTheCause(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Send(t, testkit.Drive("abc", 300, 1), testkit.Drive("gone", 10, 1))
	s.Ask(t, "DELETE /api/v1/sessions/gone?purge=true", "").Is(t, 200)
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
		a := s.Ask(t, strings.Replace(c.what, " ", " /api/v1", 1), c.body).Is(t, c.status, c.detail, fmt.Sprintf(`"status":%d`, c.status))
		if a.Header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s: %s", c.what, a.Header.Get("Content-Type"))
		}
	}
	s.Ask(t, "GET /api/v1/sessions/abc/journal", "").Is(t, 200, `{"items":[]}`)
}

// Every route in the document must answer, with fields that the document has.
func TestOpenAPIDescribesWhatIsServed(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Teach(t, "careless-1")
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
	s.Ask(t, "GET /api/v1/openapi.json", "").Into(t, &doc)
	fill := strings.NewReplacer("{id}", "sim-careless-1", "{table}", "events", "{name}", "main", "/state", "/state?t=1", "/moments", "/moments?when=speed>9")
	s.PutVideo(t, "sim-careless-1", "main", testkit.TinyVideo(), "")
	s.Ask(t, "PUT /api/v1/sessions/sim-careless-1/attachments/main", "bytes").Is(t, 200)
	// A course, a class and a person take the session's id, so that one id fits every path.
	s.Ask(t, "PUT /api/v1/courses/sim-careless-1", `{"name": "Car", "lessons": [{"scenario": "town", "passes": 1}]}`).Is(t, 200)
	s.Ask(t, "PUT /api/v1/classes/sim-careless-1", `{"name": "Spring", "course": "sim-careless-1"}`).Is(t, 200)
	s.Ask(t, "PUT /api/v1/people/sim-careless-1", `{"name": "sim-careless", "classes": ["sim-careless-1"]}`).Is(t, 200)
	checked := 0
	for path, operations := range doc.Paths {
		get, ok := operations["get"]
		if !ok {
			continue
		}
		a := s.Ask(t, "GET /api/v1"+fill.Replace(path), "").Is(t, 200)
		content, described := get.Responses["200"].Content[a.Header.Get("Content-Type")]
		if !described {
			t.Errorf("%s gives %s", path, a.Header.Get("Content-Type"))
		}
		properties := content.Schema.Properties
		if content.Schema.Ref != "" {
			properties = doc.Components.Schemas[filepath.Base(content.Schema.Ref)].Properties
		}
		var got map[string]any
		if _ = json.Unmarshal([]byte(a.Body), &got); properties == nil {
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
