package live_test

import (
	"fmt"
	"math"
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

func TestALookCostsOnlyWhatItShows(t *testing.T) {
	allocationsOfALook := func(others int) float64 {
		var wall live.Wall
		for i := range others {
			wall.Hear(fmt.Sprint("a-ended-", i), []byte(`{"ended": true}`))
			wall.Hear(fmt.Sprint("c-beyond-the-limit-", i), []byte(`{}`))
		}
		wall.Hear("b", []byte(`{}`))
		// The race detector empties pools at random, so only the cheapest look is the same in each run.
		fewest := math.Inf(1)
		for range 50 {
			fewest = min(fewest, testing.AllocsPerRun(1, func() { expectDrives(t, &wall, 1, true, "b") }))
		}
		return fewest
	}
	if few, many := allocationsOfALook(1), allocationsOfALook(2000); many > few {
		t.Errorf("a look takes %v allocations beside 2 other drives, and %v beside 4,000", few, many)
	}
}

func TestADriveThatSendsAgainIsShownAgain(t *testing.T) {
	var wall live.Wall
	wall.Hear("a", []byte(`{"ended": true}`))
	expectDrives(t, &wall, 10, false)
	wall.Hear("a", []byte(`{}`))
	expectDrives(t, &wall, 10, false, "a")
}

func TestTheWallRemembersTheDrivesThatLeftIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wall live.Wall
		expectPast := func(want ...string) {
			t.Helper()
			var ids []string
			for _, d := range wall.Past() {
				ids = append(ids, d.ID)
			}
			if !slices.Equal(ids, want) {
				t.Errorf("got %q, want %q", ids, want)
			}
		}
		wall.Hear("ended", []byte(`{"ended": true}`))
		wall.Hear("silent", []byte(`{"t": 4, "name": "ended"}`))
		expectPast("ended")
		time.Sleep(time.Minute)
		expectPast("silent", "ended")
		if drive, heard := wall.Drive("silent"); !heard || drive.T != 4 {
			t.Errorf("got %v, %v", drive, heard)
		}

		wall.Hear("silent", []byte(`{}`))
		expectPast("ended")
		time.Sleep(16 * time.Minute)
		expectPast()

		for i := range 150 {
			wall.Hear(fmt.Sprint(i), []byte(`{"ended": true}`))
		}
		if past := wall.Past(); len(past) != 100 || past[0].ID != "149" {
			t.Errorf("the wall remembers %d drives", len(past))
		}
	})
}
