package archive_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

func stored(t *testing.T, s *rig.Ingester, drive *tacho.Batch) *rig.Ingester {
	t.Helper()
	for _, b := range testkit.Cut(drive, testkit.Every(500)) {
		if !s.Deliver(t, b) {
			t.Fatalf("batch %d is not taken", b.Seq)
		}
	}
	return s
}

func load(t *testing.T, s *rig.Ingester, id string) *session.Result {
	t.Helper()
	r, err := s.Load(t.Context(), id, session.Everything)
	testkit.Check(t, err)
	return r
}

func correct(t *testing.T, s *rig.Ingester, id string, c journal.Correction) int {
	t.Helper()
	entry, err := s.AppendEdit(t.Context(), id, journal.Edit{Author: "i-1", Correction: c})
	testkit.Check(t, err)
	return entry.N
}

func pick[T any](r *rand.Rand, items []T) (item T) {
	if len(items) > 0 {
		item = items[r.IntN(len(items))]
	}
	return item
}

// randomEdit mostly names what the session has now. n is the length of its journal.
func randomEdit(r *rand.Rand, now *session.Result, n int, undone []int) (e journal.Edit) {
	at := func() float64 { return float64(r.IntN(int(now.Session.Duration*100))) / 100 }
	mark, fault, event := pick(r, now.Trainee.Marks), pick(r, now.Performance.Faults), pick(r, now.Trainee.Events)
	switch r.IntN(13) {
	case 0:
		e.Note = &journal.Note{T: at(), Text: "look"}
	case 1:
		e.AddMark = &journal.AddMark{T: at(), Kind: pick(r, []string{"hazard", "start", "finish", "collision"})}
	case 2:
		if named := (journal.AddMark{T: mark.T.Seconds(), Kind: mark.Kind}); r.IntN(3) > 0 {
			e.MoveMark = &journal.MoveMark{AddMark: named, To: at()}
		} else {
			e.RemoveMark = &named
		}
	case 3:
		e.AddFault = &journal.AddFault{T: at(), Kind: pick(r, []string{"tailgating", "mirror"}), Severity: perf.Minor}
	case 4, 5:
		e.DismissFault = &journal.DismissFault{T: fault.T, Kind: fault.Kind, Reason: "unfair"}
	case 6:
		e.Trim = &journal.Trim{Start: at() / 3, End: pick(r, []float64{0, now.Session.Duration - at()/3})}
	case 7:
		e.CorrectEvent = &journal.CorrectEvent{Channel: "gear", T: pick(r, []float64{at(), event.T.Seconds()}), Value: new(fmt.Sprint(r.IntN(3)))}
	case 8:
		e.CorrectEvent = pick(r, []*journal.CorrectEvent{{Remove: true}, {To: new(event.T.Seconds() + r.Float64())}})
		e.CorrectEvent.Channel, e.CorrectEvent.T = "gear", event.T.Seconds()
	case 9:
		e.Driver, e.AddTags, e.Tolerances = new("d-2"), []string{"seen"}, map[string]float64{"position_x": r.Float64()}
	case 10, 11:
		e.Undo = 1 + r.IntN(n+1)
	default:
		e.Redo = max(pick(r, undone), 1)
	}
	return e
}

