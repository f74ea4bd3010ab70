package pages_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// guardedSite has a token for each role, named after it, and one that is revoked.
func guardedSite(t *testing.T) (s *site, secrets map[string]string) {
	secrets = map[string]string{"none": "", "wrong": "not-a-token"}
	return newSite(t, func(c *api.Config) {
		st := c.Archive.Store()
		for _, name := range []string{"sampler", "viewer", "instructor", "admin", "revoked"} {
			var token access.Token
			token, secrets[name] = access.NewToken(name, access.Role(strings.Replace(name, "revoked", "admin", 1)))
			if testkit.Check(t, access.NewTokenFiles(st.Blobs()).Save(token)); name == "revoked" {
				testkit.Check(t, access.NewTokenFiles(st.Blobs()).Revoke(token))
			}
		}
		c.Gate = access.NewGate(access.NewTokenFiles(st.Blobs()).List, rig.Quiet)
	}), secrets
}

const apiSession = "/api/v1/sessions/{id}"

// Who may use each route. A route that is not here fails the test.
var allowed = map[string][]string{
	"none wrong revoked sampler viewer instructor admin": {
		"GET /healthz", "GET /readyz", "GET /static/{name}", "GET /login", "POST /login", "POST /logout", "POST /preferences",
	},
	"viewer instructor admin": {
		"GET /{$}", "GET /drivers", "GET /live", "GET /sessions/{id}", "GET /sessions/{id}/replay", "GET /metrics",
		"GET /live/stream", "GET /sessions/{id}/stream", "GET /scenarios", "GET /find",
		"GET /api/v1/openapi.json", "GET /api/v1/sessions", "GET /api/v1/aggregates", "GET /api/v1/live", "GET /api/v1/export/{table}", "GET /api/v1/export/{table}/plan",
		"GET " + apiSession, "GET " + apiSession + "/process", "GET " + apiSession + "/performance", "GET " + apiSession + "/events", "GET " + apiSession + "/curves", "GET " + apiSession + "/state",
		"GET /api/v1/people", "GET /api/v1/people/{id}", "GET /api/v1/courses", "GET /api/v1/courses/{id}",
		"GET /api/v1/classes", "GET /api/v1/classes/{id}", "GET /api/v1/classes/{id}/progress",
		"GET /api/v1/people/{id}/data", "GET /people", "GET /people/{id}", "GET /people/{id}/transcript", "GET /rigs",
		"GET /classes", "GET /classes/{id}", "GET /courses", "GET /courses/{id}",
		"GET /api/v1/moments", "GET " + apiSession + "/derived",
		"GET " + apiSession + "/journal", "GET " + apiSession + "/attachments/{name}", "POST " + apiSession + "/clip",
		"GET " + apiSession + "/videos/{name}", "GET " + apiSession + "/videos/{name}/play", "GET " + apiSession + "/videos/{name}/stills", "GET " + apiSession + "/videos/{name}/frames",
	},
	"sampler instructor admin": {"POST /api/v1/sessions", "PUT " + apiSession + "/videos/{name}", "PUT " + apiSession + "/attachments/{name}"},
	"instructor admin": {
		"PATCH " + apiSession, "DELETE " + apiSession, "POST " + apiSession + "/restore", "POST " + apiSession + "/journal", "POST " + apiSession + "/journal/{n}/undo", "POST " + apiSession + "/journal/{n}/redo",
		"PATCH " + apiSession + "/videos/{name}", "DELETE " + apiSession + "/videos/{name}", "PATCH " + apiSession + "/attachments/{name}", "DELETE " + apiSession + "/attachments/{name}",
		"POST /sessions/{id}/edit", "POST /sessions/{id}/delete", "POST /sessions/{id}/restore",
		"PUT /api/v1/people/{id}", "PUT /api/v1/classes/{id}", "DELETE /api/v1/classes/{id}", "PUT /api/v1/courses/{id}", "DELETE /api/v1/courses/{id}",
		"DELETE /api/v1/people/{id}", "POST /people", "POST /people/{id}", "POST /classes", "POST /classes/{id}", "POST /courses", "POST /courses/{id}",
		"GET /roster/import", "POST /roster/import", "POST /rigs",
	},
	"admin": {
		"POST " + apiSession + "/rebuild", "DELETE " + apiSession + "?purge=true", "DELETE " + apiSession + "?purge=1", "DELETE " + apiSession + "?purge", "POST /sessions/{id}/purge",
		"GET /outbox", "POST /outbox", "GET /rules", "POST /rules", "GET /tokens", "POST /tokens", "POST /tokens/class", "POST /tokens/{id}/revoke",
		"GET /people/{id}/erase", "POST /people/{id}/erase", "DELETE /api/v1/people/{id}?purge=true",
	},
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	s, secrets := guardedSite(t)
	untried, n := s.Server.Patterns(), 0
	for who, patterns := range allowed {
		for _, pattern := range patterns {
			untried = slices.DeleteFunc(untried, func(p string) bool { return p == pattern })
			n++
			id := fmt.Sprint("s", n)
			s.Send(t, testkit.Drive(id, 10, 1))
			what := strings.NewReplacer("{id}", id, "{name}", "main", "{n}", "1", "{table}", "events", "{$}", "").Replace(pattern)
			body := map[bool]string{true: "confirm=" + id + "&token=" + secrets["admin"], false: "{}"}[!strings.Contains(what, "/api/")]
			for _, name := range []string{"none", "wrong", "revoked", "sampler", "viewer", "instructor", "admin"} {
				secret := secrets[name]
				before := testkit.Snapshot(t, s.Ingester.Store().Blobs().LocalPath("sessions/"+id))
				status := s.Ask(t, what, body, "Authorization", "Bearer "+secret, "Content-Type", "application/x-www-form-urlencoded").Status
				want := map[bool]int{true: 401, false: 403}[name == "none" || name == "wrong" || name == "revoked"]
				if slices.Contains(strings.Fields(who), name) {
					if status == 401 || status == 403 || status >= 500 {
						t.Errorf("%s is refused %s: %d", name, what, status)
					}
				} else if status != want || !reflect.DeepEqual(before, testkit.Snapshot(t, s.Ingester.Store().Blobs().LocalPath("sessions/"+id))) {
					t.Errorf("%s gets %d from %s, or changed the session", name, status, what)
				}
			}
		}
	}
	if len(untried) > 0 {
		t.Errorf("nobody has said who may use %q", untried)
	}
}

