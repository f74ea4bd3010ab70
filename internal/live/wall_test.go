package live_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tacho-telemetry/tacho/internal/live"
)

func expectDrives(t *testing.T, wall *live.Wall, limit int, wantMore bool, want ...string) {
	t.Helper()
	drives, more := wall.Drives(limit)
	var ids []string
	for _, d := range drives {
		ids = append(ids, d.ID)
	}
	if !slices.Equal(ids, want) || more != wantMore {
		t.Errorf("got %q and more %v, want %q and %v", ids, more, want, wantMore)
	}
}

func TestTheWallShowsOnlyDrivesInProgress(t *testing.T) {
	var wall live.Wall
	wall.Hear("b", []byte(`{"id": "somebody-else"}`))
	wall.Hear("a", []byte(`{}`))
	wall.Hear("ended", []byte(`{"ended": true}`))
	wall.Hear("garbled", []byte(`{`))
	wall.Hear("large", []byte(`{"name": "`+strings.Repeat("x", 32<<10)+`"}`))
	wall.Hear("../no id", []byte(`{}`))

	expectDrives(t, &wall, 2, false, "a", "b")
	expectDrives(t, &wall, 1, true, "a")
}

func TestTheWallForgetsASilentDrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wall live.Wall
		wall.Hear("silent", []byte(`{}`))
		time.Sleep(29 * time.Second) // The clock of synctest passes at once.
		wall.Hear("talking", []byte(`{}`))
		expectDrives(t, &wall, 10, false, "silent", "talking")

		time.Sleep(2 * time.Second)
		expectDrives(t, &wall, 10, false, "talking")
	})
}
