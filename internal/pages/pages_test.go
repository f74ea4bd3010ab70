package pages_test

import (
	"encoding/csv"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestABrowserGetsAProblemAsAPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Ask(t, "GET /sessions/absent", "", "Accept", "text/html").Is(t, 404, "<h1>Not Found", "absent")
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
			if a := s.Ask(t, what, "", headers...).Is(t, 403); strings.Contains(a.Body, "d-17") {
				t.Errorf("%s with %v tells of a session", what, headers)
			}
		}
	}
	s.Ask(t, "POST /sessions/a/delete", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").Is(t, 403)
	s.Ask(t, "GET /sessions/a", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").Is(t, 200) // a link to it
	s.Ask(t, "GET /api/v1/sessions/a", "", "Origin", s.Base).Is(t, 200, `"complete"`)
	s.Ask(t, "GET /healthz", "", "Host", "localhost:1").Is(t, 200)
	for _, back := range []string{"//other.example", "https://other.example", `/\other.example`, "/\t/other.example"} {
		a := s.Ask(t, "POST /preferences", "units=mph&back="+url.QueryEscape(back), "Content-Type", "application/x-www-form-urlencoded")
		if a.Header.Get("Location") != "/" {
			t.Errorf("%q leads to %s", back, a.Header.Get("Location"))
		}
	}
}

const hostile = `=1+1"'<img src=x onerror="window.hacked=1">/../&#;%`

func (s *site) sendHostile(t testing.TB) {
	drive := testkit.Drive("hostile", 3000, 1)
	drive.Session.Name, drive.Session.Driver, drive.Session.Scenario, drive.Session.Warnings = hostile, hostile, hostile, []string{hostile}
	drive.Tags, drive.Marks[0].Label, drive.Marks[1].Kind, drive.Marks[1].Label = []string{hostile}, hostile, "collision", hostile
	s.Send(t, drive)
	patch, _ := json.Marshal(api.Patch{Tags: []string{hostile, "-2+3"}})
	s.Ask(t, "PATCH /api/v1/sessions/hostile?author="+url.QueryEscape(hostile), string(patch)).Is(t, 200)
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.sendHostile(t)
	q := url.QueryEscape(hostile)
	for _, path := range []string{"/?driver=" + q + "&q=" + q + "&tag=" + q, "/drivers", "/drivers?name=" + q, "/sessions/hostile", "/sessions/hostile/replay?with=hostile"} {
		if a := s.Ask(t, "GET "+path, "").Is(t, 200, "&lt;img src=x"); strings.Contains(a.Body, "<img src=x") {
			t.Errorf("%s has the text as markup", path)
		}
	}
	for _, path := range []string{"/sessions?format=csv", "/aggregates?by=driver&format=csv", "/export/sessions?format=csv", "/export/marks?format=csv"} {
		rows, err := csv.NewReader(strings.NewReader(s.Ask(t, "GET /api/v1"+path, "").Is(t, 200).Body)).ReadAll()
		if cells := "\n" + strings.Join(rows[1], "\n"); err != nil || !strings.Contains(cells, "\n'"+hostile) || strings.Contains(cells, "\n=") {
			t.Errorf("%s: %q, %v", path, rows[1], err)
		}
	}
}

func TestStaticFilesHaveAnETag(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	tag := s.Ask(t, "GET /static/tacho.css", "").Is(t, 200).Header.Get("ETag")
	s.Ask(t, "GET /static/tacho.css", "", "If-None-Match", tag).Is(t, 304)
	s.Ask(t, "GET /static/page.js", "", "If-None-Match", tag).Is(t, 200)
}
