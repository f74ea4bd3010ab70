package archive_test

import (
	"context"
	"errors"
	"fmt"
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

// These tests hold that work follows what is new, by counting its steps.

func deliverAll(t *testing.T, s *rig.Ingester, batches []*tacho.Batch) {
	t.Helper()
	for _, batch := range batches {
		if !s.Deliver(t, batch) {
			t.Fatalf("batch %d is not taken", batch.Seq)
		}
	}
}

func expectWork(t *testing.T, s *rig.Ingester, what string, read, fitted, measured int) {
	t.Helper()
	if got := s.TakeWork(); got.Read != read || got.Fitted != fitted || got.Measured != measured {
		t.Errorf("%s took %+v, and not %d read, %d fitted and %d measured", what, got, read, fitted, measured)
	}
}

func TestABatchCostsTheSameHoweverManyCameBeforeIt(t *testing.T) {
	t.Parallel()
	batches := testkit.Cut(testkit.Drive("a", 400, 1), testkit.Every(2))
	unfinished := batches[:len(batches)-1]
	for name, c := range map[string]struct {
		before, sent []*tacho.Batch
		ingesters    int
		silence      bool
	}{
		"in order":              {sent: unfinished, ingesters: 1},
		"between two ingesters": {sent: unfinished, ingesters: 2},
		"after a hole":          {before: batches[:1], sent: unfinished[2:], ingesters: 2},
		"after a silence":       {before: batches[:10], silence: true, sent: unfinished[10:], ingesters: 1},
		"sent again":            {before: batches, sent: unfinished, ingesters: 1},
		"sent again, unended":   {before: unfinished, silence: true, sent: unfinished[:190], ingesters: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			idle := rig.NewIdle(t)
			dir := t.TempDir()
			ingesters := []*rig.Ingester{idle.InFolder(dir, disk.OS{}), idle.InFolder(dir, disk.OS{})}[:c.ingesters]
			deliverAll(t, ingesters[0], c.before)
			if c.silence {
				_, err := ingesters[0].Refresh(t.Context(), "a", archive.StopWaiting)
				testkit.Check(t, err)
			}
			for i, batch := range c.sent {
				s := ingesters[i%c.ingesters]
				s.TakeWork()
				s.Deliver(t, batch)
				_, err := s.Summary("a") // The catalog does this after each batch.
				testkit.Check(t, err)
				work := s.TakeWork()
				isSealed := strings.HasPrefix(name, "sent again")
				if i >= c.ingesters && (work.Heads > 5 || work.Read > 0 || work.Fitted > 1 || work.Listed > 0 && !isSealed) {
					t.Fatalf("batch %d took %+v", batch.Seq, work)
				}
			}
		})
	}
}

func TestADriveIsFittedOnceAndNeverReadBack(t *testing.T) {
	t.Parallel()
	s := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	batches := testkit.Cut(testkit.Drive("a", 1000, 1), testkit.Every(100))
	batches[3], batches[5] = batches[5], batches[3]
	batches[0], batches[1] = batches[1], batches[0]
	deliverAll(t, s, batches[:9])
	expectWork(t, s, "recording", 0, 9, 0)
	s.Deliver(t, batches[9])
	expectWork(t, s, "the last batch and the seal", 0, 1, 1)
	if s.CacheBytes() != 0 {
		t.Errorf("the cache still holds %d bytes", s.CacheBytes())
	}
}

func TestReadersOfADriveInProgressShareTheirWork(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	dir := t.TempDir()
	batches := testkit.Cut(testkit.Drive("a", 1000, 1), testkit.Every(100))
	deliverAll(t, idle.InFolder(dir, disk.OS{}), batches[:6])

	s := idle.InFolder(dir, disk.OS{}) // as after a restart
	read := func(parts session.Parts) {
		var readers sync.WaitGroup
		for range 16 {
			readers.Go(func() {
				if _, err := s.Load(t.Context(), "a", parts); err != nil {
					t.Error(err)
				}
			})
		}
		readers.Wait()
	}
	hungUp, cancel := context.WithCancel(t.Context())
	cancel()
	for range 40 {
		if _, err := s.Load(hungUp, "a", session.Everything); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
	expectWork(t, s, "readers who had hung up", 0, 0, 0)

	read(session.Parts{Curves: true})
	expectWork(t, s, "the first readers after a restart", 6, 6, 0)
	read(session.Everything)
	expectWork(t, s, "readers of the report", 0, 0, 1)
	read(session.Parts{Events: true})
	expectWork(t, s, "more readers", 0, 0, 0)

	s.Deliver(t, batches[6])
	read(session.Everything)
	expectWork(t, s, "a batch and its readers", 0, 1, 1)
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Name: new("renamed")}))
	correct(t, s, "a", journal.Correction{Note: &journal.Note{T: 1, Text: "look"}})
	expectWork(t, s, "a name and a note", 0, 0, 0)
	deliverAll(t, s, batches[7:])
	expectWork(t, s, "the rest of the drive", 0, 3, 1)
}

