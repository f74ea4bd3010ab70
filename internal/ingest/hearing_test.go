package ingest

import (
	"testing"
	"time"
)

func TestSilenceCountsOnlyWhileBatchesCouldBeHeard(t *testing.T) {
	lastBatch := time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	now := lastBatch
	var h hearing
	listen := func(duration time.Duration, backlog bool) {
		for end := now.Add(duration); !now.After(end); now = now.Add(time.Second) {
			h.noteAnswer(now, backlog)
		}
	}
	expect := func(when string, want time.Duration) {
		t.Helper()
		if got := h.silenceSince(lastBatch); got != want {
			t.Errorf("%s, the silence is %v, and not %v", when, got, want)
		}
	}

	now = now.Add(11 * time.Minute)
	expect("at a start", 0)
	listen(time.Minute, false)
	expect("a minute after a start", time.Minute)

	h.noteOutage()
	expect("in an outage", 0)
	listen(2*time.Minute, false)
	expect("after an outage", 2*time.Minute)

	now = now.Add(11 * time.Minute)
	listen(3*time.Minute, false)
	expect("after the machine slept", 3*time.Minute)

	listen(20*time.Minute, true)
	expect("behind a backlog", 3*time.Minute)
	listen(0, false)
	expect("after the backlog", 23*time.Minute+2*time.Second)

	lastBatch = now
	expect("just after a batch", 0)
}
