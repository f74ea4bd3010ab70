package curves

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/tacho-telemetry/tacho"
)

// maxStretch bounds the samples that a Fitter holds, since a scene has thousands
// of them. A joint between two stretches costs at most two points, once in two
// minutes at 60 Hz.
const maxStretch = 1 << 13

var spareStretches sync.Pool

// restShare is the part of the tolerance within which a sample is at rest.
const restShare = 0.01

// Fitter turns a stream of one channel's samples into a curve, in bounded
// memory. The curve does not depend on how the stream is cut into calls.
type Fitter struct {
	curve Curve
	clock clock
	fit   stretchFit

	stretch []Point // samples still to fit; the first is done if fit.run has points
	resting bool    // stretch holds only the newest sample of a rest
}

// NewFitter returns a fitter for a valid channel. Samples more than maxGap
// apart go into separate runs.
func NewFitter(ch tacho.Channel, maxGap tacho.Micros) *Fitter {
	return &Fitter{curve: Curve{Channel: ch}, clock: newClock(ch, maxGap), fit: newStretchFit(ch)}
}

// Fit returns the curve of a whole column at once.
func Fit(ch tacho.Channel, maxGap tacho.Micros, times []tacho.Micros, values []float64) Curve {
	f := NewFitter(ch, maxGap)
	f.Add(times, values)
	return f.Finish()
}

// Add takes the next samples, with a time for each value. NaN is not a sample,
// and the other values must be finite. A sample that is no later than the one
// before is timed one microsecond after it.
func (f *Fitter) Add(times []tacho.Micros, values []float64) {
	if f.stretch == nil {
		if spare, ok := spareStretches.Get().(*[]Point); ok {
			f.stretch = *spare
		}
	}
	for from := 0; from < len(values); from += 64 {
		to := min(from+64, len(values))
		times, values := times[from:to], values[from:to]
		left := sampled(values)
		f.curve.Samples += bits.OnesCount64(left)
		for left = f.addPlain(times, values, left); left != 0; left = f.addPlain(times, values, left&(left-1)) {
			i := bits.TrailingZeros64(left)
			p, gap := f.clock.next(times[i], values[i])
			if gap {
				f.Break()
			}
			f.add(p)
		}
	}
}

// sampled returns a bit for each of up to 64 values that is not NaN. It has no
// branch, which mixed rates would make hard to foresee.
func sampled(values []float64) (set uint64) {
	const infinity, top = 0x7ff << 52, 1 << 63
	for i := range values {
		set = set>>1 | (math.Float64bits(values[i])&^top-infinity)&top
	}
	return set >> (64 - len(values))
}

// addPlain takes the first samples of a set that need no more than a copy, which
// is nearly all, and returns the rest.
func (f *Fitter) addPlain(times []tacho.Micros, values []float64, left uint64) uint64 {
	last, maxGap, rest, turn := f.clock.last, f.clock.maxGap, -1.0, math.Inf(1)
	if len(f.stretch) == 0 || f.resting || last.T != f.clock.sent {
		return left
	}
	if f.curve.Channel.Rest {
		rest = f.curve.Channel.Tolerance * restShare
	} else if f.clock.angle {
		turn = 179
	}
	room, n := f.stretch[:min(cap(f.stretch), maxStretch)], len(f.stretch)
	for ; left != 0 && n < len(room); left, n = left&(left-1), n+1 {
		i := bits.TrailingZeros64(left)
		p := Point{times[i], values[i]}
		if step := p.V - last.V; uint64(p.T-last.T-1) >= uint64(maxGap) || p.V <= rest && p.V >= -rest || step > turn || step < -turn {
			break
		}
		room[n], last = p, p
	}
	f.stretch, f.clock.last, f.clock.sent = f.stretch[:n], last, last.T
	return left
}

func (f *Fitter) add(p Point) {
	if n := len(f.stretch); n > 0 {
		last := f.stretch[n-1]
		switch {
		case f.atRest(p) && f.atRest(last):
			if !f.resting {
				f.flush(true)
				f.resting = true
			}
			f.fit.note(math.Abs(p.V))
			f.stretch[0] = p
			return
		case f.resting:
			f.endRest()
		case n == maxStretch:
			f.flush(false)
		}
	}
	f.stretch = append(f.stretch, p)
}

func (f *Fitter) atRest(p Point) bool {
	return f.curve.Channel.Rest && math.Abs(p.V) <= f.curve.Channel.Tolerance*restShare
}

func (f *Fitter) endRest() {
	f.fit.run = append(f.fit.run, Point{T: f.stretch[0].T})
	f.resting = false
}

// flush fits the stretch and keeps its last sample as the start of the next.
func (f *Fitter) flush(endAtZero bool) {
	joint := len(f.fit.run) - 1
	f.fit.extend(f.stretch, endAtZero)
	if run := f.fit.run; joint > 0 && joint+1 < len(run) && run[joint-1].V == run[joint].V && run[joint].V == run[joint+1].V {
		f.fit.run = slices.Delete(run, joint, joint+1)
	}
	f.stretch = append(f.stretch[:0], f.stretch[len(f.stretch)-1])
}

// Break puts a gap after the samples so far, as where a batch is missing.
func (f *Fitter) Break() {
	if len(f.stretch) == 0 {
		return
	}
	if f.resting {
		f.endRest()
	} else {
		f.flush(false)
	}
	f.curve.Runs = append(f.curve.Runs, f.fit.run)
	f.fit.run, f.stretch = nil, f.stretch[:0]
}

// Finish returns the curve of all the samples so far. Any that are added later
// start a new run.
func (f *Fitter) Finish() Curve {
	f.Break()
	if cap(f.stretch) > 0 {
		spareStretches.Put(new(f.stretch))
	}
	f.stretch, f.fit.samples, f.curve.MaxError = nil, nil, f.fit.worst
	return f.curve
}

// clock gives each sample its place on the curve: a time of its own, and for
// an angle a value that continues from the one before.
type clock struct {
	angle  bool
	maxGap tacho.Micros
	seen   bool
	sent   tacho.Micros // the last sample's time as it was given
	last   Point
}

func newClock(ch tacho.Channel, maxGap tacho.Micros) clock {
	return clock{angle: ch.Angle, maxGap: maxGap}
}

func (c *clock) next(t tacho.Micros, v float64) (p Point, gap bool) {
	gap = !c.seen || t-c.sent > c.maxGap
	p = Point{t, v}
	if c.seen {
		p.T = max(t, c.last.T+1)
	}
	if c.angle && !gap {
		if turns := math.Round((c.last.V - v) / 360); turns != 0 && math.Abs(turns) < 1<<40 {
			p.V += float64(turns * 360)
		}
	}
	c.seen, c.sent, c.last = true, t, p
	return p, gap
}
