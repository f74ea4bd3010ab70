package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/goleak"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t testing.TB, dir string, fsys disk.FS) *Store {
	s, err := Open(dir, fsys)
	testkit.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestSavesToOnePathFinishInOrderAndCloseWaits(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	var order [3][]int
	var nested atomic.Int32
	for i := range 3 * maxQueued {
		s.Save(fmt.Sprint("a/", i%3), fmt.Append(nil, i), Replace, func(err error) {
			if data, _ := s.read(fmt.Sprint("a/", i%3)); err == nil && string(data) == fmt.Sprint(i) {
				order[i%3] = append(order[i%3], i)
			}
			if s.saveNow(fmt.Sprint("b/", i), nil, Create) == nil {
				nested.Add(1)
			}
		})
	}
	s.Close()
	for i := range 3 * maxQueued {
		if len(order[i%3]) != maxQueued || order[i%3][i/3] != i || nested.Load() != 3*maxQueued {
			t.Fatalf("callbacks ran as %v, with %d saves of their own", order, nested.Load())
		}
	}
	if err := s.saveNow("late", nil, Create); !errors.Is(err, errClosed) {
		t.Errorf("a save after closing gave %v", err)
	}
}

func TestACallbackCanSaveWhileItsOwnPathFillsTheQueue(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	full := make(chan struct{})
	var nested atomic.Int32
	for range 1 + maxQueued { // the last gets in once the first is written
		s.Save("a", nil, Replace, func(error) {
			if <-full; s.saveNow("b", nil, Replace) == nil {
				nested.Add(1)
			}
		})
	}
	close(full)
	testkit.Eventually(t, "every callback's save", func() bool { return nested.Load() == 1+maxQueued })
}

func TestTheLockHoldsOnePathAndTheQueueIsBounded(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	unlock, err := s.pathLocks.lock("held")
	testkit.Check(t, err)
	unlock()
	names, err := s.list(locksDir)
	testkit.Check(t, err)
	other := flock.New(s.Path(locksDir + "/" + names[0])) // as another process takes it
	testkit.Check(t, other.Lock())

	var done, queued atomic.Int32
	s.Save("held", nil, Replace, func(error) { done.Add(1) })
	testkit.Check(t, s.saveNow("free", nil, Create))
	var saving sync.WaitGroup
	saving.Go(func() {
		for range 2 * maxQueued {
			s.Save("held", nil, Replace, func(error) { done.Add(1) })
			queued.Add(1)
		}
	})
	testkit.Eventually(t, "a full queue", func() bool { return queued.Load() >= maxQueued-1 })
	time.Sleep(50 * time.Millisecond) // time for what must not happen
	if done.Load() != 0 || queued.Load() != maxQueued-1 {
		t.Errorf("under the lock, %d saves finished and %d were queued", done.Load(), queued.Load())
	}
	testkit.Check(t, other.Close())
	saving.Wait()
	if s.Close(); done.Load() != 2*maxQueued+1 {
		t.Errorf("%d callbacks", done.Load())
	}
}

// noLinks is a volume such as exFAT.
type noLinks struct{ disk.OS }

func (noLinks) Link(string, string) error { return errors.ErrUnsupported }

func TestCreateHasOneWinnerAmongStores(t *testing.T) {
	for _, fsys := range []disk.FS{disk.OS{}, noLinks{}} {
		dir := t.TempDir()
		var winners sync.Map
		var racing sync.WaitGroup
		for i := range 8 {
			s := open(t, dir, fsys)
			racing.Go(func() {
				if err := s.saveNow("a/b", fmt.Append(nil, i), Create); err == nil {
					winners.Store(fmt.Sprint(i), nil)
				} else if !errors.Is(err, fs.ErrExist) {
					t.Error(err)
				}
			})
		}
		racing.Wait()
		s, count := open(t, dir, fsys), 0
		data, _ := s.read("a/b")
		drafts, _ := s.list(draftsDir)
		winners.Range(func(any, any) bool { count++; return true })
		if _, ok := winners.Load(string(data)); !ok || count != 1 || len(drafts) > 0 {
			t.Errorf("%T: %d winners, content %q, drafts %v", fsys, count, data, drafts)
		}
	}
}

