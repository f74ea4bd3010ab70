package api_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

const nowPath = "/api/v1/sessions/now"

// awaitAnswer waits until a GET has some text in its answer.
func awaitAnswer(t *testing.T, s *apitest.Site, path, part string) {
	t.Helper()
	testkit.Eventually(t, path+" with "+part, func() bool { return strings.Contains(s.Ask(t, "GET "+path, "").Body, part) })
}

// liveFaults waits until the only drive on the wall is judged up to a time, and lists its faults.
func liveFaults(t *testing.T, s *apitest.Site, seconds float64) string {
	t.Helper()
	var list api.LiveList
	testkit.Eventually(t, fmt.Sprint("faults up to ", seconds), func() bool {
		s.Ask(t, "GET /api/v1/live", "").Into(t, &list)
		return len(list.Items) == 1 && list.Items[0].JudgedTo == seconds
	})
	var faults []string
	for _, fault := range list.Items[0].Faults {
		faults = append(faults, fmt.Sprintf("%s@%.0f", fault.Kind, fault.T))
	}
	return strings.Join(faults, " ")
}

// lesson is the drive "now", at 100 Hz, so that a batch has 30 s.
type lesson struct {
	*sampler.Sampler
	record func(seconds, speed float64)
	next   int
}

func startLesson(t *testing.T, s *apitest.Site) *lesson {
	drive, record := s.DriveLive(t, "Ann")
	return &lesson{Sampler: drive, record: record}
}

// driveTo goes on at a speed that rises by 1 m/s in 100 s.
func (l *lesson) driveTo(seconds int) {
	for ; l.next <= 100*seconds; l.next++ {
		l.record(float64(l.next)/100, 10+float64(l.next)/10_000)
	}
}

func TestADriveIsFollowedFromItsStartOnAnyIngester(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	twin := s.Twin(t)
	drive := startLesson(t, s)
	drive.driveTo(5)
	testkit.Check(t, drive.Mark("off_road", ""))
	if got := liveFaults(t, s, 5); got != "off_road@5" {
		t.Errorf("before the first batch, the faults are %q", got)
	}
	s.Ask(t, "GET "+nowPath, "").Is(t, 200, `"status":"recording"`, `"driver":"Ann"`, `"samples":501`, `"duration_s":5`, `"batches":0`)
	s.Ask(t, "GET "+nowPath+"/state?t=0", "").Is(t, 200, `"position_x":1,`, `"gear":"-1"`)
	s.Ask(t, "GET "+nowPath+"/performance", "").Is(t, 200, `"kind":"off_road"`, `"score":null`)
	s.Ask(t, "GET /api/v1/sessions", "").Is(t, 200, `"items":[]`)

	// Several batches go by between two asks, so the sampler cannot give them.
	drive.driveTo(100)
	testkit.Check(t, drive.Mark("collision", ""))
	drive.driveTo(200)
	testkit.Check(t, drive.Mark("red_light", ""))
	for _, site := range []*apitest.Site{s, twin} {
		if got := liveFaults(t, site, 200); got != "off_road@5 collision@100 red_light@200" {
			t.Errorf("the faults are %q", got)
		}
		var moment api.Moment
		site.Ask(t, "GET "+nowPath+"/state?t=195", "").Into(t, &moment)
		if speed := moment.Values["speed"]; speed == nil || *speed < 11.9 || *speed > 12 || moment.States["gear"] != "-1" {
			t.Errorf("at a moment that is not saved, the state is %+v", moment)
		}
	}
}

