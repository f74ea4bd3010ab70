//go:build outside

package pages_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestAViewerLogsInSeesNoEditsAndLogsOut(t *testing.T) {
	s, secrets := guardedSite(t)
	s.Teach(t, "careless-1")
	b := s.browse(t)
	const visibleEdits = `[...document.querySelectorAll(".edits")].some((e) => e.checkVisibility())`
	for name, want := range map[string]string{"viewer": "false", "instructor": "true"} {
		b.open("/sessions/sim-careless-1/replay?t=5")
		b.look("login")
		b.load(typeIn("#token", secrets[name]), click("#enter"))
		b.waitFor(`$("#moments li") && location.search.includes("t=5")`)
		b.shows(".user", name)
		b.open("/sessions/sim-careless-1")
		if b.look("as-" + name); b.eval(visibleEdits) != want || b.eval("document.cookie") != "" {
			t.Errorf("%s: edits are not visible: %s, or scripts can read the token", name, want)
		}
		b.load(click(".user button"))
	}
}

func TestALinkSignsInWhenAskedAndBackShowsNothingAfterLoggingOut(t *testing.T) {
	c := newSchool(t)
	c.addOthers()
	b := c.browse(t)
	b.open("/tokens?person=p1")
	b.load(typeIn("#token", c.secrets["admin"]), click("#enter"))
	b.load(click("#make button"))
	link := b.eval(`$("#link").value`)
	b.clickOn("[data-copies=link]")
	b.waitFor(`$("#copied").textContent`)
	b.clickOn("#token-tutor summary")
	for _, width := range []int64{390, 820, 1280} {
		b.do(chromedp.EmulateViewport(width, windowHeight))
		b.look(fmt.Sprint("tokens-", width))
	}
	b.load(click("#token-tutor button"))
	b.shows("#done", "tutor is revoked")

	b.open(strings.TrimPrefix(link, c.Base))
	b.waitFor(`$("#by-link").checkVisibility() && location.hash === ""`)
	b.shows(".user", "admin")
	b.look("login-by-link")
	b.load(click("#enter"))
	b.shows(".user", "p1, viewer")
	b.load(click(`a[href="/sessions/own-2"]`))
	b.load(click(`nav a[href="/drivers"]`))
	b.shows("main", "Trainee 1")
	b.load(click(".user button"))

	for _, page := range []string{"%2Fdrivers", "%2Fsessions%2Fown-2", "%2F"} {
		b.loadBy(func() { b.eval("void setTimeout(() => history.back())") })
		if address := b.eval("location.pathname + location.search"); address != "/login?back="+page {
			t.Fatalf("Back leads to %s, which shows %.200q", address, b.eval(`$("main").innerText`))
		}
	}
	b.eval("void setTimeout(() => history.back())")
	testkit.Eventually(t, "the page of the link", func() bool {
		query, err := b.engine.evaluate(`document.readyState + location.search`)
		return err == nil && query == "complete?link" // asking fails while the page is being replaced
	})
	if left := b.eval(`$("#token").value + location.hash`); left != "" {
		t.Errorf("the next person finds %s", left)
	}
}
