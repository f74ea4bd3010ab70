package pages_test

import (
	"encoding/json"
	"fmt"
	"html"
	"math"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

const studyRules = `
measures:
  median_speed: {of: speed, stat: median, label: "Median <speed>"}
  braking_s: {when: "brake > 0.05", stat: time}
  top_boost: {of: boost, stat: max}
regions:
  early: {from: 2, to: 8}
  fast: {when: "speed > 9"}
`

// scoreByStudy gives some sessions the studyRules.
func (s *site) scoreByStudy(t *testing.T, ids ...string) {
	body, err := json.Marshal(api.Rebuild{Rules: new(studyRules)})
	testkit.Check(t, err)
	for _, id := range ids {
		s.Ask(t, "POST /api/v1/sessions/"+id+"/rebuild", string(body)).Is(t, 200)
	}
}

func TestOwnMeasuresReachEveryTableAndPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for i, id := range []string{"a", "b", "plain"} {
		s.Send(t, testkit.Drive(id, 900+300*i, 1))
	}
	s.scoreByStudy(t, "a", "b")
	var a, b perf.Report
	s.Ask(t, "GET /api/v1/sessions/a/performance", "").Into(t, &a)
	s.Ask(t, "GET /api/v1/sessions/b/performance", "").Into(t, &b)
	medianA, medianB := *a.Measures["median_speed"], *b.Measures["median_speed"]

	var list catalog.Page
	s.Ask(t, "GET /api/v1/sessions?sort=-median_speed", "").Into(t, &list)
	if medianA == medianB || list.Items[0]["median_speed"] != max(medianA, medianB) || list.Items[2]["id"] != "plain" {
		t.Errorf("with %g and %g, the list is %v", medianA, medianB, list.Items)
	}
	s.Ask(t, "GET /api/v1/sessions?format=csv", "").Is(t, 200, ",braking_s,median_speed,top_boost", fmt.Sprint(",", medianA, ","))
	var totals catalog.Table
	s.Ask(t, "GET /api/v1/aggregates", "").Into(t, &totals)
	if mean, _ := totals.Items[0]["mean_median_speed"].(float64); math.Abs(mean-(medianA+medianB)/2) > 1e-9 {
		t.Errorf("the totals are %v", totals.Items)
	}

	inMPH := fmt.Sprintf("%.0f mph", medianA/0.44704)
	s.Ask(t, "GET /?sort=-median_speed", "", "Cookie", "tacho-units=mph").Is(t, 200, "Median &lt;speed&gt;</a></th>", inMPH)
	page := s.Ask(t, "GET /sessions/a", "", "Cookie", "tacho-units=mph")
	page.Is(t, 200, "<dt>Median &lt;speed&gt;</dt><dd>"+inMPH, html.EscapeString(a.Unavailable["top_boost"]))
	for _, scalar := range a.Scalars()[1:] { // The score has no label on the page.
		page.Is(t, 200, html.EscapeString(scalar.Label))
	}
	page.Is(t, 200, `<a href="/sessions/a/replay?t=2" title="Replay this moment">0:02</a></td><td class="nowrap">early`)
}

func TestAMeasureOfAPartOfADriveSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive := testkit.Drive("a", 1001, 1)
	gaze := tacho.Column{Channel: tacho.DefaultChannel("gaze"), Values: slices.Repeat([]float64{math.NaN()}, 1001)}
	clear(gaze.Values[:401])
	drive.Columns = append(drive.Columns, gaze)
	s.Send(t, drive)
	const rules = `{"rules": "measures: {away: {when: gaze > 20, stat: time}, top: {of: speed, stat: max}}"}`
	s.Ask(t, "POST /api/v1/sessions/a/rebuild", rules).Is(t, 200)

	var report perf.Report
	s.Ask(t, "GET /api/v1/sessions/a/performance", "").Into(t, &report)
	const gap = 3 * tacho.Second // The drive has one in its middle, which is not recorded time.
	share := float64(drive.Times[400]) / float64(drive.Times[1000]-gap)
	if len(report.Partial) != 1 || math.Abs(report.Partial["away"]-share) > 1e-9 {
		t.Errorf("the partial measures are %v", report.Partial)
	}
	s.Ask(t, "GET /sessions/a", "").Is(t, 200, "Away</strong> is taken from only 40% of the drive")
	s.Ask(t, "GET /scenarios?scenario=town&measure=away", "").Is(t, 200, "away is taken from under 90% of the drive")
}
