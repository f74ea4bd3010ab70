package pages_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestARefusedRecordKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, testkit.Drive("a", 100, 1))
	post := func(form url.Values) apitest.Answer {
		return s.Ask(t, "POST /sessions/a/edit", form.Encode(),
			"Content-Type", "application/x-www-form-urlencoded", "Accept", "text/html")
	}
	s.Ask(t, "PATCH /api/v1/sessions/a?author=Bea", `{"name": "Theirs", "driver": "d-9", "add_tags": ["wet"]}`).Is(t, 200)

	form := url.Values{"seen": {"0"}, "name": {"Mine"}, "tags": {"night"}}
	post(form).Is(t, 409, "Bea has changed the name, which is now “Theirs”", `name="seen" value="1"`,
		`name="name" value="Mine"`, `name="was_name" value="Theirs"`, `name="driver" value="d-9"`, "wet\nnight</textarea>")
	post(url.Values{"started_at": {"soon"}}).Is(t, 400, "“Start”: ", `name="started_at" value="soon"`)
	post(url.Values{"driver": {strings.Repeat("x", 2000)}}).Is(t, 400, "“Driver”: 2000 bytes is over the limit")
	post(url.Values{"seen": {"x"}}).Is(t, 400, "not a number of edits")
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `"name":"Theirs"`, `"edits":1`)

	form.Set("seen", "1")
	post(form).Is(t, 303)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `"name":"Mine","driver":"d-9"`, `"night"`, `"wet"`)
}
