//go:build outside

package pages_test

import (
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestAManagerReadsTheResults(t *testing.T) {
	s := newSite(t)
	b := s.browse(t)
	b.open("/")
	b.shows("main", "No drives yet", "tacho send")
	b.look("empty")

	s.Teach(t, ".")
	b.open("/")
	b.shows("#drives", "15")
	b.shows("#pass-rate", "40%")
	b.shows("#results tbody tr", "20 Mar 2026, 05:00", "km/h") // 20:00 UTC the day before, in Tokyo
	b.look("results")

	// By keyboard alone: past the header, the import and the two downloads, to the search field.
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Tab+kb.Tab+kb.Tab+kb.Tab))
	b.load(chromedp.KeyEvent("learner" + kb.Enter))
	b.load(click(`th a[href*="sort=-score"]`))
	b.load(click(`button[value=mph]`))
	b.shows("#results tbody tr", "drive 6", "100", "mph")
	if got := b.eval("location.search + ' ' + $('[aria-sort=descending]').textContent + $('#drives').textContent"); got != "?q=learner&sort=-score Score7" {
		t.Error(got)
	}
	b.load(click("#common-faults a"))
	b.shows(".chips", "With the fault")
	b.open("/?limit=10")
	b.load(click("[rel=next]"))
	if got := b.eval("$('#results').tBodies[0].rows.length"); got != "5" {
		t.Errorf("the second page has %s rows", got)
	}

	light := b.eval("getComputedStyle(document.documentElement).backgroundColor")
	b.load(click(`button[value=dark]`))
	if b.eval("getComputedStyle(document.documentElement).backgroundColor") == light {
		t.Error("the theme did not change")
	}
	b.do(chromedp.EmulateViewport(768, 1024))
	b.look("results-tablet")
	b.load(click(`nav a[href="/drivers"]`))
	b.look("drivers-tablet")
	b.load(click(`#drivers a[href$="sim-learner"]`))
	b.shows("#standing", "2 of 3")
	b.shows(".trend-card", "Improving")
	b.shows("#weaknesses", "Harsh braking")
	b.shows("#strengths", "Slow reaction")
	b.look("driver-tablet")
	b.open("/drivers?name=sim-careful")
	b.shows(".trend-card", "No clear trend")

	s.Ask(t, "POST /api/v1/sessions/sim-careful-1/rebuild", `{"rules":"pass_mark: 90"}`).Is(t, 200)
	for _, path := range []string{"/", "/drivers?name=sim-learner"} {
		b.open(path)
		b.shows("#mixed-rules", "mix rule sets")
	}
}

func TestAManagerCorrectsASession(t *testing.T) {
	s := newSite(t)
	drive := testkit.Drive("a", 3000, 1)
	drive.Session.Driver, drive.Session.StartedAt = "", drive.Session.StartedAt.Add(123456000)
	s.Send(t, drive)
	b := s.browse(t)
	b.open("/")
	b.load(click("#no-driver a"))
	b.load(click("#results .quiet"))
	b.shows("#warnings", "1 gap", "repeated timestamps")
	b.shows(".verdict", "Not checked", "no junction or lane_change mark")
	b.load(typeIn("#driver", "d-5"), typeIn("#name", "Corrected"), typeIn("#tags", kb.End+"\nnight"), click("#save"))
	b.shows(".title", "Corrected", "d-5", "night")
	b.shows(".history", "driver set to “d-5”")
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, "09:00:00.123456Z")
	b.load(click("#delete"))
	s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200, `"items":[]`)
	b.load(click("#restore"))
	s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200, `"Corrected"`)
	b.load(click("#delete"))
	b.load(typeIn("#confirm", "a"), click("#purge"))
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 410)

	s.sendHostile(t)
	for _, path := range []string{"/", "/drivers", "/drivers?name=" + url.QueryEscape(hostile), "/sessions/hostile", "/sessions/hostile/replay?t=20"} {
		b.open(path)
		if b.shows("main", hostile); b.eval("window.hacked ?? $('main img')") != "null" {
			t.Errorf("%s ran a name", path)
		}
	}
}

func TestAUsualReportPrintsOnOneOrTwoPages(t *testing.T) {
	s := newSite(t)
	s.Teach(t, "careless-1|careful-1")
	b := s.browse(t)
	for id, most := range map[string]int{"sim-careful-1": 1, "sim-careless-1": 2} {
		b.open("/sessions/" + id)
		b.look("session-" + id)
		if pages := b.printOnPaper(id); pages < 1 || pages > most {
			t.Errorf("%s prints on %d pages", id, pages)
		}
		b.emulateMedia("screen", "light")
	}
	b.open("/sessions/sim-careless-1")
	b.shows("#why", "100, less ", "A critical fault fails the drive")
	b.shows("#faults", "You turned left without signalling.")
}
