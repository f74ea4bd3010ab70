package pages_test

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

var signInLinks = regexp.MustCompile(`http://127\.0\.0\.1:\d+/login\?link#(tacho_[a-z2-7]+)`)

func (c *school) submit(path, form string) apitest.Answer {
	c.t.Helper()
	return c.as("admin", "POST "+path, form, "Content-Type", "application/x-www-form-urlencoded")
}

func TestTokensAreMadeAndRevokedOnTheirPage(t *testing.T) {
	t.Parallel()
	c := newSchool(t)
	c.as("admin", "GET /tokens?person=p1", "").Is(t, 200, `"person:p1" selected`, "The class Spring")
	c.as("admin", "GET /tokens?class=c1", "").Is(t, 200, `"class:c1" selected`, `"instructor" selected`)
	c.submit("/tokens", "name=kept&role=viewer").Is(t, 400, "Choose whose drives", `value="kept"`)
	c.submit("/tokens", "name=x&role=viewer&sees=person:gone").Is(t, 400, "There is no person")
	c.submit("/tokens", "name=x&role=admin&sees=class:c1").Is(t, 400, "Only a viewer or an instructor")
	c.submit("/tokens", "name=Room+2&role=viewer&sees=everyone").Is(t, 400, "such as room-2", `value="Room 2"`)
	c.submit("/tokens", "name=viewer&role=viewer&sees=everyone").Is(t, 409, "already a token viewer")
	if body := c.submit("/tokens", "name=bay&role=sampler&sees=everyone").Is(t, 200, "tacho_").Body; signInLinks.MatchString(body) {
		t.Error("a sampler is offered a link")
	}

	made := c.submit("/tokens", "role=viewer&sees=person:p1").Is(t, 200, "The token p1 is made")
	c.secrets["new"] = signInLinks.FindStringSubmatch(made.Body)[1]
	token, _ := c.Server.Gate.Check(c.secrets["new"])
	if token.Scope != (access.Scope{Person: "p1"}) || made.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("made %+v, with %v", token, made.Header)
	}
	if strings.Contains(c.as("admin", "GET /tokens", "").Body, "tacho_") {
		t.Error("a secret is shown again")
	}
	revoke := "/tokens/" + token.ID() + "/revoke"
	c.submit(revoke, "").Is(t, 200, "p1 is revoked")
	c.as("new", "GET /api/v1/sessions", "").Is(t, 401)
	c.secrets["later"] = signInLinks.FindStringSubmatch(c.submit("/tokens", "role=viewer&sees=person:p1").Body)[1]
	c.submit(revoke, "").Is(t, 200)
	c.as("later", "GET /api/v1/sessions", "").Is(t, 200)

	own, _ := c.Server.Gate.Check(c.secrets["admin"])
	c.submit("/tokens/"+own.ID()+"/revoke", "").Is(t, 409, "the token that you are using")

	c.change(roster.Change{People: []roster.Person{
		{ID: "viewer", Name: "=Trainee 2", Classes: []string{"c1"}},
		{ID: "p3", Name: "Trainee 3", Email: "p3@example.org", Classes: []string{"c1"}},
	}})
	class := c.submit("/tokens/class", "class=c1").Is(t, 200, "1 of 3", "&#39;=Trainee 2\t\thttp", "Trainee 3\tp3@example.org\thttp")
	links := signInLinks.FindAllStringSubmatch(class.Body, -1)
	if first, _ := c.Server.Gate.Check(links[0][1]); len(links) != 2 || first.Name != "viewer-2" || first.Scope.Person != "viewer" {
		t.Errorf("%d links, of which the first is for %+v", len(links), first)
	}
	c.submit("/tokens/class", "class=c1").Is(t, 200, "3 of 3")
}

func TestAServerWithNoTokensSaysHowToMakeTheFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Ask(t, "POST /tokens", "name=x&role=admin&sees=everyone", "Content-Type", "application/x-www-form-urlencoded").Is(t, 409)
	s.Ask(t, "GET /tokens", "").Is(t, 200, "tacho token create office --role admin")
	token, _ := access.NewToken("office", access.Admin)
	testkit.Check(t, s.Server.Tokens.Add(token))
	s.Ask(t, "GET /tokens", "").Is(t, 200, "Restart it")
}

func cookieOf(a apitest.Answer) string {
	cookie, _, _ := strings.Cut(a.Header.Get("Set-Cookie"), ";")
	return cookie
}

func TestACookieHoldsALoginThatLoggingOutEnds(t *testing.T) {
	t.Parallel()
	s, secrets := guardedSite(t)
	logIn := func(cookie string) string {
		form := "token=" + secrets["viewer"]
		return cookieOf(s.Ask(t, "POST /login", form, "Content-Type", "application/x-www-form-urlencoded", "Cookie", cookie).Is(t, 303))
	}
	earlier := logIn("")
	cookie := logIn(earlier)
	s.Ask(t, "GET /api/v1/sessions", "", "Cookie", earlier).Is(t, 401)

	// A released server's cookie is replaced at the first page.
	released := "tacho-token=" + secrets["viewer"]
	if set := cookieOf(s.Ask(t, "GET /api/v1/sessions", "", "Cookie", released).Is(t, 200)); set != "" {
		t.Errorf("a program is given the cookie %s", set)
	}
	replaced := cookieOf(s.Ask(t, "GET /", "", "Cookie", released, "Accept", "text/html").Is(t, 200))

	for _, cookie := range []string{cookie, replaced} {
		_, login, _ := strings.Cut(cookie, "=")
		if strings.Contains(login, secrets["viewer"][6:]) {
			t.Errorf("the cookie %s holds the token", cookie)
		}
		s.Ask(t, "GET /api/v1/sessions", "", "Authorization", "Bearer "+login).Is(t, 401)
		stream := s.listenWith(t, "/live/stream", "Cookie", cookie)
		stream.next()
		s.Ask(t, "POST /logout", "", "Cookie", cookie).Is(t, 303)
		s.Ask(t, "GET /api/v1/sessions", "", "Cookie", cookie).Is(t, 401)
		_, err := io.ReadAll(stream.lines) // This returns only when the stream ends.
		testkit.Check(t, err)
	}
}

// listenWith opens a stream with one header of the caller's.
func (s *site) listenWith(t *testing.T, path, header, value string) events {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.Base+path, nil)
	testkit.Check(t, err)
	request.Header = http.Header{"Accept": {"text/event-stream"}, header: {value}}
	response, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return events{t, bufio.NewReader(response.Body)}
}