func TestEditsUndoneGiveTheOriginalAndARebuildGivesTheSame(t *testing.T) {
	t.Parallel()
	service, kinds := rig.NewIdle(t).InFolder, map[string]int{}
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 8))
		s := stored(t, service(t.TempDir(), disk.OS{}), testkit.Scene("a", 1500, seed))
		original, batches := rig.Essence(t, load(t, s, "a")), testkit.Snapshot(t, s.Store().Blobs().LocalPath("sessions/a/batches"))
		var undone []int
		for n := 0; n < 16; {
			before := load(t, s, "a")
			switch entry, err := s.AppendEdit(t.Context(), "a", randomEdit(r, before, n, undone)); {
			case err == nil:
				if n = entry.N; entry.Undo > 0 {
					undone = append(undone, entry.Undo)
				}
				kinds[strings.Fields(entry.Summary(nil))[0]]++
			case !errors.Is(err, archive.ErrInvalid):
				t.Fatal(err)
			case !reflect.DeepEqual(before, load(t, s, "a")):
				t.Fatalf("seed %d: a refused edit changed the session: %v", seed, err)
			}
		}
		edited := load(t, s, "a")
		if rig.Essence(t, edited) == original {
			t.Fatalf("seed %d: the edits changed nothing", seed)
		}
		for name := range edited.Session.Files {
			testkit.Check(t, os.Remove(s.Store().Blobs().LocalPath("sessions/a/"+name)))
		}
		_, err := s.Rebuild(t.Context(), "a", archive.Rebuild{})
		if rebuilt := load(t, s, "a"); err != nil || !reflect.DeepEqual(rebuilt, edited) || len(s.Verify("a")) > 0 {
			t.Fatalf("seed %d: the rebuild differs: %v", seed, err)
		}
		entries, err := s.Journal("a")
		testkit.Check(t, err)
		entries = slices.DeleteFunc(entries, func(e journal.Entry) bool { return e.Undone || e.Undo+e.Redo > 0 })
		for _, step := range []struct {
			edit func(n int) journal.Edit
			want string
		}{
			{func(n int) journal.Edit { return journal.Edit{Undo: n} }, original},
			{func(n int) journal.Edit { return journal.Edit{Redo: n} }, rig.Essence(t, edited)},
		} {
			for _, i := range r.Perm(len(entries)) {
				testkit.Check(t, s.Edit(t.Context(), "a", step.edit(entries[i].N)))
			}
			if rig.Essence(t, load(t, s, "a")) != step.want || !reflect.DeepEqual(batches, testkit.Snapshot(t, s.Store().Blobs().LocalPath("sessions/a/batches"))) {
				t.Fatalf("seed %d: %+v of every edit gives another session", seed, step.edit(1))
			}
		}
	}
	for _, kind := range []string{"Note", "Hazard", "The", "Added", "Dismissed", "Trimmed", "Driver", "Undid", "Redid"} {
		if kinds[kind] == 0 {
			t.Errorf("no edit began with %s: %v", kind, kinds)
		}
	}
}

// lesson has a harsh braking from about 2 s to 4 s, and so a score of 97.
func lesson() *tacho.Batch {
	b := &tacho.Batch{Session: testkit.Header("a"), Columns: []tacho.Column{{Channel: tacho.DefaultChannel(tacho.Speed)}}}
	for s, speed := range []float64{20, 20, 20, 14, 8, 8, 8, 8, 8, 8, 8, 8, 8} {
		b.Times, b.Columns[0].Values = append(b.Times, tacho.Micros(s)*tacho.Second), append(b.Columns[0].Values, speed)
	}
	for i, gear := range []string{"4", "3", "2"} {
		b.Events = append(b.Events, tacho.Event{T: tacho.Micros(3*i) * tacho.Second, Channel: tacho.Gear, Value: gear})
	}
	b.Marks = []tacho.Mark{{T: 9 * tacho.Second, Kind: "junction", Label: "north"}}
	return b
}

func outline(r *session.Result) string {
	p, run := r.Performance, r.Trainee.Curves[0].Runs[0]
	return fmt.Sprintf("%v %gs %gm %v..%v %v %v", *p.Score, *p.CompletionTime, *p.Distance, run[0].T.Seconds(), run[len(run)-1].T.Seconds(), r.Trainee.Events, r.Trainee.Marks)
}

