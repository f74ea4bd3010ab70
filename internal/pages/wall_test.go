//go:build outside

package pages_test

import (
	"fmt"
	"testing"
	"time"
)

func TestTheLiveWall(t *testing.T) {
	s := newSite(t)
	b := s.browse(t)
	b.open("/live")
	b.waitFor(`$("#nobody").checkVisibility()`)
	live, record := s.DriveLive(t, hostile)
	var worst time.Duration
	for i := range 10 {
		began := time.Now()
		record(float64(i), float64(5*i))
		b.waitFor(fmt.Sprintf(`$("#wall .speed")?.textContent === "%d"`, 18*i))
		worst = max(worst, time.Since(began))
		time.Sleep(time.Duration(i) * 23 * time.Millisecond) // to meet the two timers at every phase
	}
	t.Logf("from Record to the page took at most %v", worst)
	b.shows("#wall", hostile, "R")
	b.waitFor(`!$("#nobody").checkVisibility() && !$("#wall .badge").checkVisibility()`)
	b.look("live")
	live.End()
	b.waitFor(`$("#nobody").checkVisibility()`)
}
