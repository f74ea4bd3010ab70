// Package live keeps the latest state of each drive that is in progress.
package live

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const (
	// forgetAfter is how long a silent drive stays on the wall.
	forgetAfter = 30 * time.Second
	// sweepEvery is the least time between two searches for silent drives.
	sweepEvery = time.Second

	// These bound the memory that senders can make the wall hold.
	maxDrives       = 10_000
	maxMessageBytes = 32 << 10
)

// Wall keeps the latest live message of each drive. It parses one only when
// somebody looks, so drives that nobody watches cost almost nothing. The zero
// value is empty.
type Wall struct {
	mu        sync.Mutex
	latest    map[string]message // by session id
	lastSweep time.Time
}

type message struct {
	data     []byte
	received time.Time
}

// Drive is the latest state of a drive in progress.
type Drive struct {
	wire.Live
	// Age is how long ago the state was received.
	Age time.Duration
}

// Hear takes a message from the live subject of a session. It drops one that is
// too large, or that is from a new drive when the wall is full.
func (w *Wall) Hear(id string, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forgetSilent()
	if len(data) > maxMessageBytes {
		return
	}
	_, known := w.latest[id]
	if !known && (len(w.latest) >= maxDrives || tacho.CheckID(id) != nil) {
		return
	}
	if w.latest == nil {
		w.latest = map[string]message{}
	}
	w.latest[id] = message{data: data, received: time.Now()}
}

// Drives returns up to limit drives in the order of their ids, and reports
// whether there are more. It leaves out those that have ended, and those whose
// latest message cannot be read.
func (w *Wall) Drives(limit int) (drives []Drive, more bool) {
	latest := w.snapshot()
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		state := wire.Live{Values: map[string]float64{}, States: map[string]string{}}
		err := json.Unmarshal(latest[id].data, &state)
		if err != nil || state.Ended {
			continue
		}
		if len(drives) >= limit {
			return drives, true
		}
		state.ID = id // The subject says whose message it is, whatever the message says.
		drives = append(drives, Drive{Live: state, Age: time.Since(latest[id].received)})
	}
	return drives, false
}

// snapshot lets a reader parse the messages without holding up those who send them.
func (w *Wall) snapshot() map[string]message {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forgetSilent()
	return maps.Clone(w.latest)
}

// forgetSilent drops the drives that have stopped sending. The caller holds w.mu.
func (w *Wall) forgetSilent() {
	if time.Since(w.lastSweep) <= sweepEvery {
		return
	}
	w.lastSweep = time.Now()
	maps.DeleteFunc(w.latest, func(_ string, m message) bool { return time.Since(m.received) > forgetAfter })
}