// The process that linked a file may have died before it synced the folders.
func TestFindingAFileMakesItDurable(t *testing.T) {
	for n := 0; ; n++ {
		d := testkit.NewDisk(t)
		first := open(t, d.Dir, d)
		d.FailAfter(n)
		if first.saveNow("a/b/c", []byte("x"), Create) == nil {
			return
		}
		d.FailAfter(-1)
		if err := open(t, d.Dir, d).saveNow("a/b/c", []byte("x"), Create); err != nil && !errors.Is(err, fs.ErrExist) {
			t.Fatal(err)
		}
		if testkit.Snapshot(t, d.AfterPowerCut(t, false))["a/b/c"] != "x" {
			t.Fatalf("lost after a crash at operation %d", n)
		}
	}
}

func TestRefusedBatchesStayWithinTheCap(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	s.refusedCap = 10_000
	for i := range 20 {
		testkit.Check(t, s.KeepRefused("../x", Refusal{Reason: fmt.Sprint("reason ", i), Body: fmt.Appendf(make([]byte, 1000), "%d", i)}))
	}
	total, kept := 0, testkit.Snapshot(t, s.Path(refusedDir))
	for name, content := range kept {
		if total += len(content); !strings.HasPrefix(name, "_invalid.") || !strings.Contains(content, "reason ") {
			t.Errorf("%s: %.80s", name, content)
		}
	}
	if total > 10_000 || total < 8000 {
		t.Errorf("%d bytes are kept", total)
	}
}

func TestOnlyOldDraftsAreRemoved(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	var drafts [2]disk.Draft
	for i := range drafts {
		u, err := s.Receive(strings.NewReader("x"))
		testkit.Check(t, err)
		drafts[i] = u.Draft
	}
	testkit.Check(t, os.Chtimes(drafts[0].Path, time.Time{}, time.Now().Add(-2*time.Hour)))
	testkit.Check(t, s.RemoveDrafts(time.Now().Add(-time.Hour)))
	if names, _ := s.list(draftsDir); len(names) != 1 || !strings.HasSuffix(drafts[1].Path, names[0]) {
		t.Errorf("left %v", names)
	}
}

func TestABatchFromBeforeScenesKeepsItsOwnIdeaOfChildren(t *testing.T) {
	body := `{"format":1,"session":{"id":"a","started_at":"2026-01-05T09:00:00Z","fork":true},"t_us":[7],"children":2}`
	file := func(flags byte) []byte {
		return finish(append(append(batchFormat.start(), flags, 1, 0, 0, 0), body...))
	}
	if b, err := decodeBatch("f", file(0)); err != nil || b.Times[0] != 7 {
		t.Error(err)
	}
	if _, err := decodeBatch("f", file(flagScene)); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}

// The fuzzer supplies a file's body, and gets a right checksum for free.
func FuzzBinaryFiles(f *testing.F) {
	drive := testkit.Drive("a", 30, 1)
	m, err := wire.Encode(drive)
	testkit.Check(f, err)
	f.Add(append([]byte{flagProtobuf, 30, 0, 0, 0}, m.Body...))
	c := curves.Fit(drive.Columns[0].Channel, tacho.DefaultMaxGap, drive.Times, drive.Columns[0].Values)
	data, err := encodeCurves(session.Track{Curves: []curves.Curve{c}}, session.Track{ID: "van", Curves: []curves.Curve{c}})
	testkit.Check(f, err)
	for n := len(data) - 4; n >= 5; n -= 7 {
		f.Add(data[5:n])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, batchErr := decodeBatch("f", finish(append(batchFormat.start(), body...)))
		_, curvesErr := decodeCurves("f", finish(append(curvesFormat.start(), body...)), session.Everything)
		for _, err := range []error{batchErr, curvesErr} {
			if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
				t.Errorf("an error of no known kind: %v", err)
			}
		}
	})
}
