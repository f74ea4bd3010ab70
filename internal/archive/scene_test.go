package archive_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
)

func TestASceneIsTheSameHoweverItsBatchesCome(t *testing.T) {
	t.Parallel()
	s := stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), testkit.Scene("a", 2000, 1))
	want := load(t, s, "a")
	p, trailer := want.Performance, want.Session.Child("trailer")
	if len(want.Children) != 3 || trailer.Parent != "lorry" || trailer.Samples != 200 || len(want.Children[2].Curves) != 2 || len(want.Children[0].Marks) != 1 ||
		p.MinHeadwayAt.RoadUser != "trailer" || !slices.ContainsFunc(p.Faults, func(f perf.Fault) bool { return f.Kind == "tailgating" }) {
		t.Fatalf("%+v\n%+v", want.Session, p)
	}
	for seed := range uint64(5) {
		r, id := rand.New(rand.NewPCG(seed, 3)), fmt.Sprint("s", seed)
		batches := testkit.Cut(testkit.Scene(id, 2000, 1), func() int { return 1 + r.IntN(400) })
		for _, i := range slices.Concat(r.Perm(len(batches)), r.Perm(len(batches))[:2]) {
			s.Deliver(t, batches[i])
		}
		if rig.Essence(t, load(t, s, id)) != rig.Essence(t, want) || len(s.Verify(id)) > 0 {
			t.Errorf("seed %d differs: %v", seed, s.Verify(id))
		}
	}
	path := store.CurvesPath("a", "lorry")
	testkit.Check(t, os.WriteFile(s.Store().Blobs().LocalPath(path), []byte("torn"), 0o600))
	if found := s.Verify("a"); len(found) != 1 || !strings.HasPrefix(found[0].Error(), path) || rig.Essence(t, load(t, s, "a")) != rig.Essence(t, want) {
		t.Errorf("a damaged scene: %v", found)
	}
}

func TestATreeThatBreaksTheRulesAcrossBatchesIsSetAside(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	in := b.Ingest(t, rig.Options{})
	users := func(from, n int, chained bool) (out []tacho.Track) {
		for i := from; i < from+n; i++ {
			u := tacho.RoadUser{ID: fmt.Sprint("u", i)}
			if chained && i > 0 {
				u.Parent = fmt.Sprint("u", i-1)
			}
			out = append(out, tacho.Track{RoadUser: u})
		}
		return out
	}
	for want, children := range map[string][2][]tacho.Track{
		"1000":    {users(0, 600, false), users(600, 401, false)},
		"deeper":  {users(0, 10, true), users(10, 7, true)},
		"change":  {users(0, 2, false), users(1, 1, true)},
		"earlier": {users(0, 1, false), users(5, 1, true)},
		"back":    {{{RoadUser: tacho.RoadUser{ID: "u"}, Times: []tacho.Micros{5}}}, {{RoadUser: tacho.RoadUser{ID: "u"}, Times: []tacho.Micros{4}}}},
	} {
		batches := testkit.Cut(testkit.Drive(want, 200, 1), testkit.Every(100))
		batches[0].Children, batches[1].Children = children[0], children[1]
		b.Publish(t, batches...)
		b.Drain(t)
		if n, r := b.Notice(t, want, "d1"), in.Result(t, want); !strings.Contains(n.Error, "children") || !strings.Contains(n.Error, want) || r.Session.Samples != 100 || len(r.Children) != len(children[0]) {
			t.Errorf("%s: %+v, with %d road users", want, n, len(r.Children))
		}
	}
	other := testkit.Scene("a", 200, 1)
	b.Send(t, other)
	other.Children[0].Columns[0].Values[3]++
	if b.Send(t, other); !strings.Contains(b.Notice(t, "a", "d1").Error, "other samples") {
		t.Error("a repeat with other traffic is taken")
	}
}

// forkOf returns the batches of a drive from sample 600 on, as a fork.
func forkOf(original string, drive *tacho.Batch) []*tacho.Batch {
	batches := testkit.Cut(drive, testkit.Every(300))[2:]
	for i, b := range batches {
		b.Seq, b.Session.Fork = i, &tacho.Fork{ID: original, T: drive.Times[600]}
	}
	return batches
}

