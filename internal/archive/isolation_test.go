package archive_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// These tests hold that no session and no reader can stop another session. Each
// stops some work for good, and then waits for other work to finish.

// gate stops the measuring of each session whose id starts with "slow".
type gate struct {
	entered atomic.Int32
	open    func()
}

func newGate(t *testing.T, a *archive.Archive) *gate {
	opened := make(chan struct{})
	g := &gate{open: sync.OnceFunc(func() { close(opened) })}
	t.Cleanup(g.open)
	a.BeforeMeasuring(func(id string) {
		if strings.HasPrefix(id, "slow") {
			g.entered.Add(1)
			<-opened
		}
	})
	return g
}

func (g *gate) await(t *testing.T, count int32) {
	testkit.Eventually(t, "the slow work to start", func() bool { return g.entered.Load() >= count })
}

func awaitComplete(t *testing.T, b *rig.Broker, id string) {
	t.Helper()
	testkit.Eventually(t, id+" to be saved", func() bool { return b.Notice(t, id, "d1").Status == tacho.Complete })
}

func TestReadersThatNeverFinishStopNoDrive(t *testing.T) {
	t.Parallel()
	s := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	var readers sync.WaitGroup
	defer readers.Wait()
	stuck := make(chan struct{})
	defer close(stuck)
	var reading atomic.Bool
	var entered atomic.Int32
	reading.Store(true)
	s.BeforeMeasuring(func(string) {
		if reading.Load() {
			entered.Add(1)
			<-stuck
		}
	})

	var rest []*tacho.Batch
	for i := range 2 {
		id := fmt.Sprint("watched-", i)
		batches := testkit.Cut(testkit.Drive(id, 300, 1), testkit.Every(100))
		s.Deliver(t, batches[0])
		rest = append(rest, batches[1:]...)
		for range 20 {
			readers.Go(func() { _, _ = s.Load(t.Context(), id, session.Everything) })
		}
	}
	testkit.Eventually(t, "a reader of each drive", func() bool { return entered.Load() == 2 })
	reading.Store(false)
	// This edit waits behind the readers.
	readers.Go(func() {
		if err := s.Edit(t.Context(), "watched-0", journal.Edit{Name: new("renamed")}); err != nil {
			t.Error(err)
		}
	})
	testkit.Eventually(t, "the edit to begin", func() bool { return s.IsEditing("watched-0") })

	deliverAll(t, s, append(rest, testkit.Drive("other", 300, 1)))
	for _, id := range []string{"other", "watched-0", "watched-1"} {
		if info := load(t, s, id).Session; info.Status != tacho.Complete || info.Samples != 300 {
			t.Errorf("%s is %s, with %d samples", id, info.Status, info.Samples)
		}
	}
}

func TestTheBatchesOfAForkDoNotWaitForALongCopy(t *testing.T) {
	t.Parallel()
	s := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	batch := testkit.Drive("a", 10, 1)
	message, err := wire.Encode(batch)
	testkit.Check(t, err)
	synctest.Test(t, func(t *testing.T) {
		defer s.PretendToCopy("a", time.Now().Add(-time.Minute))()
		began := time.Now()
		s.Accept(t.Context(), batch, message, func(_ archive.Trigger, err error) {
			if waited := time.Since(began); !errors.Is(err, archive.ErrBusy) || waited > 0 {
				t.Errorf("after %v on the test's own clock: %v", waited, err)
			}
		})
	})
}

func TestLongSealsStopNoShortOne(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	var g *gate
	b.Ingest(t, rig.Options{Prepare: func(a *archive.Archive) {
		a.SetCacheBytes(0)
		a.SetShortJobBytes(50 << 10)
		g = newGate(t, a)
	}})
	defer g.open()
	for i := range 40 { // more than an ingester takes at once
		b.Publish(t, testkit.Cut(testkit.Drive(fmt.Sprint("slow-", i), 3000, 1), testkit.Every(1000))...)
	}
	g.await(t, 1)
	b.Publish(t, testkit.Drive("short", 100, 1))
	awaitComplete(t, b, "short")
	if g.entered.Load() != 1 {
		t.Errorf("%d long drives were in memory at once", g.entered.Load())
	}
	g.open()
	b.Drain(t)
	awaitComplete(t, b, "slow-39")
}