func TestEachCorrection(t *testing.T) {
	t.Parallel()
	const gears, junction = "[{0 gear 4} {3000000 gear 3} {6000000 gear 2}]", "{9000000 junction north}"
	const driven = "97 12s 132m 0..12 " + gears + " [" + junction + "]"
	s := stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), lesson())
	event := func(at float64, e journal.CorrectEvent) journal.Correction {
		e.Channel, e.T = "gear", at
		return journal.Correction{CorrectEvent: &e}
	}
	for want, c := range map[string]journal.Correction{
		driven:                        {Note: &journal.Note{T: 1, End: 2, Text: "x"}},
		"100 12s 132m 0..12 " + gears: {DismissFault: &journal.DismissFault{Kind: "harsh_braking", T: 3, Reason: "x"}},
		"87 12s 132m":                 {AddFault: &journal.AddFault{Kind: "mirror", T: 5, Severity: perf.Serious}},
		"100 7s 56m 4.5..11.5 [{4500000 gear 3} {6000000 ge": {Trim: &journal.Trim{Start: 4.5, End: 11.5}},
		"97 8s 100m 0..8 " + gears + " []":                   {Trim: &journal.Trim{End: 8}},
		"97 10s 116m 0..12 " + gears + " [" + junction:       {AddMark: &journal.AddMark{T: 10, Kind: "finish"}},
		"[{1000000 junction north}]":                         {MoveMark: &journal.MoveMark{AddMark: journal.AddMark{T: 9.04, Kind: "junction"}, To: 1}},
		"132m 0..12 " + gears + " []":                        {RemoveMark: &journal.AddMark{T: 9, Kind: "junction"}},
		"[{0 gear 4} {3000000 gear 2}] ":                     event(3.01, journal.CorrectEvent{Value: new("2")}),
		"[{0 gear 4} {6000000 gear 2}] ":                     event(3, journal.CorrectEvent{Remove: true}),
		"{2500000 gear 3} {6000000 gear 2}] ":                event(3, journal.CorrectEvent{To: new(2.5)}),
		"{6000000 gear 2} {8000000 gear 1}] ":                event(8, journal.CorrectEvent{Value: new("1")}),
	} {
		n := correct(t, s, "a", c)
		asDriven, err := s.Load(t.Context(), "a", session.Parts{Curves: true, Events: true, Performance: true, AsDriven: true})
		testkit.Check(t, err)
		if got := outline(load(t, s, "a")); !strings.Contains(got, want) || outline(asDriven) != driven {
			t.Errorf("got %s and as driven %s; want %s", got, outline(asDriven), want)
		}
		testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Undo: n}))
	}
}