func TestAForkIsOneDriveAndOutlivesItsOriginal(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	in := b.Ingest(t, rig.Options{})
	// The original is the wanted drive up to sample 600, and another after it.
	original, other := testkit.Scene("original", 1500, 1), testkit.Scene("x", 1500, 2)
	copy(original.Columns[0].Values[600:], other.Columns[0].Values[600:])
	original.Marks = append(original.Marks, tacho.Mark{T: original.Times[1400], Kind: "collision"})
	original.Tags = []string{"failed"}
	b.Send(t, original, testkit.Scene("whole", 1500, 1))
	before := testkit.Snapshot(t, in.Store().Blobs().LocalPath("sessions/original"))

	batches := forkOf("original", testkit.Scene("again", 1500, 1))
	slices.Reverse(batches)
	b.Publish(t, batches...)
	b.Drain(t)
	want := rig.Essence(t, in.Result(t, "whole"))
	if n := b.Notice(t, "again", "d1"); n.Status != tacho.Complete || n.Batches != 3 || n.Samples != 900 || rig.Essence(t, in.Result(t, "again")) != want {
		t.Errorf("the fork is not the whole drive: %+v", n)
	}
	if !reflect.DeepEqual(before, testkit.Snapshot(t, in.Store().Blobs().LocalPath("sessions/original"))) {
		t.Error("the original changed")
	}
	testkit.Check(t, in.Purge(t.Context(), "original"))
	b.Publish(t, forkOf("again", testkit.Scene("third", 1500, 1))...)
	b.Drain(t)
	testkit.Check(t, os.Remove(in.Store().Blobs().LocalPath(store.CurvesPath("again", ""))))
	for id, origins := range map[string]string{"again": "[original]", "third": "[again original]"} {
		if r := in.Result(t, id); rig.Essence(t, r) != want || fmt.Sprint(r.Session.Origins) != origins || len(in.Verify(id)) > 0 {
			t.Errorf("%s after the purge: %v, %v", id, r.Session.Origins, in.Verify(id))
		}
	}
	testkit.Check(t, os.Remove(in.Store().Blobs().LocalPath("sessions/again/origin/00000000.batch")))
	if found := in.Verify("again"); len(found) != 1 || rig.Essence(t, in.Result(t, "again")) != want {
		t.Errorf("with its copy gone: %v", found)
	}
}

func TestAForkStartsWithTheCorrectionsBeforeItsMoment(t *testing.T) {
	t.Parallel()
	s := stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), testkit.Scene("a", 1500, 1))
	for _, c := range []journal.Correction{
		{Note: &journal.Note{T: 20, Text: "after"}},
		{AddFault: &journal.AddFault{T: 3, Kind: "mirror", Severity: perf.Minor}},
		{DismissFault: &journal.DismissFault{T: 3, Kind: "mirror", Reason: "x"}},
		{Trim: &journal.Trim{Start: 2, End: 15}},
		{Note: &journal.Note{T: 4, Text: "before"}},
	} {
		correct(t, s, "a", c)
	}
	for _, b := range forkOf("a", testkit.Scene("b", 1500, 1)) {
		s.Deliver(t, b)
	}
	r := load(t, s, "b")
	if *r.Session.Trim != (journal.Trim{Start: 2, End: r.Session.Duration}) || len(r.Notes) != 1 || r.Notes[0].Text != "before" || len(r.Performance.Dismissed) != 1 || len(r.Session.Skipped) > 0 {
		t.Errorf("%+v, %+v", r.Session, r.Notes)
	}
}

