//go:build outside

package pages_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestMetadataAndOwnMeasuresInABrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Teach(t, "sim-learner-[123]$")
	s.scoreByStudy(t, "sim-learner-1", "sim-learner-2")
	s.Ask(t, "PATCH /api/v1/sessions/sim-learner-2", `{"set_metadata": {"traffic": "light"}}`).Is(t, 200)
	b := s.browse(t)
	lookAtBothWidths := func(name string) {
		b.do(chromedp.EmulateViewport(390, 800))
		b.look(name + "-phone")
		b.do(chromedp.EmulateViewport(1280, 900))
		b.look(name)
	}

	b.open("/sessions/sim-learner-1")
	b.load(typeIn("#metadata", "traffic=dense"+kb.Enter), click("#save"))
	b.shows("#history", `Metadata traffic set to "dense"`)
	b.shows("#own-measures", "Median <speed>", "km/h")
	b.clickOn("#more-measures summary")
	b.shows("#more-measures", "Hardest braking", "m/s²", "top_boost")
	b.shows("#regions", "early", "6.0 s")
	lookAtBothWidths("study-session")

	b.load(click(`#session-metadata a[href*="traffic"]`))
	b.shows("#drives", "1")
	b.load(typeIn("input[list=metadata-choices]", "traffic=light"+kb.Enter))
	b.shows("#drives", "2")
	b.shows("#shared-metadata", "simulated: true")
	b.clickOn("#sort-menu summary")
	b.load(click(`#sort-menu a[href*="median_speed"]`))
	b.shows("[aria-sort=descending]", "Median <speed>")
	lookAtBothWidths("study-results")

	b.load(click(`.chips a[href*="light"]`))
	b.shows("#drives", "1")
	b.shows("#shared-metadata", "traffic: light")
}