func TestBatchesThatWaitForTheirOwnSealStopNoOtherDrive(t *testing.T) {
	t.Parallel()
	b := rig.NewBroker(t)
	var g *gate
	b.Ingest(t, rig.Options{Prepare: func(a *archive.Archive) { g = newGate(t, a) }})
	defer g.open()
	batches := testkit.Cut(testkit.Drive("slow", 100, 1), testkit.Every(10))
	b.Publish(t, batches...)
	g.await(t, 1)
	for range 10 {
		b.Publish(t, batches...)
	}
	b.Publish(t, testkit.Drive("other", 100, 1))
	awaitComplete(t, b, "other")

	// One message is sealing the drive, and one stands in for all the rest.
	testkit.Eventually(t, "the repeats to be acknowledged", func() bool { return b.Backlog(t) == 2 })
	g.open()
	b.Drain(t)
	awaitComplete(t, b, "slow")
}

func TestABugInMeasuringEndsInASessionThatSaysWhy(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	s := idle.InFolder(t.TempDir(), disk.OS{})
	var broken atomic.Bool
	broken.Store(true)
	s.BeforeMeasuring(func(string) {
		if broken.Load() {
			panic("index out of range")
		}
	})
	batches := testkit.Cut(testkit.Drive("a", 900, 1), testkit.Every(300))
	deliverAll(t, s, batches[:2])
	if info := load(t, s, "a").Session; info.Status != tacho.Recording || !strings.Contains(info.Error, "out of range") {
		t.Errorf("while it is recorded: %+v", info)
	}

	deliverAll(t, s, batches[2:])
	n := idle.Notice(t, "a", "d1")
	if n.Status != tacho.Interrupted || n.Batches != 3 || n.Samples != 900 || !strings.Contains(n.Error, "out of range") {
		t.Errorf("the sampler is told %+v", n)
	}
	s.TakeWork()
	r := load(t, s, "a")
	report := r.Performance
	if len(r.Trainee.Curves) != 4 || report.Verdict() != "" || len(report.Checked) > 0 || report.Unavailable["distance_m"] == "" {
		t.Errorf("it has %d curves, and the report %+v", len(r.Trainee.Curves), report)
	}
	for _, deleted := range []bool{true, false} {
		testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Deleted: &deleted}))
	}
	expectWork(t, s, "reading, deleting and restoring it", 0, 0, 0)
	correct(t, s, "a", journal.Correction{Note: &journal.Note{T: 1, Text: "look"}})

	broken.Store(false)
	_, err := s.Rebuild(t.Context(), "a", archive.Rebuild{})
	testkit.Check(t, err)
	if r := load(t, s, "a"); r.Session.Status != tacho.Complete || r.Session.Error != "" || r.Performance.Score == nil {
		t.Errorf("after a rebuild: %+v", r.Session)
	}

	// A good result never gives way to a failed one.
	broken.Store(true)
	before := derivedFiles(t, s)
	_, rebuildErr := s.Rebuild(t.Context(), "a", archive.Rebuild{})
	trimErr := s.Edit(t.Context(), "a", journal.Edit{Correction: journal.Correction{Trim: &journal.Trim{Start: 1}}})
	for _, err := range []error{rebuildErr, trimErr} {
		if !errors.Is(err, archive.ErrInputsLost) || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("it gave %v", err)
		}
	}
	if !maps.Equal(before, derivedFiles(t, s)) {
		t.Error("the good result has changed")
	}
}

