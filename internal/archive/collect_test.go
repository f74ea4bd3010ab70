package archive_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/study"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func TestASearchReadsOnlyTheBatchesInWhichItMayHold(t *testing.T) {
	t.Parallel()
	s := rig.NewIdle(t).InFolder(t.TempDir(), disk.OS{})
	drive := testkit.Drive("a", 20_000, 1)
	drive.Columns[0].Values[15_500] = 90
	deliverAll(t, s, testkit.Cut(drive, testkit.Every(1000)))
	find := func(when string) study.Found {
		found, err := study.Find(t.Context(), s.Archive, []string{"a"}, study.Search{When: when, Limit: math.MaxInt})
		testkit.Check(t, err)
		return found
	}

	for when, want := range map[string]struct{ moments, batches int }{
		"steering > 91":  {0, 0},
		"steering > 80":  {1, 1},
		"steering > -99": {2, 20},
	} {
		s.TakeWork()
		found := find(when)
		if read := s.TakeWork().Read; len(found.Moments) != want.moments || read != want.batches {
			t.Errorf("%s: %d moments from %d batches, want %v", when, len(found.Moments), read, want)
		}
	}

	testkit.Check(t, os.WriteFile(filepath.Join(s.Dir, store.BatchPath("a", 15)), []byte("damaged"), 0o600))
	if found := find("steering > 80"); len(found.Warnings) != 1 || !strings.Contains(found.Warnings[0], "a cannot be searched") {
		t.Errorf("with a damaged batch: %+v", found)
	}
}
