package curves

import (
	"math"
	"slices"
	"sync"

	"github.com/tacho-telemetry/tacho"
)

// stretchFit turns the linker's real vertices into stored points. It narrows
// the corridor to pay for the rounding, checks every rounded segment against
// the samples, and falls back on the samples' own times where a check fails.
type stretchFit struct {
	run   Run
	worst float64

	step     float64 // stored values are multiples of it; 0 keeps them exactly
	limit    float64 // the largest error that passes the check
	reach    float64 // half the corridor's height where the samples are level
	margin   float64 // half its height where it must pass through a point
	min, max float64 // the channel's range
	lo, hi   float64 // the multiples of step just inside that range

	samples   []Point
	next      int // the first sample later than the end of run
	endAtZero bool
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

func (s *stretchFit) snap(v float64, round func(float64) float64) float64 {
	if math.Abs(v) >= s.step*(1<<52) {
		return v // already a multiple
	}
	return float64(round(v/s.step)*s.step) + 0 // +0 turns -0 into 0
}

func (s *stretchFit) note(err float64) {
	if err > s.worst {
		s.worst = err
	}
}

// extend continues the run over samples. If the run has points, its last is at
// the time of samples[0].
func (s *stretchFit) extend(samples []Point, endAtZero bool) {
	s.samples, s.endAtZero, s.next = samples, endAtZero, 1
	if s.step == 0 {
		s.keepExactly()
		return
	}
	open := len(s.run) == 0
	if open {
		s.run = append(s.run, s.own(0))
		defer func() { s.note(math.Abs(s.run[0].V - samples[0].V)) }()
	}
	// Where one segment will do, the samples' own ends are the truest.
	if s.try(s.own(len(samples) - 1)); s.next >= len(samples) {
		return
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.gates, w.skip, w.link.margin = s.corridor(w.gates), 0, s.margin
	for ; s.next < len(samples); open = false {
		if failed, ok := s.follow(w, open); !ok && s.next < len(samples) {
			s.recover(failed)
		}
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

// own returns the storable point nearest to sample i.
func (s *stretchFit) own(i int) Point {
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
// Rounding a vertex's time moves the curve by up to half a microsecond, which
// costs that much of the samples' slope. The cost is capped: on steeper edges
// the check decides. Gentle slopes all pay one small price, which spares working it out.
func (s *stretchFit) corridor(gates []gate) []gate {
	samples, origin, least, most := s.samples, s.samples[0], float64(s.reach/4096), float64(s.reach/4)
	reach, lowest, highest := s.reach, s.lo, s.hi
	gates = slices.Grow(gates[:0], len(samples))[:len(samples)]
	n, before, level := 0, least, false
	for i, p := range samples {
		next := samples[min(i+1, len(samples)-1)]
		rise, run, after := next.V-p.V, float64(2*(next.T-p.T)), least
		wasLevel := level
		if level = rise == 0 && next.T > p.T; level && wasLevel {
			continue
		} else if gentle := least * run; rise > gentle || rise < -gentle {
			after = min(math.Abs(rise)/run, most)
		}
		e := reach - before
		if after > before {
			e = reach - after
		}
		lo, hi := p.V-e, p.V+e
		if before = after; lo < lowest || hi > highest {
			lo, hi = s.clip(lo, p.V), s.clip(hi, p.V)
		}
		g := &gates[n] // field by field, which spares a copy that stalls
		g.x, g.bound[ceiling], g.bound[floor] = float64(p.T-origin.T), hi-origin.V, origin.V-lo
		n++
	}
	if s.endAtZero {
		gates[n-1] = s.through(Point{T: samples[len(samples)-1].T})
	}
	return gates[:n]
}

func (s *stretchFit) through(p Point) gate {
	y := p.V - s.samples[0].V
	return gate{float64(p.T - s.samples[0].T), [2]float64{y + s.margin, s.margin - y}}
}

// follow runs the linker from the end of the run, which is at a sample's time
// and may move if open is set. It stops at the first vertex that fails its
// check, and returns that vertex's time.
func (s *stretchFit) follow(w *workspace, open bool) (failed tacho.Micros, ok bool) {
	window, origin := w.gates[0], s.samples[0]
	if !open {
		window = s.through(s.run[len(s.run)-1])
	}
	for w.gates[w.skip+1].x <= window.x {
		w.skip++
	}
	w.link.start(window, w.gates[w.skip:])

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
			return s.try(p)
		}
		started = true
		if open && math.Abs(p.V-origin.V) <= s.limit {
			s.run[0].V = s.clip(p.V, origin.V)
		}
		return true
	}
	for v, more := w.link.advance(); more; v, more = w.link.advance() {
		if !place(v) {
			return failed, false
		}
	}
	from, to := w.link.finish()
	ok = place(from) && (s.try(s.own(len(s.samples)-1)) || place(to))
	return failed, ok
}

// recover moves the run on to a sample's own point, as near to the failed
// vertex as passes the check. The very next sample always keeps the bound,
// because both ends of that segment do and no sample lies between them.
func (s *stretchFit) recover(failed tacho.Micros) {
	i := s.next
	for i+1 < len(s.samples) && s.samples[i+1].T <= failed {
		i++
	}
	for ; i > s.next; i = s.next + (i-s.next)/2 {
		if s.try(s.own(i)) {
			return
		}
	}
	p := s.own(s.next)
	s.note(math.Abs(p.V - s.samples[s.next].V))
	s.run = append(s.run, p)
	s.next++
}

// try appends p if the segment to it keeps the bound and the range. The error
// is piecewise linear, so it is greatest at a sample or at p.
func (s *stretchFit) try(p Point) bool {
	from, last := s.run[len(s.run)-1], s.samples[len(s.samples)-1]
	if p.T <= from.T || p.T > last.T || p.T == last.T && s.endAtZero && p.V != 0 {
		return false
	}
	worst, i := s.worst, s.next
	for samples := s.samples; samples[i].T < p.T; i++ {
		if err := math.Abs(between(from, p, samples[i].T) - samples[i].V); !(err <= worst) {
			if worst = err; !(err <= s.limit) {
				return false
			}
		}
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
	s.note(err)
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
	return s.clip(p.V, before.V) != p.V && (before.T == p.T || s.clip(p.V, s.samples[next].V) != p.V)
}
