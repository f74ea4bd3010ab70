// Package live knows the drives that are in progress. The Wall has the latest state
// of each. For those that somebody watches, the Follower also has the samples that
// are not saved yet, and the faults so far. All of it is in memory, and best effort.
package live

import (
	"bytes"
	"encoding/json"
	"slices"
	"sort"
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

	// The wall remembers up to maxPast drives that have left it, each for pastLifetime.
	maxPast      = 100
	pastLifetime = 15 * time.Minute

	// These bound the memory that senders can make the wall hold.
	maxDrives       = 10_000
	maxMessageBytes = 32 << 10
)

// Wall keeps the latest live message of each drive. After a drive's first, it parses
// one only when somebody looks, so drives that nobody watches cost almost nothing.
// The zero value is empty.
type Wall struct {
	// mu guards the fields below, and those of each slot.
	mu sync.Mutex
	// These two hold the same slots.
	byID      map[string]*slot
	inOrder   []*slot // by id
	lastSweep time.Time
	// past has the drives that have ended or fallen silent, in the order that they left.
	past []pastDrive
}

type pastDrive struct {
	id   string
	last message
}

// slot is one drive's place on the wall.
type slot struct {
	id     string
	latest message
	// hidden is set once the latest message is known to say that the drive has
	// ended, or to be unreadable. So no later look parses it again.
	hidden bool
}

type message struct {
	data     []byte
	received time.Time
	number   int // counts the drive's messages
	// first is from the first message that was heard under the same id.
	first start
}

// start is when a drive began, going by one of its messages.
type start struct {
	drive string
	at    time.Time
}

func startOf(state wire.Live, received time.Time) start {
	driven := min(max(state.T, 0), tacho.MaxDuration.Seconds())
	return start{drive: state.Drive, at: received.Add(-tacho.FromSeconds(driven).Duration())}
}

// Drive is the latest state of a drive. Its token is empty if it gave none that is valid.
type Drive struct {
	wire.Live
	// Age is how long ago the state was received.
	Age time.Duration
	// Started is about when the drive began. A later pause does not move it.
	Started time.Time
}

// Hear takes a message from the live subject of a session. It drops one that is
// too large, or that is from a new drive when the wall is full.
func (w *Wall) Hear(id string, data []byte) {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forgetSilent(now)
	if len(data) > maxMessageBytes {
		return
	}
	s := w.byID[id]
	if s == nil {
		if len(w.inOrder) >= maxDrives || tacho.CheckID(id) != nil {
			return
		}
		s = w.add(id)
		if state, err := parse(data); err == nil {
			s.latest.first = startOf(state, now)
		}
	}
	s.latest = message{data: data, received: now, number: s.latest.number + 1, first: s.latest.first}
	s.hidden = false
	// Few messages have this word, so few are parsed here.
	if bytes.Contains(data, []byte(`"ended"`)) {
		if state, err := parse(data); err == nil && state.Ended {
			s.hidden = true
			w.remember(s)
		}
	}
}

// remember adds a drive to those that have left the wall. The caller holds w.mu.
func (w *Wall) remember(s *slot) {
	w.past = slices.DeleteFunc(w.past, func(p pastDrive) bool { return p.id == s.id })
	w.past = append(w.past, pastDrive{id: s.id, last: s.latest})
	if len(w.past) > maxPast {
		w.past = slices.Delete(w.past, 0, 1)
	}
}

// Past returns the drives that have lately ended or fallen silent, the latest first.
func (w *Wall) Past() []Drive {
	w.mu.Lock()
	w.forgetSilent(time.Now())
	past := slices.DeleteFunc(slices.Clone(w.past), func(p pastDrive) bool {
		s := w.byID[p.id]
		return s != nil && !s.hidden // It is being driven again.
	})
	w.mu.Unlock()

	var drives []Drive
	for _, p := range slices.Backward(past) {
		if drive, err := driveOf(p.id, p.last); err == nil {
			drives = append(drives, drive)
		}
	}
	return drives
}

