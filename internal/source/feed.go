package source

import (
	"cmp"
	"errors"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/sampler"
)

// feed is one drive of a bridge.
type feed struct {
	sampler *sampler.Sampler
	sample  sampler.Sample
	named   bool
	// notice waits until the drive is saved. It is nil until the drive ends.
	notice func() []byte

	began, heard time.Time
	start, now   tacho.Micros          // start is 0, or the time of a fork
	clocks       map[string]*feedClock // by kind of packet
	blinker      blinker
	gauged       bool // OutGauge gives the speed
	reversing    bool
	next         *int64 // the counter that is due
	lost         int64
}

// feedClock follows one kind of packet's clock from its first arrival.
type feedClock struct{ theirs, ours tacho.Micros }

func (c *feedClock) since(p *packet) tacho.Micros {
	if p.wraps {
		return tacho.Micros(int32((p.t-c.theirs)/1000)) * 1000
	}
	return p.t - c.theirs
}

// restarted reports whether the simulator's clock was reset, which is a new drive.
func (f *feed) restarted(p *packet) bool {
	c := f.clocks[p.kind]
	return p.timed && c != nil && (c.since(p) <= -tacho.Second || p.wraps && c.since(p) > 3600*tacho.Second)
}

func (f *feed) time(p *packet, arrived time.Time) (tacho.Micros, error) {
	t := max(f.start+tacho.Micros(arrived.Sub(f.began).Microseconds()), f.now)
	c := f.clocks[p.kind]
	switch {
	case !p.timed && p.kind == "json" && c != nil:
		return f.now, nil // as a mark by itself may be
	case !p.timed:
		return t, nil
	case c == nil:
		if f.sampler.Status().Samples == 0 {
			t = f.start
		}
		f.clocks[p.kind] = &feedClock{p.t, t}
		return t, nil
	case c.since(p) < 0:
		return 0, errors.New("its time goes back")
	case c.ours+c.since(p) > tacho.MaxDuration:
		return 0, errors.New("its time is more than 7 days on")
	}
	c.theirs, c.ours = p.t, c.ours+c.since(p)
	return max(c.ours, f.now), nil // two kinds of packet may pass each other
}

func (f *feed) record(p *packet, arrived time.Time) (err error) {
	if p.n != nil {
		if f.next != nil && *p.n > *f.next {
			f.lost += *p.n - *f.next
		}
		f.next = new(max(*p.n+1, *cmp.Or(f.next, p.n)))
	}
	for _, tag := range p.tags {
		err = cmp.Or(err, f.sampler.Tag(tag))
	}
	t, timeErr := f.time(p, arrived)
	if timeErr != nil {
		return timeErr
	}
	if f.merge(p, t); len(p.values)+len(p.states) > 0 {
		f.sample.SetTime(t.Duration())
		for name, v := range p.values {
			field, _ := f.sampler.Field(name) // packets have only what the bridge declares
			f.sample.Set(field, v)
		}
		for name, value := range p.states {
			f.sample.SetState(name, value)
		}
		f.now, err = t, cmp.Or(f.sampler.Record(&f.sample), err)
	}
	if p.mark.Kind != "" {
		err = cmp.Or(err, f.sampler.MarkAt(t.Duration(), p.mark.Kind, p.mark.Label))
	}
	return err
}

// merge makes OutGauge and a motion feed one drive.
func (f *feed) merge(p *packet, t tacho.Micros) {
	if p.kind == "outgauge" {
		f.gauged, f.reversing, p.states[tacho.TurnSignal] = true, p.states[tacho.Gear] == "-1", f.blinker.see(p.lamps, t)
	} else if f.gauged {
		delete(p.values, tacho.Speed)
	}
	for _, name := range directions {
		if v, ok := p.values[name]; ok && p.kind == "motionsim" && f.reversing {
			p.values[name] = -v
		}
	}
}
