package pages_test

import (
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestOnlyWhatIsReportedIsAStrength(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for driver, c := range map[string]struct {
		reports   []string
		collision bool
	}{"silent": {}, "reporting": {[]string{"collision"}, true}} {
		drive := testkit.Drive(driver, 4000, 1)
		drive.Session.Driver = driver
		drive.Session.Reports = c.reports
		drive.Marks = nil
		s.Send(t, drive)
		_, strengths, _ := strings.Cut(s.Ask(t, "GET /drivers?name="+driver, "").Is(t, 200).Body, `id="strengths"`)
		_, checked, _ := strings.Cut(s.Ask(t, "GET /sessions/"+driver, "").Is(t, 200).Body, "Checked: ")
		checked, _, _ = strings.Cut(checked, "</p>")
		for _, text := range []string{strengths, checked} {
			if strings.Contains(text, "Collision") != c.collision || strings.Contains(text, "Red light") || !strings.Contains(text, "Harsh") {
				t.Errorf("%s has %s", driver, text)
			}
		}
	}
}

func TestTheReportSaysThatADriveNeverFinished(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive := testkit.Drive("a", 4000, 1)
	drive.Marks = []tacho.Mark{{Kind: "start"}}
	s.Send(t, drive)
	s.Ask(t, "GET /sessions/a", "").Is(t, 200, "The pass mark is 80. The drive started and never finished.")
	s.Ask(t, "GET /api/v1/sessions/a/performance", "").Is(t, 200, `"unfinished":true`)
	s.Ask(t, "GET /api/v1/sessions/a", "").Is(t, 200, "started and never finished")
}

func TestEachWayOutSaysWhyThereIsNoScore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lossy := testkit.Drive("lossy", 4000, 1)
	lossy.Marks = []tacho.Mark{{T: tacho.Second, Kind: tacho.MarkLost}}
	crashed := testkit.Drive("crashed", 4000, 1)
	crashed.Marks = []tacho.Mark{{T: tacho.Second, Kind: "collision"}}
	crashed.Last = true
	crashed.Interrupted = true
	s.Publish(t, crashed)
	s.Send(t, lossy)

	const why = "part of the recording was lost"
	s.Ask(t, "GET /api/v1/sessions/lossy/performance", "").Is(t, 200, why)
	s.Ask(t, "GET /api/v1/export/performance?format=csv&session=lossy", "").Is(t, 200, ",why_no_score", why)
	s.Ask(t, "GET /sessions/crashed", "").Is(t, 200, "the drive was interrupted. The faults in what was recorded fail it")
}

func TestAnImpossibleSpeedIsInNoFigureAndNoAxis(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Send(t, &tacho.Batch{
		Session: testkit.Header("a"),
		Times:   []tacho.Micros{0, tacho.Second, 2 * tacho.Second, 3 * tacho.Second, 4 * tacho.Second},
		Columns: []tacho.Column{{Channel: tacho.DefaultChannel(tacho.Speed), Values: []float64{14, 14, 25000, 15, 15}}},
	})
	s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200, `"max_speed_mps":15,`, `"distance_m":58,`)
	s.Ask(t, "GET /api/v1/aggregates?by=all", "").Is(t, 200, `"distance_m":58,`)
	s.Ask(t, "GET /sessions/a", "").Is(t, 200, "At 0:02.0: An impossible speed is left out", "54 km/h", ">60</text>")
}

func TestADriveThatLostDataShowsNoStrength(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for driver, kind := range map[string]string{"whole": tacho.MarkWarning, "lossy": tacho.MarkLost} {
		drive := testkit.Drive(driver, 4000, 1)
		drive.Session.Driver = driver
		drive.Session.Reports = []string{"collision"}
		drive.Marks = []tacho.Mark{{T: tacho.Second, Kind: kind}}
		s.Send(t, drive)
		_, strengths, _ := strings.Cut(s.Ask(t, "GET /drivers?name="+driver, "").Is(t, 200).Body, `id="strengths"`)
		if strings.Contains(strengths, "Collision") != (driver == "whole") {
			t.Errorf("%s has %s", driver, strengths)
		}
	}
}

func TestACollisionAfterTheLastSampleFailsTheDrive(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	drive := testkit.Drive("a", 4000, 1)
	drive.Marks = []tacho.Mark{{T: drive.Times[3999] + tacho.Second/60, Kind: "collision"}}
	s.Send(t, drive)
	s.Ask(t, "GET /api/v1/sessions?tag=failed", "").Is(t, 200, `"id":"a"`)
	s.Ask(t, "GET /sessions/a", "").Is(t, 200, "You had a collision")
}
