package udp

import (
	"cmp"
	"errors"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

const (
	// resetBack is how far a sender's clock goes back when it was reset.
	resetBack = tacho.Second
	// resetAhead is how far a clock of 32 bits jumps ahead when it was reset. On
	// a clock that wraps, a long step back looks like a step ahead.
	resetAhead = 3600 * tacho.Second
	// feedPatience is how long one of a game's feeds may be silent before another stands in for it.
	feedPatience = tacho.Second
)

// feed is one drive of a bridge. It records until the bridge ends it, and then
// stays for a while to answer a sender that asks for its notice.
type feed struct {
	sampler  *sampler.Sampler
	recorder *logfile.Recorder
	// named says that the sender gave the session's id. Such a drive outlasts
	// silence and a reset of the clock, and waits for its sender to end it.
	named bool
	// awaitNotice waits until the drive is saved, and returns its notice. It is
	// nil until the drive ends.
	awaitNotice func() []byte

	firstArrival time.Time                   // when the first packet came
	lastHeard    time.Time                   // when the latest packet came
	start        tacho.Micros                // the session time of the first packet: 0, or the time of a fork
	latest       tacho.Micros                // the session time of the latest sample
	clocks       map[packetKind]*senderClock // has an entry for each kind of packet that came with a time

	blinker    blinker                     // follows OutGauge's lamps
	lastOfKind map[packetKind]tacho.Micros // the session time of a game's latest packet of each kind
	sources    map[uint16]bool             // the ports that a game's packets have come from
	reversing  bool                        // the latest OutGauge packet was in reverse gear

	counted     bool  // a packet has come with a counter
	nextCounter int64 // the counter that is due, if counted
	lost        int64 // how many datagrams never came
	unread      int64 // how many datagrams could not be read since the latest that could

	paces          [packetKinds]pace // of each of a game's feeds
	shortSkips     int               // how often a game's clock skipped too little for a loss
	firstShortSkip tacho.Micros      // the session time of the first of those
}

// senderClock ties the clock of one kind of packet to the session's time.
type senderClock struct {
	sender  tacho.Micros // the time in the latest packet
	session tacho.Micros // the same moment in the session
}

// since returns how far the sender's clock has moved from the latest packet to p.
func (c *senderClock) since(p *packet) tacho.Micros {
	elapsed := p.t - c.sender
	if p.wraps {
		return tacho.Micros(int32(elapsed/millisecond)) * millisecond
	}
	return elapsed
}

func (f *feed) ended() bool { return f.awaitNotice != nil }

// accepts reports whether a packet from this drive's sender is part of this drive.
func (f *feed) accepts(p *packet) bool {
	if p.line.End {
		return true // A sender repeats its end until it has an answer.
	}
	if f.ended() {
		return false
	}
	return f.named || !f.clockWasReset(p)
}

// isLate reports whether a packet that the drive does not accept still belongs
// to its session, so that it must not start another.
func (f *feed) isLate(p *packet) bool {
	if !f.named {
		return false
	}
	clockGoesOn := p.timed && !f.clockWasReset(p)
	return p.sessionID() != "" || clockGoesOn
}

// clockWasReset reports whether the simulator's clock began again, as it does for a new drive.
func (f *feed) clockWasReset(p *packet) bool {
	clock := f.clocks[p.kind]
	// Another road user has a clock of its own, which may be behind.
	if !p.timed || clock == nil || p.line.RoadUser != "" {
		return false
	}
	elapsed := clock.since(p)
	return elapsed <= -resetBack || (p.wraps && elapsed > resetAhead)
}

// sessionTime returns a packet's time in the session, and moves its clock on.
func (f *feed) sessionTime(p *packet, arrived time.Time) (tacho.Micros, error) {
	sinceFirst := tacho.Micros(arrived.Sub(f.firstArrival).Microseconds())
	byArrival := max(f.start+sinceFirst, f.latest)
	clock := f.clocks[p.kind]
	if !p.timed {
		if p.kind == kindJSON && clock != nil {
			return f.latest, nil // A mark that is sent by itself belongs to the latest sample.
		}
		if last, heard := f.lastOfKind[p.kind]; heard {
			f.noteStep(p, byArrival-last)
		}
		return byArrival, nil
	}

	if clock == nil {
		t := byArrival
		if f.sampler.Status().Samples == 0 {
			t = f.start
		}
		f.clocks[p.kind] = &senderClock{sender: p.t, session: t}
		return t, nil
	}

	elapsed := clock.since(p)
	isTraineeSample := p.kind != kindJSON || (p.line.RoadUser == "" && p.line.HasSample())
	if (elapsed < 0 && isTraineeSample) || clock.session+elapsed < f.start {
		return 0, errors.New("its time goes back")
	}
	if clock.session+elapsed > tacho.MaxDuration {
		return 0, errors.New("its time is more than 7 days on")
	}
	if !isTraineeSample {
		return clock.session + elapsed, nil
	}
	if p.kind != kindJSON {
		f.noteStep(p, elapsed)
	}
	clock.sender = p.t
	clock.session += elapsed
	return max(clock.session, f.latest), nil // Two kinds of packet may pass each other.
}

// record keeps as much of a packet as it can, and returns one reason if any part was wrong.
func (f *feed) record(p *packet, arrived time.Time) error {
	isLate := p.line.Counter != nil && !f.count(*p.line.Counter)
	entry, t, timeErr := f.entryOf(p, arrived)
	recordErr := f.recorder.Record(t, entry)
	err := cmp.Or(timeErr, recordErr)
	// One that is late has been counted as lost, or is a copy of one that was recorded.
	if err != nil && !isLate {
		f.lose(1, err.Error())
	}
	return err
}

// entryOf returns what is to be recorded of a packet, and when. If its time is wrong,
// that is only its tags.
func (f *feed) entryOf(p *packet, arrived time.Time) (*logfile.Entry, tacho.Micros, error) {
	t, err := f.sessionTime(p, arrived)
	if err != nil {
		return &logfile.Entry{Tags: p.line.Tags}, f.latest, err
	}
	f.mergeGameFeeds(p, t)
	entry := p.entry()
	if entry.RoadUser == "" && entry.HasSample() {
		f.latest = t
	}
	return entry, t, nil
}

// mergeGameFeeds changes a packet so that OutGauge and a motion feed make one drive.
func (f *feed) mergeGameFeeds(p *packet, t tacho.Micros) {
	if p.kind == kindJSON {
		return
	}
	if _, heard := f.lastOfKind[p.kind]; !heard && p.kind == kindOutSim2 {
		p.line.Marks = append(p.line.Marks, tacho.Mark{Kind: tacho.MarkWarning, Label: outSim2Assumption})
	}
	f.lastOfKind[p.kind] = t
	isSending := func(kind packetKind) bool {
		last, heard := f.lastOfKind[kind]
		return heard && t-last <= feedPatience
	}

	switch p.kind {
	case kindOutGauge:
		f.reversing = p.states[tacho.Gear] == reverseGear
		p.states[tacho.TurnSignal] = f.blinker.update(p.lamps, t)
		// Its speed is the wheels', which jumps when they spin or lock.
		if isSending(kindMotionSim) || isSending(kindOutSim2) {
			delete(p.values, tacho.Speed)
		}
	case kindOutSim:
		if isSending(kindOutGauge) {
			delete(p.values, tacho.Speed)
		}
	case kindOutSim2:
		// The two clocks are lined up only by arrival, so two sources of one value would make it flicker.
		if isSending(kindOutGauge) {
			delete(p.values, tacho.Throttle)
			delete(p.values, tacho.Brake)
			delete(p.values, logfile.RPM.Name)
			delete(p.states, tacho.Gear)
		}
	}
	// MotionSim's direction is that of the velocity, and a reversing car faces the other way.
	if p.kind == kindMotionSim && f.reversing {
		for _, name := range frame.Directions {
			if v, ok := p.values[name]; ok {
				p.values[name] = -v
			}
		}
	}
}