func TestWrongEditsAreRefusedAndChangeNothing(t *testing.T) {
	t.Parallel()
	s := stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), lesson())
	correct(t, s, "a", journal.Correction{Trim: &journal.Trim{Start: 1}})
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Undo: correct(t, s, "a", journal.Correction{Note: &journal.Note{Text: "x"}})}))
	before := testkit.Snapshot(t, s.Store().Blobs().LocalPath("sessions"))
	type c = journal.Correction
	wrong := map[string]journal.Edit{
		"no edit 9": {Undo: 9}, "already undone": {Undo: 2}, "is not undone": {Redo: 1}, "itself an undo": {Undo: 3},
		"no attachment": {RemoveAttachment: "map"},
	}
	for want, correction := range map[string]c{
		"12.5 s is outside the drive": {Note: &journal.Note{T: 1, End: 12.5, Text: "x"}},
		"-1 s is outside":             {AddMark: &journal.AddMark{T: -1, Kind: "x"}},
		"1e+300 s is outside":         {Trim: &journal.Trim{End: 1e300}},
		"as it is trimmed":            {AddFault: &journal.AddFault{T: 0.5, Kind: "x", Severity: perf.Minor}},
		"note.text: is missing":       {Note: &journal.Note{Text: " "}},
		"note.end: is before":         {Note: &journal.Note{T: 2, End: 1, Text: "x"}},
		"add_mark.kind":               {AddMark: &journal.AddMark{}},
		"add_fault.severity":          {AddFault: &journal.AddFault{T: 2, Kind: "x", Severity: "off"}},
		"reason: is missing":          {DismissFault: &journal.DismissFault{Kind: "harsh_braking", T: 3}},
		`no "harsh_braking" fault`:    {DismissFault: &journal.DismissFault{Kind: "harsh_braking", T: 8, Reason: "x"}},
		`no "junction" mark at 8 s`:   {MoveMark: &journal.MoveMark{AddMark: journal.AddMark{T: 8, Kind: "junction"}, To: 2}},
		"must be after start":         {Trim: &journal.Trim{Start: 5, End: 5}},
		"leaves nothing":              {Trim: &journal.Trim{Start: 12}},
		`no state "gears"`:            {CorrectEvent: &journal.CorrectEvent{Channel: "gears", T: 3, Remove: true}},
		"does not change at 4 s":      {CorrectEvent: &journal.CorrectEvent{Channel: "gear", T: 4, Remove: true}},
		"cannot move past":            {CorrectEvent: &journal.CorrectEvent{Channel: "gear", T: 3, To: new(7.0)}},
		"must be -1 (reverse)":        {CorrectEvent: &journal.CorrectEvent{Channel: "gear", T: 3, Value: new("R")}},
		"one correction":              {Trim: &journal.Trim{}, Note: &journal.Note{Text: "x"}},
	} {
		wrong[want] = journal.Edit{Correction: correction}
	}
	for want, e := range wrong {
		if err := s.Edit(t.Context(), "a", e); !errors.Is(err, archive.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if !reflect.DeepEqual(before, testkit.Snapshot(t, s.Store().Blobs().LocalPath("sessions"))) {
		t.Error("the files changed")
	}
}

func TestADismissalIsSkippedWhileItsFaultIsGone(t *testing.T) {
	t.Parallel()
	s := stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), lesson())
	correct(t, s, "a", journal.Correction{DismissFault: &journal.DismissFault{Kind: "harsh_braking", T: 3, Reason: "a dog"}})
	for _, c := range []struct {
		limit   string
		skipped int
	}{{"7", 1}, {"3", 0}} { // the second finds it again, a little longer
		rules, err := perf.ParseRules([]byte("harsh_braking_mps2: " + c.limit))
		testkit.Check(t, err)
		change, err := s.Rebuild(t.Context(), "a", archive.Rebuild{Rules: rules})
		testkit.Check(t, err)
		entries, err := s.Journal("a")
		r := load(t, s, "a")
		if err != nil || len(change.Skipped) != c.skipped || len(r.Session.Skipped) != c.skipped || (entries[0].Skipped != "") != (c.skipped > 0) ||
			len(r.Performance.Dismissed) != 1-c.skipped || *r.Performance.Score != 100 {
			t.Errorf("a limit of %s: %v, %+v, %+v", c.limit, err, change, r.Performance)
		}
	}
}

// Each has a store of its own, as on two machines.
func TestInstructorsWhoEditAtOnceAllKeepTheirEdits(t *testing.T) {
	t.Parallel()
	service, dir := rig.NewIdle(t).InFolder, t.TempDir()
	s := stored(t, service(dir, disk.OS{}), lesson())
	var editing sync.WaitGroup
	for _, own := range []*rig.Ingester{s, s, service(dir, disk.OS{}), service(dir, disk.OS{})} {
		editing.Go(func() {
			for i := range 5 {
				if err := own.Edit(t.Context(), "a", journal.Edit{Correction: journal.Correction{AddFault: &journal.AddFault{T: float64(i), Kind: "x", Severity: perf.Minor}}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	editing.Wait()
	if r := load(t, s, "a"); len(r.Performance.Faults) != 21 || *r.Performance.AsDriven.Score != 97 || len(s.Verify("a")) > 0 {
		t.Errorf("%+v", r.Performance)
	}
}

func TestARebuildThatFailsLeavesTheLastGoodResult(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	rules, err := perf.ParseRules([]byte("minor_points: 5"))
	testkit.Check(t, err)
	for n, failures := 0, 0; ; n++ {
		d := testkit.NewDisk(t)
		s := stored(t, service(d.Dir, d), lesson())
		d.FailAfter(n)
		_, err := s.Rebuild(t.Context(), "a", archive.Rebuild{Rules: rules})
		want := 95.0
		if err != nil {
			want, failures = 97, failures+1
		}
		if got := *load(t, service(d.AfterPowerCut(t, false), disk.OS{}), "a").Performance.Score; got != want {
			t.Errorf("operation %d: the score is %v after %v", n, got, err)
		}
		if !d.Failed() {
			if failures == 0 {
				t.Error("no rebuild failed")
			}
			return
		}
	}
}