func TestNotesAndFaultsAreTakenBeforeTheirMomentIsSaved(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	twin := s.Twin(t)
	drive := startLesson(t, s)
	drive.driveTo(5)
	testkit.Check(t, drive.Mark("collision", ""))
	liveFaults(t, twin, 5)
	liveFaults(t, s, 5)

	const post = "POST " + nowPath + "/journal"
	s.Ask(t, post+"?author=Bo", `{"note": {"t": 4, "text": "Mirrors"}}`).Is(t, 200, `"n":1`)
	s.Ask(t, post, `{"note": {"t": 3, "text": "Oops"}}`).Is(t, 200, `"n":2`)
	twin.Ask(t, post+"/2/undo", "").Is(t, 200, `"n":3`)
	s.Ask(t, post+"/2/undo", "").Is(t, 400, "already undone")
	s.Ask(t, post, `{"add_fault": {"t": 2, "kind": "observation", "severity": "minor"}}`).Is(t, 200)
	s.Ask(t, post, `{"dismiss_fault": {"t": 5, "kind": "collision", "reason": "A cone"}}`).Is(t, 200)
	s.Ask(t, post, `{"note": {"t": 6, "text": "Too soon"}}`).Is(t, 400, "outside the drive")
	s.Ask(t, post, `{"trim": {"start": 1}}`).Is(t, 409, "only notes and faults")
	testkit.Eventually(t, "the edits on the other wall", func() bool { return liveFaults(t, twin, 5) == "observation@2" })
	early := twin.Ask(t, "GET "+nowPath+"/journal", "").Is(t, 200, `"author":"Bo"`, `"undone":true`).Body

	drive.driveTo(40)
	awaitAnswer(t, s, nowPath, `"batches":1`)
	s.Drain(t)
	if adopted := s.Ask(t, "GET "+nowPath+"/journal", "").Body; adopted != early {
		t.Errorf("the journal was\n%s\nand is\n%s", early, adopted)
	}
	liveFaults(t, s, 40)
	s.Ask(t, post, `{"note": {"t": 39, "text": "Better"}}`).Is(t, 200, `"n":6`)
	s.Ask(t, post, `{"note": {"t": 41, "text": "Too soon"}}`).Is(t, 400, "lasts 40 s")

	if result := drive.Wait(context.Background()); result.Verdict != "passed" || result.Faults != 1 {
		t.Errorf("the result is %+v", result)
	}
	events := s.Ask(t, "GET "+nowPath+"/events", "").Is(t, 200, "Mirrors", "Better")
	if strings.Contains(events.Body, "Oops") {
		t.Error("a note that was undone is back")
	}
	s.Ask(t, "GET "+nowPath+"/performance", "").Is(t, 200, `"reason":"A cone"`)
	if problems := s.Ingester.Verify("now"); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestANoteGoesToNoOtherDrive(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Server.Wall.Hear("now", []byte(`{"drive": "first", "t": 3, "values": {"speed": 1}}`))
	s.Ask(t, "POST "+nowPath+"/journal", `{"note": {"t": 1, "text": "For the first"}}`).Is(t, 200)
	other := testkit.Drive("now", 4000, 1)
	other.Marks = []tacho.Mark{{T: tacho.Second, Kind: "collision"}}
	s.Publish(t, testkit.Cut(other, testkit.Every(tacho.BatchSize))[0])
	s.Drain(t)
	s.Ask(t, "GET "+nowPath+"/journal", "").Is(t, 200, `"items":[]`)
	s.Ask(t, "POST "+nowPath+"/journal", `{"note": {"t": 70, "text": "x"}}`).Is(t, 400, "outside the drive")
	// The faults of the drive that has the id are not those of the one on the wall.
	awaitAnswer(t, s, "/api/v1/live", `"faults":[],"judged_to_s":0`)
}

// A sampler of the first release sends only its state, with no token, and its batches.
func TestASamplerThatDoesNotAnswerIsFollowedByItsStatesAndBatches(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Server.Wall.Hear("now", []byte(`{"driver": "Old", "t": 3, "values": {"speed": 7}, "states": {"gear": "2"}}`))
	s.Ask(t, "GET /api/v1/live", "").Is(t, 200, `"driver":"Old"`, `"faults":[],"judged_to_s":0`)
	s.Ask(t, "GET "+nowPath, "").Is(t, 200, `"status":"recording"`, `"driver":"Old"`, `"duration_s":3`)
	s.Ask(t, "GET "+nowPath+"/state?t=3", "").Is(t, 200, `"speed":7`, `"gear":"2"`)

	drive := testkit.Drive("now", 4000, 1)
	drive.Marks = []tacho.Mark{{T: tacho.Second, Kind: "collision"}}
	first := testkit.Cut(drive, testkit.Every(tacho.BatchSize))[0]
	s.Publish(t, first)
	s.Server.Wall.Hear("now", []byte(`{"t": 70, "values": {"speed": 9}}`))
	if got := liveFaults(t, s, first.Times[len(first.Times)-1].Seconds()); got != "collision@1" {
		t.Errorf("the faults are %q", got)
	}
	awaitAnswer(t, s, nowPath+"/state?t=70", `"speed":9`)
}

func TestAForkIsFollowedWithTheFaultsOfItsOriginal(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	original := startLesson(t, s)
	original.driveTo(5)
	testkit.Check(t, original.Mark("off_road", ""))
	original.driveTo(20)
	testkit.Check(t, original.Wait(t.Context()).Err)

	header := tacho.Session{ID: "again", Fork: &tacho.Fork{ID: "now", T: 10 * tacho.Second}}
	fork, err := sampler.Start(sampler.Config{URL: s.URL, NoSpool: true, Session: header})
	testkit.Check(t, err)
	defer fork.Wait(context.Background())
	again := &lesson{next: 1000, record: func(seconds, speed float64) {
		var sample sampler.Sample
		sample.SetTime(tacho.FromSeconds(seconds).Duration())
		sample.Set(sampler.Speed, speed)
		testkit.Check(t, fork.Record(&sample))
	}}
	again.driveTo(15)
	testkit.Check(t, fork.Mark("collision", ""))
	if got := liveFaults(t, s, 15); got != "collision@15" {
		t.Errorf("before its first batch, the faults are %q", got)
	}
	again.driveTo(45)
	testkit.Eventually(t, "the original's fault", func() bool { return liveFaults(t, s, 45) == "off_road@5 collision@15" })
}

func TestAnswersThatAreNoPartsAreIgnored(t *testing.T) {
	t.Parallel()
	s := apitest.NewSite(t)
	s.Server.Wall.Hear("now", []byte(`{"drive": "d1", "t": 0}`))
	s.Ask(t, "GET "+nowPath, "").Is(t, 200)

	answer := func(drive string, batch *tacho.Batch) {
		part := wire.Part{Drive: drive, Next: wire.Place{Count: 1}, Message: wire.Message{Body: []byte("{")}}
		if batch != nil {
			var err error
			part.Message, err = wire.Encode(batch)
			testkit.Check(t, err)
		}
		s.PublishPart(t, "now", part)
	}
	withMark := func(id, kind string) *tacho.Batch {
		return &tacho.Batch{Session: testkit.Header(id), Times: []tacho.Micros{tacho.Second}, Marks: []tacho.Mark{{Kind: kind}}}
	}
	backwards := withMark("now", "collision")
	backwards.Times = []tacho.Micros{5, 4}
	answer("d1", nil)
	answer("d2", withMark("now", "collision"))
	answer("d1", withMark("other", "collision"))
	answer("d1", backwards)
	answer("d1", withMark("now", "off_road"))
	answer("d1", withMark("now", "red_light")) // It answers the same ask again.
	if got := liveFaults(t, s, 1); got != "off_road@0" {
		t.Errorf("the faults are %q", got)
	}
}
