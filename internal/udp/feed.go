package udp

import (
	"cmp"
	"errors"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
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
	sampler *sampler.Sampler
	sample  sampler.Sample // is reused for each packet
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
	if p.end {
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
	if !p.timed || clock == nil {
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
	if elapsed < 0 {
		return 0, errors.New("its time goes back")
	}
	if clock.session+elapsed > tacho.MaxDuration {
		return 0, errors.New("its time is more than 7 days on")
	}
	clock.sender = p.t
	clock.session += elapsed
	return max(clock.session, f.latest), nil // Two kinds of packet may pass each other.
}

// record keeps as much of a packet as it can, and returns one reason if any part was wrong.
func (f *feed) record(p *packet, arrived time.Time) error {
	if p.counter != nil {
		f.countLost(*p.counter)
	}
	tagErr := f.recordTags(p.tags)
	t, err := f.sessionTime(p, arrived)
	if err != nil {
		return err
	}
	f.mergeGameFeeds(p, t)
	sampleErr := f.recordSample(p, t)
	var markErr error
	if p.mark.Kind != "" {
		markErr = f.sampler.MarkAt(t.Duration(), p.mark.Kind, p.mark.Label)
	}
	return cmp.Or(sampleErr, tagErr, markErr)
}

// countLost notes the counters that were skipped before this one.
func (f *feed) countLost(counter int64) {
	if !f.counted {
		f.counted = true
		f.nextCounter = counter
	}
	if counter > f.nextCounter {
		f.lost += counter - f.nextCounter
	}
	f.nextCounter = max(f.nextCounter, counter+1)
}

// recordTags tries every tag, and returns the first error.
func (f *feed) recordTags(tags []string) error {
	var first error
	for _, tag := range tags {
		err := f.sampler.Tag(tag)
		if first == nil {
			first = err
		}
	}
	return first
}

func (f *feed) recordSample(p *packet, t tacho.Micros) error {
	if len(p.values) == 0 && len(p.states) == 0 {
		return nil
	}
	f.sample.SetTime(t.Duration())
	for name, v := range p.values {
		field, _ := f.sampler.Field(name) // Packets have only the channels that the bridge declares.
		f.sample.Set(field, v)
	}
	for name, value := range p.states {
		f.sample.SetState(name, value)
	}
	f.latest = t
	return f.sampler.Record(&f.sample)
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
