package curves

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/tacho-telemetry/tacho"
)

// maxStretch bounds the samples that a Fitter holds, since a scene has thousands
// of them. A joint between two stretches costs at most two points, once in two
// minutes at 60 Hz.
const maxStretch = 1 << 13

// spareStretches holds the buffers of fitters that have finished, as *[]Point.
var spareStretches sync.Pool

// restShare is the part of the tolerance within which a sample is at rest.
const restShare = 0.01

// Fitter turns a stream of one channel's samples into a curve, in bounded
// memory. The curve does not depend on how the stream is cut into calls.
type Fitter struct {
	curve Curve      // the runs that are finished
	clock clock      // times the samples and finds the gaps
	fit   stretchFit // holds the run that is being fitted

	// stretch holds the samples that are still to fit. If fit.run has points, the
	// first sample is the one that they end at.
	stretch []Point
	// resting says that the last two samples or more were at rest. The curve is 0
	// there, so stretch holds only the newest of them.
	resting bool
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
	for from := 0; from < len(values); from += groupSize {
		to := min(from+groupSize, len(values))
		f.addGroup(times[from:to], values[from:to])
	}
}

// groupSize is how many samples are handled together, with a bit of a uint64 for each.
const groupSize = 64

// addGroup takes up to groupSize samples: as many as it can by the fast path, then
// one by the general path, and so on.
func (f *Fitter) addGroup(times []tacho.Micros, values []float64) {
	left := notNaN(values)
	f.curve.Samples += bits.OnesCount64(left)
	for {
		left = f.addPlain(times, values, left)
		if left == 0 {
			return
		}
		i := bits.TrailingZeros64(left)
		left &= left - 1 // clears that bit
		p, afterGap := f.clock.next(times[i], values[i])
		if afterGap {
			f.Break()
		}
		f.add(p)
	}
}

// notNaN returns a bit for each of up to 64 values that is not NaN. It has no
// branch, which channels of mixed rates would make hard to predict.
func notNaN(values []float64) uint64 {
	const infinity, topBit = 0x7ff << 52, 1 << 63
	var set uint64
	for i := range values {
		// The subtraction borrows from the top bit only for a finite value.
		magnitude := math.Float64bits(values[i]) &^ topBit
		set = set>>1 | (magnitude-infinity)&topBit
	}
	return set >> (groupSize - len(values))
}

// addPlain is the fast path. It copies the samples whose bits are set in left to the
// stretch, until one needs more than a copy, and returns the bits of those that
// remain. Nearly all samples go this way.
func (f *Fitter) addPlain(times []tacho.Micros, values []float64, left uint64) uint64 {
	last := f.clock.last
	if len(f.stretch) == 0 || f.resting || last.T != f.clock.given {
		return left
	}
	maxGap := f.clock.maxGap
	rest := -1.0           // no value is within this of 0
	maxStep := math.Inf(1) // no step is beyond this
	switch {
	case f.curve.Channel.Rest:
		rest = f.curve.Channel.Tolerance * restShare
	case f.clock.angle:
		maxStep = 179 // a step near half a turn may need unwrapping
	}

	room := f.stretch[:min(cap(f.stretch), maxStretch)]
	n := len(f.stretch)
	for left != 0 && n < len(room) {
		i := bits.TrailingZeros64(left)
		p := Point{times[i], values[i]}
		// As unsigned, one comparison finds both a gap and a time that does not rise.
		if uint64(p.T-last.T-1) >= uint64(maxGap) {
			break
		}
		if p.V <= rest && p.V >= -rest {
			break
		}
		if step := p.V - last.V; step > maxStep || step < -maxStep {
			break
		}
		room[n] = p
		n++
		last = p
		left &= left - 1
	}
	f.stretch = f.stretch[:n]
	f.clock.last = last
	f.clock.given = last.T
	return left
}

// add is the general path. It starts and ends rests, and fits a stretch that is full.
func (f *Fitter) add(p Point) {
	if n := len(f.stretch); n > 0 {
		last := f.stretch[n-1]
		switch {
		case f.atRest(p) && f.atRest(last):
			if !f.resting {
				f.flush(true)
				f.resting = true
			}
			f.fit.noteError(math.Abs(p.V))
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

// endRest gives the curve a point of 0 at the last sample of a rest.
func (f *Fitter) endRest() {
	f.fit.run = append(f.fit.run, Point{T: f.stretch[0].T})
	f.resting = false
}

// flush fits the stretch and keeps its last sample as the start of the next.
func (f *Fitter) flush(endAtZero bool) {
	joint := len(f.fit.run) - 1
	f.fit.extend(f.stretch, endAtZero)

	// The point where two stretches join is not needed in the middle of a level line.
	run := f.fit.run
	isInner := joint > 0 && joint+1 < len(run)
	if isInner && run[joint-1].V == run[joint].V && run[joint].V == run[joint+1].V {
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
	f.fit.run = nil
	f.stretch = f.stretch[:0]
}

// Finish returns the curve of all the samples so far. Any that are added later
// start a new run.
func (f *Fitter) Finish() Curve {
	f.Break()
	if cap(f.stretch) > 0 {
		spareStretches.Put(new(f.stretch))
	}
	f.stretch = nil
	f.fit.samples = nil
	f.curve.MaxError = f.fit.worst
	return f.curve
}

// Snapshot returns the curve that Finish would return now, and leaves the fitter as
// it is. Nothing that the fitter does later changes the result.
func (f *Fitter) Snapshot() Curve {
	fork := *f
	fork.curve.Runs = slices.Clone(f.curve.Runs)
	fork.fit.run = slices.Clone(f.fit.run)
	fork.stretch = slices.Clone(f.stretch)
	return fork.Finish()
}

// Size returns about how many bytes of memory the fitter holds.
func (f *Fitter) Size() int {
	points := cap(f.stretch) + cap(f.fit.run)
	for _, run := range f.curve.Runs {
		points += cap(run)
	}
	return int(unsafe.Sizeof(*f)) + points*int(unsafe.Sizeof(Point{}))
}

// clock gives each sample its place on the curve: a time of its own, and for
// an angle a value that continues from the one before.
type clock struct {
	angle  bool         // the channel wraps around
	maxGap tacho.Micros // the longest time between two samples that is no gap

	started bool         // there has been a sample
	given   tacho.Micros // the last sample's time as it was given
	last    Point        // the last sample's place on the curve
}

func newClock(ch tacho.Channel, maxGap tacho.Micros) clock {
	return clock{angle: ch.Angle, maxGap: maxGap}
}

// maxTurns bounds the whole turns that are added to an angle. Beyond it the value is
// absurd, and is left as it is.
const maxTurns = 1 << 40

// next returns a sample's place, and whether it starts a new run.
func (c *clock) next(t tacho.Micros, v float64) (p Point, afterGap bool) {
	afterGap = !c.started || t-c.given > c.maxGap
	p = Point{t, v}
	if c.started {
		p.T = max(t, c.last.T+1)
	}
	if c.angle && !afterGap {
		turns := math.Round((c.last.V - v) / 360)
		if turns != 0 && math.Abs(turns) < maxTurns {
			p.V += float64(turns * 360)
		}
	}
	c.started = true
	c.given = t
	c.last = p
	return p, afterGap
}
