//go:build outside

package pages_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestAnAnalystStudiesAScenarioAndFindsMoments(t *testing.T) {
	s := steadySite(t)
	b := s.browse(t)
	b.open("/")
	b.load(click(`nav a[href="/scenarios"]`))
	b.load(click("#scenarios a"))

	b.clickOn(`#faults .for-paper a[href="#cluster-1"] text`)
	b.waitFor(`$("#cluster-1").open`)
	b.shows("#cluster-1", "Collision", "4 of 4 drives", "c, c1, at 0:10")

	// A study with a mistake is kept, and one from a file is applied.
	b.clickOn(".study summary")
	b.do(typeIn("#study", "regons: {}"))
	b.refusal.Store(true)
	b.load(click("#apply"))
	b.shows("#study-mistake", "line 1", "regions")
	b.shows("#study", "regons: {}")
	b.load(chooseFile("#study-file", testkit.WriteFile(t, "study.yaml", steadyStudy)))

	b.eval(`[$("[name=region]").value = "early", $("[name=by]").value = "meta.task", $("[name=over]").value = "driver=a"]`)
	b.load(click("#groups button"))
	b.shows("#summary", "task: none", "57.6")
	b.shows("#along .for-desk", "a (2 drives)")
	b.look("scenario")

	folder, err := b.engine.downloads()
	testkit.Check(t, err)
	b.clickOn(`a[href*="groups.svg"]`)
	testkit.Eventually(t, "the chart's file", func() bool {
		chart, _ := os.ReadFile(filepath.Join(folder, "groups.svg"))
		return strings.Contains(string(chart), ">Mean speed in early, by task: town</text>")
	})

	const phoneWidth, phoneHeight = 390, 800
	b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight))
	b.clickOn("#show-options")
	b.load(click("button[value=dark]"))
	b.look("scenario-phone")
	if got := b.eval(`getComputedStyle($("#along .for-phone .fill-ink")).fill`); got != b.eval("getComputedStyle(document.body).color") {
		t.Errorf("in the dark theme a chart's text is %s", got)
	}
	b.load(click(`#groups .for-phone a[href^="/sessions/b1"] path`))
	if got := b.eval("location.pathname + location.search"); !strings.HasPrefix(got, "/sessions/b1/replay?t=4") {
		t.Errorf("a point leads to %s", got)
	}

	b.open("/find")
	b.refusal.Store(true)
	b.load(typeIn("#when", "position_x >= 100 && sped"+kb.Enter))
	b.shows("#when-mistake", "sped")
	b.eval(`$("#when").value = $("#when").value.replace("sped", "speed > 18")`)
	b.load(click("#search"))
	b.shows("#found", "1 moment ")
	b.look("find-phone")
	b.load(click("#moments .moment"))
	if got := b.eval("location.pathname + new URLSearchParams(location.search).get('t')"); got != "/sessions/b1/replay5" {
		t.Errorf("a moment leads to %s", got)
	}
}