func TestAnEditCostsWhatItTouches(t *testing.T) {
	t.Parallel()
	drive := testkit.Drive("a", 2000, 1)
	drive.Marks = append(drive.Marks, tacho.Mark{T: drive.Times[1999], Kind: "collision"})
	s := stored(t, rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{}), drive)
	const batches = 4
	curvesFile := derivedFiles(t, s)["curves.bin"]

	collision := &journal.DismissFault{T: drive.Times[1999].Seconds(), Kind: "collision", Reason: "unfair"}
	for _, step := range []struct {
		edit           journal.Edit
		read, measured int
	}{
		{edit: journal.Edit{Name: new("renamed")}},
		{edit: journal.Edit{AddTags: []string{"night"}, RemoveTags: []string{"simulated"}}},
		{edit: journal.Edit{Undo: 2}},
		{edit: journal.Edit{Video: &journal.Video{Name: "cab", URI: "file:///cab.webm"}}},
		{edit: journal.Edit{Correction: journal.Correction{Note: &journal.Note{T: 1, Text: "look"}}}},
		{edit: journal.Edit{Correction: journal.Correction{DismissFault: collision}}},
		{edit: journal.Edit{Correction: journal.Correction{AddFault: &journal.AddFault{T: 1, Kind: "mirror", Severity: perf.Minor}}}},
		{edit: journal.Edit{Correction: journal.Correction{Trim: &journal.Trim{Start: 2}}}, read: batches, measured: 1},
		{edit: journal.Edit{Correction: journal.Correction{Note: &journal.Note{T: 3, Text: "and here"}}}},
		{edit: journal.Edit{Undo: 8}},
		{edit: journal.Edit{Deleted: new(true)}},
	} {
		s.TakeWork()
		testkit.Check(t, s.Edit(t.Context(), "a", step.edit))
		load(t, s, "a")
		expectWork(t, s, fmt.Sprintf("%+v", step.edit), step.read, 0, step.measured)
	}
	if derivedFiles(t, s)["curves.bin"] != curvesFile || len(s.Verify("a")) > 0 {
		t.Errorf("the curves have changed: %v", s.Verify("a"))
	}

	s.TakeWork()
	_, err := s.Rebuild(t.Context(), "a", archive.Rebuild{})
	testkit.Check(t, err)
	expectWork(t, s, "a rebuild", batches, batches, 2) // as it is, and as it was driven
}

func TestADriveThatIsResumedIsSealedOnceMore(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	s := idle.InFolder(t.TempDir(), disk.OS{})
	batches := testkit.Cut(testkit.Drive("a", 3000, 1), testkit.Every(100))
	deliverAll(t, s, batches[:12])
	_, err := s.Refresh(t.Context(), "a", archive.StopWaiting)
	testkit.Check(t, err)
	s.TakeWork()

	deliverAll(t, s, batches[12:29])
	expectWork(t, s, "17 late batches", 0, 0, 0)
	summary, err := s.Summary("a")
	testkit.Check(t, err)
	condition, err := s.Inspect("a")
	testkit.Check(t, err)
	n := idle.Notice(t, "a", "d1")
	if summary.Session.Status != tacho.Recording || n.Status != tacho.Recording || n.Batches != 29 || condition != archive.Waiting {
		t.Errorf("meanwhile it is %s, in the condition %d, with the notice %+v", summary.Session.Status, condition, n)
	}

	s.Deliver(t, batches[29])
	expectWork(t, s, "the last batch and the seal", 30, 30, 1)
	if n := idle.Notice(t, "a", "d1"); n.Status != tacho.Complete || n.Samples != 3000 {
		t.Errorf("%+v", n)
	}
}

func TestTheCacheKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	s := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	const budget = 1 << 20
	s.SetCacheBytes(budget)
	var used []int
	for i := range 100 {
		batches := testkit.Cut(testkit.Drive(fmt.Sprint("d-", i), 4000, 1), testkit.Every(1000))
		deliverAll(t, s, []*tacho.Batch{batches[0], batches[2]})
		used = append(used, s.CacheBytes())
	}
	if most := slices.Max(used); most > budget || most < budget/2 {
		t.Errorf("it held up to %d bytes", most)
	}
}
