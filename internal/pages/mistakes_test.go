package pages_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
)

func TestAFilterShowsItsMistakeAndIgnoresWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, markedDrive("a", "d-1", "town", 5))
	for _, path := range []string{"/?", "/drivers?", "/scenarios?", "/scenarios?scenario=town&", "/find?when=speed>1&"} {
		ask := func(query string) apitest.Answer { return s.Ask(t, "GET "+path+query, "", "Accept", "text/html") }
		ask("q=d-1&from=2026-02-01&to=2026-01-01").Is(t, 400, `name="q" value="d-1"`, `name="from" value="2026-02-01"`,
			`name="to" value="2026-01-01" aria-invalid="true"`, `id="to-mistake" role="alert">“To” is before “From”.`)
		ask("from=never").Is(t, 400, `type="text" name="from" value="never" aria-invalid="true"`, `id="from-mistake"`)
		for _, query := range []string{"status=lost", "meta=wet", "no_rig=perhaps", "q=a&q=b", "q=%zz"} {
			ask("from=2026-01-01&"+query).Is(t, 400, `id="filter-mistake"`, `name="from" value="2026-01-01"`)
		}
		page := ask("utm_source=mail&utm_campaign=50%;off&q=+d-1+").Is(t, 200).Body
		expectNoneOf(t, path, partOfPage(page, "<main", "</main>"), "utm_", "No drive matches", "No finished drive")
	}
	for _, query := range []string{"sort=colour", "limit=0", "cursor=stale"} {
		page := s.Ask(t, "GET /?"+query, "", "Accept", "text/html").Is(t, 400, `id="filter-mistake"`).Body
		expectNoneOf(t, query, page, `type="hidden" name="sort"`, `type="hidden" name="limit"`)
	}
	for _, path := range []string{"/sessions/a?", "/sessions/a/replay?", "/live?", "/drivers?name=d-1&"} {
		s.Ask(t, "GET "+path+"utm_source=mail", "").Is(t, 200)
	}
	for _, path := range []string{"/api/v1/sessions?", "/find?when=speed>1&download=moments.csv&"} {
		s.Ask(t, "GET "+path+"drivr=d-1", "").Is(t, 400, "no such parameter")
	}
}

func (s *site) submitToSession(t *testing.T, action string, form url.Values) apitest.Answer {
	return s.Ask(t, "POST /sessions/a/"+action, form.Encode(), "Content-Type", "application/x-www-form-urlencoded", "Accept", "text/html")
}

func TestARecordsMistakeStandsBesideItsField(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, markedDrive("a", "d-1", "town", 5))
	page := s.submitToSession(t, "edit", url.Values{"name": {"Mine"}, "tags": {"wet\npassed"}, "author": {"Instructor 1"}}).
		Is(t, 400, `name="name" value="Mine"`, `value="Instructor 1"`).Body
	field := partOfPage(page, `<textarea id="tags"`, "</div>")
	for _, want := range []string{`aria-invalid="true"`, "wet\npassed</textarea>", "passed and failed come from the score"} {
		if !strings.Contains(field, want) {
			t.Errorf("the field is %q, without %q", field, want)
		}
	}
	s.submitToSession(t, "edit", url.Values{"driver": {" d-2 "}}).Is(t, 303)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `"driver":"d-2"`)
}

func TestAnEraseFormThatIsOutOfDateErasesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, markedDrive("a", "d-1", "town", 5))
	openForm := func() url.Values {
		form := partOfPage(s.Ask(t, "GET /sessions/a", "").Body, `id="erase"`, "</form>")
		return url.Values{"confirm": {"a"}, "seen": {partOfPage(form, `name="seen" value="`, `"`)}}
	}
	s.submitToSession(t, "delete", nil).Is(t, 303)
	earlier := openForm()
	s.submitToSession(t, "purge", url.Values{"confirm": {"b"}}).Is(t, 400, `name="confirm" value="b"`, "Nothing was erased")

	s.submitToSession(t, "restore", nil).Is(t, 303)
	s.submitToSession(t, "purge", earlier).Is(t, 409, "has been restored")
	s.submitToSession(t, "purge", url.Values{"confirm": {"a"}}).Is(t, 409, "has been restored")
	s.submitToSession(t, "delete", nil).Is(t, 303)
	s.submitToSession(t, "purge", earlier).Is(t, 409, "has changed since")
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200)

	s.submitToSession(t, "purge", openForm()).Is(t, 303)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 410)
}
