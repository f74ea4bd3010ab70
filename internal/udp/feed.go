package udp

import (
	"cmp"
	"errors"
	"math"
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

	blinker     blinker // follows OutGauge's lamps
	hasOutGauge bool    // an OutGauge packet has come, so the speed is taken from those alone
	reversing   bool    // the latest OutGauge packet was in reverse gear

	counted     bool  // a packet has come with a counter
	nextCounter int64 // the counter that is due, if counted
	lost        int64 // how many counters were skipped
	unread      int64 // how many datagrams could not be read since the latest counter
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
	if err != nil && p.kind == kindJSON && !isLate {
		f.recorder.Lose(f.latest, 1, "datagram", err.Error())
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

// count notes the counters that were skipped before this one. It reports false
// if a later one has come already.
func (f *feed) count(counter int64) bool {
	if !f.counted {
		f.counted = true
		f.nextCounter = counter
	}
	if counter < f.nextCounter {
		return false
	}
	skipped := counter - f.nextCounter
	f.lost += skipped
	if unmarked := skipped - f.unread; unmarked > 0 {
		f.recorder.Lose(f.latest, int(min(unmarked, math.MaxInt32)), "datagram", "")
	}
	f.unread = 0
	f.nextCounter = counter + 1
	return true
}

// loseUnread notes a datagram of this drive's sender that could not be read.
func (f *feed) loseUnread(reason error) {
	f.unread++
	f.recorder.Lose(f.latest, 1, "datagram", reason.Error())
}

// mergeGameFeeds changes a packet so that OutGauge and a motion feed make one drive.
func (f *feed) mergeGameFeeds(p *packet, t tacho.Micros) {
	if p.kind == kindOutGauge {
		f.hasOutGauge = true
		f.reversing = p.states[tacho.Gear] == reverseGear
		p.states[tacho.TurnSignal] = f.blinker.update(p.lamps, t)
		return
	}
	if f.hasOutGauge {
		delete(p.values, tacho.Speed)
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
