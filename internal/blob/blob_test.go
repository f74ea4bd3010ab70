package blob

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t testing.TB, dir string, fsys disk.FS) *Store {
	s, err := Open(dir, "main", fsys)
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
			if data, _ := s.Read(fmt.Sprint("a/", i%3)); err == nil && string(data) == fmt.Sprint(i) {
				order[i%3] = append(order[i%3], i)
			}
			if s.SaveAndWait(fmt.Sprint("b/", i), nil, Create) == nil {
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
	if err := s.SaveAndWait("late", nil, Create); !errors.Is(err, errClosed) {
		t.Errorf("a save after closing gave %v", err)
	}
}

func TestACallbackCanSaveWhileItsOwnPathFillsTheQueue(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	full := make(chan struct{})
	var nested atomic.Int32
	for range 1 + maxQueued { // the last gets in once the first is written
		s.Save("a", nil, Replace, func(error) {
			if <-full; s.SaveAndWait("b", nil, Replace) == nil {
				nested.Add(1)
			}
		})
	}
	close(full)
	testkit.Eventually(t, "every callback's save", func() bool { return nested.Load() == 1+maxQueued })
}

func TestTheLockHoldsOnePathAndTheQueueIsBounded(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	unlock := s.backend.(*folder).pathLocks.keys.Hold("held")

	var done, queued atomic.Int32
	s.Save("held", nil, Replace, func(error) { done.Add(1) })
	testkit.Check(t, s.SaveAndWait("free", nil, Create))
	var saving sync.WaitGroup
	saving.Go(func() {
		for range 2 * maxQueued {
			s.Save("held", nil, Replace, func(error) { done.Add(1) })
			queued.Add(1)
		}
	})
	testkit.Eventually(t, "a save that waits for room", func() bool {
		s.saver.mu.Lock()
		defer s.saver.mu.Unlock()
		return s.saver.unfinished-s.saver.inCallback > s.saver.queued
	})
	if done.Load() != 0 || queued.Load() != maxQueued-1 {
		t.Errorf("under the lock, %d saves finished and %d were queued", done.Load(), queued.Load())
	}
	unlock()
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
				if err := s.SaveAndWait("a/b", fmt.Append(nil, i), Create); err == nil {
					winners.Store(fmt.Sprint(i), nil)
				} else if !errors.Is(err, fs.ErrExist) {
					t.Error(err)
				}
			})
		}
		racing.Wait()
		s, count := open(t, dir, fsys), 0
		data, _ := s.Read("a/b")
		drafts, _ := s.List(draftsDir)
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
		if first.SaveAndWait("a/b/c", []byte("x"), Create) == nil {
			return
		}
		d.FailAfter(-1)
		if err := open(t, d.Dir, d).SaveAndWait("a/b/c", []byte("x"), Create); err != nil && !errors.Is(err, fs.ErrExist) {
			t.Fatal(err)
		}
		if testkit.Snapshot(t, d.AfterPowerCut(t, false))["a/b/c"] != "x" {
			t.Fatalf("lost after a crash at operation %d", n)
		}
	}
}

func TestOnlyOldDraftsAreRemoved(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	age := func(path string) {
		testkit.Check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	var kept []string
	for _, old := range []bool{true, false} {
		draft, err := disk.WriteDraft(disk.OS{}, s.LocalPath(draftsDir), disk.Bytes(nil))
		testkit.Check(t, err)
		upload, err := s.Receive(Owner{Name: "a"}, strings.NewReader("x"))
		testkit.Check(t, err)
		age(upload.dir) // A slow upload writes to its file long after its folder was made.
		if old {
			age(draft.Path)
			age(upload.Path)
		} else {
			kept = []string{filepath.Base(draft.Path), filepath.Base(upload.dir)}
		}
	}
	testkit.Check(t, s.RemoveDrafts(time.Now().Add(-time.Hour)))
	if names, _ := s.List(draftsDir); !slices.Equal(names, kept) {
		t.Errorf("left %v, want %v", names, kept)
	}
}
