package ingest

import (
	"sync"
	"time"
)

// maxDeafTime is the longest break between two signs of life that is no outage. A
// process that was frozen, or whose machine slept, sees nothing else of that.
const maxDeafTime = 15 * time.Second

// hearing tracks the span of time in which this service would have heard any batch
// that was sent. A drive's silence counts only within it: not while the service or
// its broker is down, and not while the drive's batches may be in a backlog.
type hearing struct {
	mu sync.Mutex
	// since is when the latest outage ended. It is zero during one.
	since time.Time
	// lastSign is when the broker last answered a fetch.
	lastSign time.Time
	// caughtUp is when the stream was last seen to have no batch waiting.
	caughtUp time.Time
}

// noteAnswer notes that the broker has answered, and whether batches still wait.
func (h *hearing) noteAnswer(now time.Time, backlog bool) {
	now = now.Round(0) // The wall clock goes on while a machine sleeps.
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.since.IsZero() || now.Sub(h.lastSign) > maxDeafTime {
		h.since = now
	}
	h.lastSign = now
	if !backlog {
		h.caughtUp = now
	}
}

func (h *hearing) noteOutage() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.since = time.Time{}
}

// silenceSince returns how long a drive is known to have sent nothing, if its
// latest batch was stored at last.
func (h *hearing) silenceSince(last time.Time) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.since.IsZero() {
		return 0
	}
	if last.Before(h.since) {
		last = h.since
	}
	return max(0, h.caughtUp.Sub(last))
}
