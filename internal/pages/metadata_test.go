package pages_test

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

var metadataField = regexp.MustCompile(`(?s)<textarea id="metadata"[^>]*>(.*?)</textarea>`)

func metadataIn(page apitest.Answer) string {
	return html.UnescapeString(metadataField.FindStringSubmatch(page.Body)[1])
}

func TestTheFormEditsOnlyTheMetadataThatWasChanged(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive := testkit.Drive("a", 100, 1)
	drive.Session.Metadata = []byte(`{"a=b":1,"code":"2","lines":"x\ny","list":[1],"pilot":true,"road":"<b>wet</b>"}`)
	s.Send(t, drive)
	shown := metadataIn(s.Ask(t, "GET /sessions/a", "").Is(t, 200, `href="/?meta=pilot%3Dtrue"`, "&lt;b&gt;wet"))
	if want := "code=\"2\"\nlines=\"x\\ny\"\nlist=[1]\npilot=true\nroad=<b>wet</b>"; shown != want {
		t.Fatalf("the form has %q, want %q", shown, want)
	}
	post := func(seen, typed string) apitest.Answer {
		form := url.Values{"seen": {seen}, "was_metadata": {shown}, "metadata": {strings.ReplaceAll(typed, "\n", "\r\n")}}
		return s.Ask(t, "POST /sessions/a/edit", form.Encode(),
			"Content-Type", "application/x-www-form-urlencoded", "Accept", "text/html")
	}

	post("0", shown).Is(t, 303)
	post("0", "run 2").Is(t, 400, "“Metadata”: ", "is not KEY=VALUE", ">run 2</textarea>")
	post("0", "run=1\nrun=2").Is(t, 400, "is on two lines")
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `"edits":0`)

	s.Ask(t, "PATCH /api/v1/sessions/a?author=Bea", `{"set_metadata": {"run": 1, "group": "x"}}`).Is(t, 200)
	typed := strings.Replace(shown, "pilot=true", "run = 2", 1)
	again := metadataIn(post("0", typed).Is(t, 409, "Bea has changed the metadata “run”, which is now 1."))
	if !strings.Contains(again, "group=x") || !strings.Contains(again, "run=2") || strings.Contains(again, "pilot") {
		t.Errorf("the refused form has %q", again)
	}
	post("1", typed).Is(t, 303)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, `{"a=b":1,"code":"2","group":"x","lines":"x\ny","list":[1],"road":`, `"run":2}`)
	s.Ask(t, "GET /api/v1/sessions/a/journal", "").Is(t, 200, `"set_metadata":{"run":2},"remove_metadata":["pilot"]`)
}