func TestCorrectionsThatCrossAForksMoment(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	mark := func(from, to float64) journal.Correction {
		return journal.Correction{MoveMark: &journal.MoveMark{AddMark: journal.AddMark{T: from, Kind: "junction"}, To: to}}
	}
	gear := func(from, to float64) journal.Correction {
		return journal.Correction{CorrectEvent: &journal.CorrectEvent{Channel: "gear", T: from, To: &to}}
	}
	dismissal := journal.Correction{DismissFault: &journal.DismissFault{Kind: "harsh_braking", T: 3, Reason: "x"}}
	for _, c := range []struct {
		at    int
		edits []journal.Correction
		want  string
	}{
		{7, []journal.Correction{{AddFault: &journal.AddFault{T: 5, End: 9, Kind: "x", Severity: perf.Serious}}}, "87 "},
		{7, []journal.Correction{mark(9, 2)}, "[{2000000 junction north}]"},
		{10, []journal.Correction{mark(9, 11)}, "gear 2}] []"},
		{5, []journal.Correction{gear(6, 4)}, "{4000000 gear 2}] "},
		{4, []journal.Correction{gear(3, 5)}, "[{0 gear 4}] "},
		{7, []journal.Correction{dismissal}, "100 12s"},
		{3, []journal.Correction{dismissal}, "97 12s"}, // the braking goes on in the new drive
		{5, []journal.Correction{{Trim: &journal.Trim{Start: 8}}}, "100 7s 56m 5..12"},
	} {
		s := stored(t, service(t.TempDir(), disk.OS{}), lesson())
		for _, e := range c.edits {
			correct(t, s, "a", e)
		}
		fork := lesson()
		fork.Session.ID, fork.Session.Fork, fork.Last = "b", &tacho.Fork{ID: "a", T: fork.Times[c.at]}, true
		fork.Times, fork.Columns[0].Values, fork.Events, fork.Marks = fork.Times[c.at:], fork.Columns[0].Values[c.at:], nil, nil
		if s.Deliver(t, fork); !strings.Contains(outline(load(t, s, "b")), c.want) {
			t.Errorf("got %s, want %s", outline(load(t, s, "b")), c.want)
		}
	}
}

func TestAForkHasItsOriginalsRulesAndHeader(t *testing.T) {
	t.Parallel()
	original := testkit.Scene("a", 1500, 1)
	original.Session.Metadata, original.Session.MaxGap = []byte(`{"length_m":10}`), 5*tacho.Second
	s := stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), original)
	rules, err := perf.ParseRules([]byte("scenarios: {town: {serious_points: 1}}"))
	testkit.Check(t, err)
	_, err = s.Rebuild(t.Context(), "a", archive.Rebuild{Rules: rules})
	testkit.Check(t, err)
	for _, b := range forkOf("a", testkit.Scene("b", 1500, 1)) {
		b.Session.Driver, b.Session.Scenario = "", ""
		s.Deliver(t, b)
	}
	if rig.Essence(t, load(t, s, "b")) != rig.Essence(t, load(t, s, "a")) {
		t.Error("the same samples are scored another way")
	}
}

func TestAForkOfNothingIsRefusedAndOneOfARecordingWaits(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	in := b.Ingest(t, rig.Options{})
	b.Send(t, testkit.Drive("short", 100, 1), testkit.Drive("gone", 1500, 1))
	testkit.Check(t, in.Purge(t.Context(), "gone"))
	slow := testkit.Cut(testkit.Drive("slow", 1500, 1), testkit.Every(1000))
	b.Publish(t, slow[0])
	reasons := map[string]string{"short": "after the end", "gone": "was purged", "never": "there is no session never", "slow": ""}
	for original := range reasons {
		b.Publish(t, forkOf(original, testkit.Drive("of-"+original, 900, 1))...)
	}
	testkit.Eventually(t, "all but the one that waits", func() bool { return b.Backlog(t) == 1 })
	b.Publish(t, slow[1])
	b.Drain(t)
	for original, reason := range reasons {
		if n := b.Notice(t, "of-"+original, "d1"); !strings.Contains(n.Error, reason) || (n.Status == tacho.Complete) != (reason == "") {
			t.Errorf("%s: %+v", original, n)
		}
	}
}

func TestAPowerCutAtEveryWriteOfAForkLosesNothing(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	fork := forkOf("a", testkit.Drive("b", 900, 1))[0]
	for n, finished := 0, false; !finished; n++ {
		d := testkit.NewDisk(t)
		s := stored(t, service(d.Dir, d), testkit.Drive("a", 900, 1))
		d.FailAfter(n)
		acked := s.Deliver(t, fork)
		finished = !d.Failed()
		after := service(d.AfterPowerCut(t, false), disk.OS{})
		if !acked && !after.Deliver(t, fork) || rig.Essence(t, load(t, after, "b")) != rig.Essence(t, load(t, after, "a")) {
			t.Fatalf("operation %d: the fork differs", n)
		}
	}
}
