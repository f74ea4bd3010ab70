package curves

import (
	"math"
	"slices"
	"sync"

	"github.com/tacho-telemetry/tacho"
)

// stretchFit turns the linker's real vertices into stored points. It narrows
// the corridor a little, so that the bound still holds after rounding. It checks
// every rounded segment against the samples, and falls back on the samples' own
// times where a check fails.
type stretchFit struct {
	run   Run     // the points of the current run so far
	worst float64 // the largest error so far, in this run or an earlier one

	// These follow from the channel, and never change.
	step     float64 // stored values are multiples of it; 0 keeps them exactly
	limit    float64 // the largest error that passes the check
	reach    float64 // half the corridor's height where the samples are level
	margin   float64 // half its height where it must pass through a point
	min, max float64 // the channel's range
	lo, hi   float64 // the multiples of step just inside that range

	// These describe the stretch that is being fitted.
	samples   []Point
	next      int  // the first sample later than the end of run
	endAtZero bool // a rest follows, so the last point must be exactly 0
}

// workspace is what fitting a stretch needs for a moment. Fitters share them,
// since a scene has thousands of fitters.
type workspace struct {
	link  linker
	gates []gate // with x in microseconds and y in the channel's unit from the first sample
	skip  int    // the gates that the run has left behind
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newStretchFit(ch tacho.Channel) stretchFit {
	s := stretchFit{step: valueStep(ch)}
	if s.step == 0 {
		return s
	}
	// The limit is a little under the tolerance, so that the bound also holds
	// for a reader whose arithmetic rounds another way.
	s.limit = ch.Tolerance * (1 - 1e-6)
	s.reach = float64(ch.Tolerance*(1-1e-5)) - float64(s.step/2)
	s.margin = ch.Tolerance * 1e-9
	s.min, s.max = ch.Range()
	s.lo, s.hi = s.snap(s.min, math.Ceil), s.snap(s.max, math.Floor)
	return s
}

// valueStep is a power of two, so that its multiples are exact and 0 and 1 are
// among them. Rounding to it takes at most 1/64 of the tolerance.
func valueStep(ch tacho.Channel) float64 {
	lo, hi := ch.Range()
	width := min(ch.Tolerance, hi-lo)
	if width < 1e-100 {
		return 0
	}
	_, exp := math.Frexp(min(width, 1e100) / 32)
	return math.Ldexp(1, exp-1)
}

// snap rounds v to a multiple of the step.
func (s *stretchFit) snap(v float64, round func(float64) float64) float64 {
	if math.Abs(v) >= s.step*(1<<52) {
		return v // already a multiple
	}
	return float64(round(v/s.step)*s.step) + 0 // +0 turns -0 into 0
}

func (s *stretchFit) noteError(err float64) {
	if err > s.worst {
		s.worst = err
	}
}

// extend continues the run over samples. If the run has points, its last is at
// the time of samples[0].
func (s *stretchFit) extend(samples []Point, endAtZero bool) {
	s.samples = samples
	s.endAtZero = endAtZero
	s.next = 1
	if s.step == 0 {
		s.keepExactly()
		return
	}
	// The first point of a run may still move, so its error is known only at the end.
	startMayMove := len(s.run) == 0
	if startMayMove {
		s.run = append(s.run, s.pointAt(0))
		defer func() { s.noteError(math.Abs(s.run[0].V - samples[0].V)) }()
	}
	// Where one segment will do, the samples' own ends are the truest.
	s.tryAppend(s.pointAt(len(samples) - 1))
	if s.next >= len(samples) {
		return
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.gates = s.corridor(w.gates)
	w.skip = 0
	w.link.margin = s.margin
	for s.next < len(samples) {
		failedAt, ok := s.follow(w, startMayMove)
		if !ok && s.next < len(samples) {
			s.fallBack(failedAt)
		}
		startMayMove = false
	}
}

// keepExactly drops only the inner samples of a constant stretch.
func (s *stretchFit) keepExactly() {
	for _, p := range s.samples[min(len(s.run), 1):] {
		if n := len(s.run); n >= 2 && s.run[n-1].V == p.V && s.run[n-2].V == p.V {
			s.run = s.run[:n-1]
		}
		s.run = append(s.run, p)
	}
}

// pointAt returns the storable point nearest to sample i.
func (s *stretchFit) pointAt(i int) Point {
	p := s.samples[i]
	if s.endAtZero && i == len(s.samples)-1 {
		return Point{T: p.T}
	}
	return Point{p.T, s.clip(s.snap(p.V, math.Round), p.V)}
}

// clip keeps v in the channel's range if the sample is.
func (s *stretchFit) clip(v, sample float64) float64 {
	if v > s.hi && sample <= s.max {
		return s.hi
	}
	if v < s.lo && sample >= s.min {
		return s.lo
	}
	return v
}

// corridor returns a gate for each sample, but for those inside a level stretch.
//
// Rounding a vertex's time moves the curve by up to half a microsecond. So each gate
// is narrowed by what the samples rise in that time, on its steeper side. That
// allowance is capped, and on steeper edges the check decides. All gentle slopes get
// the same small allowance, which spares a division.
func (s *stretchFit) corridor(gates []gate) []gate {
	// The loop is faster with these in variables of its own.
	samples := s.samples
	origin := samples[0]
	reach := s.reach
	lowest, highest := s.lo, s.hi
	leastAllowance, mostAllowance := float64(reach/4096), float64(reach/4)

	gates = slices.Grow(gates[:0], len(samples))[:len(samples)]
	n := 0
	before := leastAllowance // for the slope that leads to this sample
	level := false           // the next sample has the same value
	for i, p := range samples {
		next := samples[min(i+1, len(samples)-1)]
		rise := next.V - p.V
		halfMicros := float64(2 * (next.T - p.T))
		wasLevel := level
		level = rise == 0 && next.T > p.T
		if level && wasLevel {
			continue
		}

		after := leastAllowance
		if gentle := leastAllowance * halfMicros; rise > gentle || rise < -gentle {
			after = min(math.Abs(rise)/halfMicros, mostAllowance)
		}
		halfHeight := reach - before
		if after > before {
			halfHeight = reach - after
		}
		before = after

		lo, hi := p.V-halfHeight, p.V+halfHeight
		if lo < lowest || hi > highest {
			lo, hi = s.clip(lo, p.V), s.clip(hi, p.V)
		}
		g := &gates[n] // set field by field, which spares a copy that stalls
		g.x = float64(p.T - origin.T)
		g.bound[ceiling] = hi - origin.V
		g.bound[floor] = origin.V - lo
		n++
	}
	if s.endAtZero {
		gates[n-1] = s.through(Point{T: samples[len(samples)-1].T})
	}
	return gates[:n]
}

// through returns a gate that makes the path pass through p.
func (s *stretchFit) through(p Point) gate {
	y := p.V - s.samples[0].V
	return gate{float64(p.T - s.samples[0].T), [2]float64{y + s.margin, s.margin - y}}
}

// follow runs the linker from the end of the run, which is at a sample's time
// and may move if startMayMove is set. It stops at the first vertex that fails
// its check, and returns that vertex's time.
func (s *stretchFit) follow(w *workspace, startMayMove bool) (failed tacho.Micros, ok bool) {
	origin := s.samples[0]
	window := w.gates[0]
	if !startMayMove {
		window = s.through(s.run[len(s.run)-1])
	}
	for w.gates[w.skip+1].x <= window.x {
		w.skip++
	}
	w.link.start(window, w.gates[w.skip:])

	// place rounds a vertex and adds it to the run. The first vertex is on the window,
	// where the run already has a point.
	started := false
	place := func(v xy) bool {
		if math.IsNaN(v.x) || math.IsNaN(v.y) {
			return false
		}
		p := Point{origin.T + tacho.Micros(math.RoundToEven(v.x)), origin.V + v.y}
		if steps := p.V / s.step; math.Abs(steps) < 1<<52 { // as snap does, with no call
			p.V = float64(math.RoundToEven(steps)*s.step) + 0
		}
		failed = p.T
		if started {
			return s.tryAppend(p)
		}
		started = true
		if startMayMove && math.Abs(p.V-origin.V) <= s.limit {
			s.run[0].V = s.clip(p.V, origin.V)
		}
		return true
	}
	for {
		vertex, more := w.link.advance()
		if !more {
			break
		}
		if !place(vertex) {
			return failed, false
		}
	}
	from, to := w.link.finish()
	if !place(from) {
		return failed, false
	}
	// The last sample's own point is a truer end than the linker's.
	if s.tryAppend(s.pointAt(len(s.samples) - 1)) {
		return failed, true
	}
	ok = place(to)
	return failed, ok
}

// fallBack moves the run on to a sample's own point, as near to the failed
// vertex as passes the check. The very next sample always keeps the bound,
// because both ends of that segment do and no sample lies between them.
func (s *stretchFit) fallBack(failed tacho.Micros) {
	i := s.next
	for i+1 < len(s.samples) && s.samples[i+1].T <= failed {
		i++
	}
	for ; i > s.next; i = s.next + (i-s.next)/2 {
		if s.tryAppend(s.pointAt(i)) {
			return
		}
	}
	p := s.pointAt(s.next)
	s.noteError(math.Abs(p.V - s.samples[s.next].V))
	s.run = append(s.run, p)
	s.next++
}

// tryAppend appends p if the segment to it keeps the bound and the range. The error
// is piecewise linear, so it is greatest at a sample or at p.
func (s *stretchFit) tryAppend(p Point) bool {
	samples := s.samples
	from := s.run[len(s.run)-1]
	last := samples[len(samples)-1]
	if p.T <= from.T || p.T > last.T {
		return false
	}
	if p.T == last.T && s.endAtZero && p.V != 0 {
		return false
	}

	// The comparisons are written so that an error that is NaN fails.
	worst := s.worst
	i := s.next
	for ; samples[i].T < p.T; i++ {
		err := math.Abs(between(from, p, samples[i].T) - samples[i].V)
		if err <= worst {
			continue
		}
		if !(err <= s.limit) {
			return false
		}
		worst = err
	}
	want := s.samples[i].V
	if s.samples[i].T == p.T {
		i++
	} else {
		want = between(s.samples[i-1], s.samples[i], p.T)
	}
	err := math.Abs(p.V - want)
	if !(err <= s.limit) || s.leavesRange(p, i) {
		return false
	}
	s.worst = worst
	s.noteError(err)
	if n := len(s.run); n == cap(s.run) && n < maxStretch {
		s.run = slices.Grow(s.run, max(n, 6)) // append's own steps are small
	}
	s.run = append(s.run, p)
	s.next = i
	return true
}

// leavesRange reports whether p, which lies before sample next, is outside the
// range while the samples around it are inside.
func (s *stretchFit) leavesRange(p Point, next int) bool {
	before := s.samples[next-1]
	if s.clip(p.V, before.V) == p.V {
		return false
	}
	return before.T == p.T || s.clip(p.V, s.samples[next].V) != p.V
}