// Drive returns the latest state of one drive, whether it is in progress or past.
func (w *Wall) Drive(id string) (drive Drive, heard bool) {
	w.mu.Lock()
	w.forgetSilent(time.Now())
	var latest message
	if s := w.byID[id]; s != nil {
		latest = s.latest
	} else if i := slices.IndexFunc(w.past, func(p pastDrive) bool { return p.id == id }); i >= 0 {
		latest = w.past[i].last
	}
	w.mu.Unlock()

	drive, err := driveOf(id, latest)
	return drive, err == nil
}

func driveOf(id string, m message) (Drive, error) {
	state, err := parse(m.data)
	if err != nil {
		return Drive{}, err
	}
	state.ID = id // The subject says whose message it is, whatever the message says.
	began := m.first
	if began.at.IsZero() || began.drive != state.Drive {
		began = startOf(state, m.received)
	}
	if tacho.CheckDrive(state.Drive) != nil {
		state.Drive = ""
	}
	return Drive{Live: state, Age: time.Since(m.received), Started: began.at}, nil
}

// add makes a slot for a new drive. The caller holds w.mu.
func (w *Wall) add(id string) *slot {
	if w.byID == nil {
		w.byID = map[string]*slot{}
	}
	s := &slot{id: id}
	w.byID[id] = s
	w.inOrder = slices.Insert(w.inOrder, w.firstAfter(id), s)
	return s
}

// firstAfter returns the place in inOrder of the first id that is greater. The caller holds w.mu.
func (w *Wall) firstAfter(id string) int {
	return sort.Search(len(w.inOrder), func(i int) bool { return w.inOrder[i].id > id })
}

// Drives returns up to limit drives in the order of their ids, and reports
// whether there are more. It leaves out those that have ended, and those whose
// latest message cannot be read.
func (w *Wall) Drives(limit int) (drives []Drive, more bool) {
	return w.drivesAs(limit, func(drive Drive) (Drive, bool) { return drive, true })
}

// drivesAs is Drives for somebody who sees only some of them, and those as see returns them.
func (w *Wall) drivesAs(limit int, see func(Drive) (Drive, bool)) (drives []Drive, more bool) {
	previous := ""
	for {
		// The lock is free while a message is parsed, so a reader does not hold up the senders.
		id, latest, found := w.next(previous)
		if !found {
			return drives, false
		}
		previous = id

		drive, err := driveOf(id, latest)
		if err != nil || drive.Ended {
			w.hide(id, latest)
			continue
		}
		drive, isSeen := see(drive)
		if !isSeen {
			continue
		}
		if len(drives) >= limit {
			return drives, true
		}
		drives = append(drives, drive)
	}
}

// parse reads a live message. A sender may use the members rig and drive for data
// of its own, so they count only if they are text.
func parse(data []byte) (wire.Live, error) {
	var sent struct {
		wire.Live
		Rig   any `json:"rig"`
		Drive any `json:"drive"`
	}
	sent.Values = map[string]float64{}
	sent.States = map[string]string{}
	if err := json.Unmarshal(data, &sent); err != nil {
		return wire.Live{}, err
	}
	state := sent.Live
	state.Rig, _ = sent.Rig.(string)
	state.Drive, _ = sent.Drive.(string)
	return state, nil
}

// next returns the first drive after an id that is not hidden.
func (w *Wall) next(after string) (id string, latest message, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forgetSilent(time.Now())
	for _, s := range w.inOrder[w.firstAfter(after):] {
		if !s.hidden {
			return s.id, s.latest, true
		}
	}
	return "", message{}, false
}

// hide hides a drive, unless it has sent another message since the one that was parsed.
func (w *Wall) hide(id string, parsed message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.byID[id]; s != nil && s.latest.number == parsed.number {
		s.hidden = true
	}
}

// forgetSilent drops the drives that have stopped sending. The caller holds w.mu.
func (w *Wall) forgetSilent(now time.Time) {
	if now.Sub(w.lastSweep) <= sweepEvery {
		return
	}
	w.lastSweep = now
	w.inOrder = slices.DeleteFunc(w.inOrder, func(s *slot) bool {
		silent := now.Sub(s.latest.received) > forgetAfter
		if silent {
			delete(w.byID, s.id)
		}
		if silent && !s.hidden {
			w.remember(s)
		}
		return silent
	})
	w.past = slices.DeleteFunc(w.past, func(p pastDrive) bool { return now.Sub(p.last.received) > pastLifetime })
}
