package study_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

// sample is what a plain scan knows of one sample of testkit.Drive.
type sample struct {
	steering, brake, speed, t float64
	gear                      string
}

// scan returns where a condition holds for some time, by looking at every sample. It
// times them as curves do, with a repeated time a microsecond later.
func scan(drive *tacho.Batch, least tacho.Micros, holds func(sample) bool) (spans []expression.Span) {
	var s sample
	events := drive.Events
	held := false
	last := tacho.Micros(-1)
	for i, sent := range drive.Times {
		t := max(sent, last+1)
		for ; len(events) > 0 && events[0].T <= t; events = events[1:] {
			s.gear = events[0].Value
		}
		s.steering, s.brake, s.speed, s.t = drive.Columns[0].Values[i], drive.Columns[1].Values[i], drive.Columns[2].Values[i], t.Seconds()
		wasHeld := held && t-last <= tacho.DefaultMaxGap
		switch held = holds(s); {
		case held && wasHeld:
			spans[len(spans)-1].To = t
		case held:
			spans = append(spans, expression.Span{From: t, To: t})
		}
		last = t
	}
	return slices.DeleteFunc(spans, func(s expression.Span) bool { return s.To-s.From < least })
}

// condition makes up one, as text and as Go.
func condition(r *rand.Rand, drive *tacho.Batch, depth int) (string, func(sample) bool) {
	// A sample's own value is the hardest level for a curve's bound.
	i := r.IntN(len(drive.Times))
	steering, brake, speed := drive.Columns[0].Values[i], drive.Columns[1].Values[i], drive.Columns[2].Values[i]
	kinds := 7
	if depth > 0 {
		kinds = 14
	}
	switch r.IntN(kinds) {
	case 0:
		return fmt.Sprintf("speed >= %v", speed), func(s sample) bool { return s.speed >= speed }
	case 1:
		return fmt.Sprintf("abs(steering) > %v", math.Abs(steering)), func(s sample) bool { return math.Abs(s.steering) > math.Abs(steering) }
	case 2:
		return fmt.Sprintf("brake == %v", brake), func(s sample) bool { return s.brake == brake }
	case 3:
		return fmt.Sprintf("speed * brake > %v", speed*brake), func(s sample) bool { return s.speed*s.brake > speed*brake }
	case 4:
		return `gear == "2"`, func(s sample) bool { return s.gear == "2" }
	case 5:
		return fmt.Sprintf("steering == %v", steering), func(s sample) bool { return s.steering == steering }
	case 6:
		return "steering / speed > 9", func(s sample) bool { return s.steering/s.speed > 9 }
	}
	textA, a := condition(r, drive, depth-1)
	textB, b := condition(r, drive, depth-1)
	switch r.IntN(4) {
	case 0:
		return "(" + textA + " || " + textB + ")", func(s sample) bool { return a(s) || b(s) }
	case 1:
		return "(" + textA + " && !(" + textB + "))", func(s sample) bool { return a(s) && !b(s) }
	default:
		return "(" + textA + " && " + textB + ")", func(s sample) bool { return a(s) && b(s) }
	}
}

func spansOf(found study.Found, id string) (spans []expression.Span) {
	for _, moment := range found.Moments {
		if moment.Session.ID == id {
			spans = append(spans, moment.Span)
		}
	}
	return spans
}

func TestFindEqualsAPlainScan(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(8, 9))
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{})
	var drives []*tacho.Batch
	var ids []string
	// Batches of very different sizes make the guess of where a moment is a poor one.
	for i, size := range []func() int{testkit.Every(3000), testkit.Every(250), func() int { return 1 + r.IntN(30)*r.IntN(30) }} {
		drive := testkit.Drive(fmt.Sprint("d", i), 4000, uint64(i))
		batches := testkit.Cut(drive, size)
		batches[len(batches)-1].Interrupted = i == 0
		broker.Publish(t, batches...)
		drives, ids = append(drives, drive), append(ids, drive.Session.ID)
	}
	broker.Drain(t)

	moments := 0
	for range 150 {
		text, holds := condition(r, drives[r.IntN(len(drives))], 2)
		least := tacho.Micros(r.IntN(3)) * tacho.Second / 2
		found, err := study.Find(t.Context(), in.Archive, ids, study.Search{When: text, For: least, Limit: math.MaxInt})
		testkit.Check(t, err)
		for _, drive := range drives {
			if got, want := spansOf(found, drive.Session.ID), scan(drive, least, holds); !slices.Equal(got, want) {
				t.Fatalf("%s for %v in %s:\ngot  %v\nwant %v", text, least, drive.Session.ID, got, want)
			}
		}
		moments += len(found.Moments)
	}
	if moments < 1000 {
		t.Errorf("only %d moments were compared", moments)
	}
}

func TestFindTellsAMistakeFromALack(t *testing.T) {
	t.Parallel()
	rules, err := perf.ParseRules([]byte("channels: {kmh: {expr: speed * 3.6}, fast: {expr: kmh > 60}}"))
	testkit.Check(t, err)
	broker := rig.NewBroker(t)
	in := broker.Ingest(t, rig.Options{Rules: rules})
	revving := testkit.Drive("revving", 500, 2)
	revving.Columns[0].Channel = tacho.Channel{Name: "rpm"}
	revving.Events = append(revving.Events, tacho.Event{T: revving.Times[499], Channel: "aoi", Value: "phone"})
	broker.Send(t, testkit.Drive("plain", 500, 1), revving)
	find := func(ctx context.Context, when, studyText string) (study.Found, error) {
		chosen, err := study.Parse(studyText)
		testkit.Check(t, err)
		return study.Find(ctx, in.Archive, []string{"plain", "gone", "revving"}, study.Search{When: when, Study: chosen, Limit: 100})
	}

	for when, want := range map[string]string{
		"sped > 1":     `when: the drives have no channel or state "sped"; nearest: speed`,
		"rmp > 1":      "rpm",
		"kmhh > 1":     "nearest: kmh",
		`rpm == "low"`: "rpm is a number",
		"kmh":          "is a number, where a condition",
		"speed >":      "ends too soon",
	} {
		if _, err := find(t.Context(), when, ""); !errors.Is(err, study.ErrMistake) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", when, err, want)
		}
	}
	for _, c := range []struct {
		when, study, same string
		lacking           int
	}{
		{"fast", "", "speed * 3.6 > 60", 0},
		{"fast", "channels: {fast: {expr: speed > 3}}", "speed > 3", 0},
		{"rpm > 0", "", "rpm > 0 && speed > -1", 1},
	} {
		got, err := find(t.Context(), c.when, c.study)
		testkit.Check(t, err)
		want, err := find(t.Context(), c.same, "")
		testkit.Check(t, err)
		spans := spansOf(got, "revving")
		if len(spans) == 0 || !slices.Equal(spans, spansOf(want, "revving")) || got.Lacking != c.lacking || len(got.Warnings) != c.lacking {
			t.Errorf("%s: got %+v, want %+v", c.when, got, want)
		}
	}
	if found, err := find(t.Context(), "lane_offset > 1", ""); err != nil || found.Lacking != 2 {
		t.Errorf("a standard channel that no drive has gives %+v, %v", found, err)
	}

	if found, err := find(t.Context(), `aoi == "Phone"`, ""); err != nil || !strings.Contains(found.Warnings[0], "nearest: phone") {
		t.Errorf("a value that no drive has gives %+v, %v", found, err)
	}

	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := find(stopped, "speed > 1", ""); !errors.Is(err, context.Canceled) {
		t.Errorf("a search whose request has ended gives %v", err)
	}
}