func TestLoginAndAuthors(t *testing.T) {
	t.Parallel()
	s, secrets := guardedSite(t)
	s.Send(t, testkit.Drive("abc", 300, 1))
	if to := s.Ask(t, "GET /sessions/abc?x=1", "", "Accept", "text/html").Is(t, 303).Header.Get("Location"); to != "/login?back=%2Fsessions%2Fabc%3Fx%3D1" {
		t.Error(to)
	}
	login := func(name, back string) apitest.Answer {
		return s.Ask(t, "POST /login", url.Values{"token": {secrets[name]}, "back": {back}}.Encode(), "Content-Type", "application/x-www-form-urlencoded")
	}
	login("revoked", "/").Is(t, 401, "has been revoked")
	login("sampler", "/").Is(t, 401, "cannot see the pages")
	h := login("instructor", "//elsewhere.example").Is(t, 303).Header
	cookie, attributes, _ := strings.Cut(h.Get("Set-Cookie"), ";")
	if h.Get("Location") != "/" || attributes != " Path=/; HttpOnly; SameSite=Lax" {
		t.Error(h)
	}
	const note, journal = `{"note": {"t": 1, "text": "x"}}`, "POST /api/v1/sessions/abc/journal"
	s.Ask(t, "GET /", "", "Cookie", cookie, "Host", "tacho.example").Is(t, 200, "instructor, instructor")
	s.Ask(t, journal, note, "Cookie", cookie, "Origin", "https://elsewhere.example").Is(t, 403, "another origin")
	s.Ask(t, journal, note, "Cookie", cookie).Is(t, 200, `"author":"instructor"`)
	s.Ask(t, journal+"?author=admin", note, "Cookie", cookie).Is(t, 200, `"author":"admin (instructor)"`)
	s.Ask(t, "POST /api/v1/sessions/abc/rebuild", `{"rules": "pass_mark: 5"}`, "Authorization", "Bearer "+secrets["admin"]).Is(t, 200)
	s.Ask(t, journal+"/3/undo", "", "Cookie", cookie).Is(t, 403, "this needs admin")
	for _, c := range []struct {
		who, body string
		status    int
	}{{"sampler", "a", 200}, {"sampler", "a", 200}, {"sampler", "b", 403}, {"instructor", "b", 200}} {
		s.Ask(t, "PUT /api/v1/sessions/abc/attachments/map", c.body, "Authorization", "Bearer "+secrets[c.who]).Is(t, c.status)
		s.Ask(t, "PUT /api/v1/sessions/abc/videos/cab", `{"uri": "`+c.body+`"}`, "Authorization", "Bearer "+secrets[c.who], "Content-Type", "application/json").Is(t, c.status)
	}
	if a := s.Ask(t, "PUT /api/v1/sessions/abd/videos/main", "x", "Authorization", "Bearer "+secrets["sampler"]).Is(t, 404); strings.Contains(a.Body, "abc") {
		t.Error("a sampler learns of other sessions:", a.Body)
	}
}

func TestEveryRouteBoundsItsBodyAndAStalledClient(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(c *api.Config) { c.Stall = 20 * time.Millisecond })
	s.Send(t, testkit.Drive("a", 10, 1))
	// Each returns only when the server closes the connection.
	promise := func(what string, size int64) string {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.Base, "http://"))
		testkit.Check(t, err)
		defer func() { _ = conn.Close() }()
		testkit.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\n{", what, size)
		answer, err := io.ReadAll(conn)
		if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // it comes straight from the connection
			t.Fatalf("%s waits for ever", what)
		}
		return string(answer)
	}
	for _, pattern := range s.Server.Patterns() {
		what := strings.NewReplacer("{id}", "a", "{name}", "main", "{n}", "1", "{table}", "events", "{$}", "").Replace(pattern)
		if promise(what, 100); !strings.HasPrefix(promise(what, 17<<30), "HTTP/1.1 413") {
			t.Errorf("%s takes 17 GiB", what)
		}
	}
}

func TestOnlyThoseWhoMayUploadAreOfferedTheImport(t *testing.T) {
	t.Parallel()
	s, secrets := guardedSite(t)
	for role, want := range map[string]bool{"viewer": false, "instructor": true, "admin": true} {
		page := s.Ask(t, "GET /", "", "Authorization", "Bearer "+secrets[role]).Is(t, 200).Body
		if strings.Contains(page, "Import files") != want {
			t.Errorf("it is offered to the %s: %v", role, !want)
		}
	}
}