func TestASessionThatCannotEvenBeFittedKeepsItsSamples(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	s := idle.InFolder(t.TempDir(), disk.OS{})
	stored(t, s, testkit.Drive("original", 1500, 1))
	drive := testkit.Drive("a", 1500, 1)
	drive.Session.Fork = &tacho.Fork{ID: "original", T: drive.Times[1000]}
	batches := testkit.Cut(drive, testkit.Every(250))[4:]
	batches[0].Seq = 0
	batches[1].Seq = 1
	s.Deliver(t, batches[0])

	// The second batch of the fork's copy now goes back in time.
	wrong, err := s.Store().ReadCopy("a", 0)
	testkit.Check(t, err)
	wrong.Seq = 1
	testkit.Check(t, s.Store().SaveCopy(wrong))

	deliverAll(t, s, batches[1:])
	if n := idle.Notice(t, "a", "d1"); n.Batches != 2 || n.Samples != 500 || !strings.Contains(n.Error, "time goes back") {
		t.Errorf("the sampler is told %+v", n)
	}
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Deleted: new(true)}))
	_, err = s.Store().ReadBatch("a", 1)
	if info := load(t, s, "a").Session; info.Status != tacho.Deleted || err != nil {
		t.Errorf("it is %s, and its batch gives %v", info.Status, err)
	}
}

// marked returns batches that each have some marks with long labels.
func marked(batches, marks, labelBytes int) []*tacho.Batch {
	mark := tacho.Mark{Kind: "note", Label: strings.Repeat("x", labelBytes)}
	var all []*tacho.Batch
	for seq := range batches {
		batch := &tacho.Batch{Session: testkit.Header("a"), Seq: seq, Last: seq == batches-1}
		for range marks {
			batch.Marks = append(batch.Marks, mark)
		}
		all = append(all, batch)
	}
	return all
}

// changing returns batches in which a state takes one of some values at each event.
func changing(batches, values int) []*tacho.Batch {
	all := marked(batches, 0, 0)
	for _, batch := range all {
		for i := range tacho.MaxBatchEvents {
			batch.Events = append(batch.Events, tacho.Event{Channel: "wipers", Value: fmt.Sprint(i % values)})
		}
	}
	return all
}

func tagged(batches int) []*tacho.Batch {
	all := marked(batches, 0, 0)
	for _, batch := range all {
		for i := range tacho.MaxChannels {
			batch.Tags = append(batch.Tags, fmt.Sprint(batch.Seq, "-", i))
		}
	}
	return all
}

func TestASessionHasLimitsOnItsMarksEventsAndText(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		batches []*tacho.Batch
		stored  int
		reason  string
	}{
		"one batch of long labels": {marked(2, 30_000, 1000), 0, "16 MiB of text"},
		"long labels":              {marked(4, 6000, 1000), 2, "16 MiB of text"},
		"marks":                    {marked(3, 100_000, 0), 2, "200000 marks"},
		"changes":                  {changing(6, 2), 5, "500000 changes"},
		"repeats of a value":       {changing(6, 1), 6, ""},
		"tags":                     {tagged(41), 41, "10000 tags"},
	} {
		t.Run(name, func(t *testing.T) {
			idle := rig.NewIdle(t)
			s := idle.InFolder(t.TempDir(), disk.OS{})
			deliverAll(t, s, c.batches)
			inputs, err := s.Store().Inputs("a")
			testkit.Check(t, err)
			n := idle.Notice(t, "a", "d1")
			if len(inputs.Batches) != c.stored || !strings.Contains(n.Error, c.reason) || (n.Status == tacho.Complete) != (c.reason == "") {
				t.Errorf("%d batches are stored, and the sampler is told %+v", len(inputs.Batches), n)
			}
		})
	}
}

// No one process need have seen all the batches, and an earlier release had no limits.
func TestStoredBatchesOverALimitAreSetAside(t *testing.T) {
	t.Parallel()
	s := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	batches := marked(4, 6000, 1000)
	s.Deliver(t, batches[0])
	for _, batch := range batches[1:] {
		message, err := wire.Encode(batch)
		testkit.Check(t, err)
		saved := make(chan error)
		s.Store().SaveBatch(store.NewBatchFile(batch, message), blob.Create, func(err error) { saved <- err })
		testkit.Check(t, <-saved)
	}
	info, err := s.Refresh(t.Context(), "a", archive.IfDue)
	testkit.Check(t, err)
	marks := len(load(t, s, "a").Trainee.Marks)
	if info.Status != tacho.Interrupted || !strings.Contains(info.Error, "batch 2 and those after it") || marks != 12_000 {
		t.Errorf("it is %s with %d marks: %s", info.Status, marks, info.Error)
	}
}
