package blob

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// freeze takes every lock file of a folder, as a process might that then stops.
func freeze(t *testing.T, s *Store) (thaw func()) {
	var held []*flock.Flock
	for _, name := range []string{"session-", "path-"} {
		for number := range lockFiles {
			lock := flock.New(s.LocalPath(fmt.Sprintf("%s/%s%02x", locksDir, name, number)))
			testkit.Check(t, lock.Lock())
			held = append(held, lock)
		}
	}
	thaw = func() {
		for _, lock := range held {
			testkit.Check(t, lock.Close())
		}
	}
	t.Cleanup(thaw)
	return thaw
}

func TestAFrozenProcessIsWaitedForOnceAndLogged(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir(), disk.OS{})
	var log bytes.Buffer
	s.SetLog(slog.New(slog.NewTextHandler(&log, nil)))
	thaw := freeze(t, s)

	for try := range 100 {
		unlock, err := s.Lock(t.Context(), "a")
		testkit.Check(t, err)
		unlock()
		if err := s.SaveAndWait("b", nil, Create); (err == nil) != (try == 0) || try > 0 && !errors.Is(err, fs.ErrExist) {
			t.Fatalf("save %d gave %v", try, err)
		}
	}
	if count := strings.Count(log.String(), "slow or frozen"); count != 1 {
		t.Errorf("one file was waited for, and the log is:\n%s", &log)
	}

	thaw()
	unlock, err := s.Lock(t.Context(), "a")
	testkit.Check(t, err)
	defer unlock()
	other := flock.New(s.LocalPath(locksDir + "/session-43")) // as a released program names it
	if locked, err := other.TryLock(); locked || err != nil {
		t.Errorf("the file is not locked again: %v", err)
	}
}

func TestWithNoLinksAndNoLockNothingIsCreated(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir(), noLinks{})
	thaw := freeze(t, s)
	err := s.SaveAndWait("a", nil, Create)
	if exists, _ := s.Exists("a"); err == nil || errors.Is(err, fs.ErrExist) || exists {
		t.Errorf("the save gave %v", err)
	}
	thaw()
	testkit.Check(t, s.SaveAndWait("a", nil, Create))
}

func TestKeysThatShareAFileDoNotWaitForEachOther(t *testing.T) {
	s := open(t, t.TempDir(), disk.OS{})
	for key := range 2 * lockFiles {
		unlock, err := s.Lock(t.Context(), fmt.Sprint(key))
		testkit.Check(t, err)
		defer unlock()
	}
	for i := range s.keyLocks.files {
		if s.keyLocks.files[i].stuck {
			t.Errorf("the file %d was waited for", i)
		}
	}
}
