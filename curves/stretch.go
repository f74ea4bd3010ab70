package curves

import (
	"math"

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
	min, max float64 // the channel's range
	lo, hi   float64 // the multiples of step just inside that range

	samples   []Point
	next      int // the first sample later than the end of run
	endAtZero bool
	link      linker
}

func newStretchFit(ch tacho.Channel) stretchFit {
	s := stretchFit{step: valueStep(ch)}
	if s.step == 0 {
		return s
	}
	// The limit is a little under the tolerance, so that the bound also holds
	// for a reader whose arithmetic rounds another way.
	s.limit = ch.Tolerance * (1 - 1e-6)
	s.reach = float64(ch.Tolerance*(1-1e-5)) - float64(s.step/2)
	s.link.margin = ch.Tolerance * 1e-9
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

func (s *stretchFit) note(err float64) { s.worst = max(s.worst, err) }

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
	s.try(s.own(len(samples) - 1))
	for ; s.next < len(samples); open = false {
		if failed, ok := s.follow(open); !ok && s.next < len(samples) {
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

// gate returns the corridor at sample i. Rounding a vertex's time moves the
// curve by up to half a microsecond, which costs that much of the samples'
// slope. The cost is capped: on steeper edges the check decides.
func (s *stretchFit) gate(i int, slopeBefore, slopeAfter float64) (lo, hi float64) {
	if s.endAtZero && i == len(s.samples)-1 {
		return -s.link.margin, s.link.margin
	}
	v := s.samples[i].V
	e := s.reach - min(float64(max(slopeBefore, slopeAfter)/2), float64(s.reach/4))
	return s.clip(v-e, v), s.clip(v+e, v)
}

// slope returns the steepness from sample i to the next, per microsecond.
func (s *stretchFit) slope(i int) float64 {
	if i+1 == len(s.samples) {
		return 0
	}
	a, b := s.samples[i], s.samples[i+1]
	return math.Abs(b.V-a.V) / float64(b.T-a.T)
}

// follow runs the linker from the end of the run, which is at a sample's time
// and may move if open is set. It stops at the first vertex that fails its
// check, and returns that vertex's time.
func (s *stretchFit) follow(open bool) (failed tacho.Micros, ok bool) {
	first, origin := s.next-1, s.run[len(s.run)-1]
	slope := s.slope(first)
	lo, hi := -s.link.margin, s.link.margin
	if open {
		lo, hi = s.gate(first, 0, slope)
		lo, hi = lo-origin.V, hi-origin.V
	}
	s.link.start(0, lo, hi)

	started := false
	place := func(v xy) bool {
		if math.IsNaN(v.x) || math.IsNaN(v.y) {
			return false
		}
		p := Point{origin.T + tacho.Micros(math.Round(v.x)), s.snap(origin.V+v.y, math.Round)}
		failed = p.T
		if started {
			return s.try(p)
		}
		started = true
		if sample := s.samples[0].V; open && math.Abs(p.V-sample) <= s.limit {
			s.run[0].V = s.clip(p.V, sample)
		}
		return true
	}
	for i := first + 1; i < len(s.samples); i++ {
		before := slope
		slope = s.slope(i)
		lo, hi := s.gate(i, before, slope)
		if v, ok := s.link.gate(float64(s.samples[i].T-origin.T), lo-origin.V, hi-origin.V); ok && !place(v) {
			return failed, false
		}
	}
	end := s.own(len(s.samples) - 1)
	from, to := s.link.finish(float64(end.T - origin.T))
	ok = place(from) && (s.try(end) || place(to))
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
	worst, i := 0.0, s.next
	for ; s.samples[i].T < p.T; i++ {
		err := math.Abs(between(from, p, s.samples[i].T) - s.samples[i].V)
		if !(err <= s.limit) {
			return false
		}
		if err > worst {
			worst = err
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
	s.note(max(worst, err))
	s.run, s.next = append(s.run, p), i
	return true
}

// leavesRange reports whether p, which lies before sample next, is outside the
// range while the samples around it are inside.
func (s *stretchFit) leavesRange(p Point, next int) bool {
	before := s.samples[next-1]
	return s.clip(p.V, before.V) != p.V && (before.T == p.T || s.clip(p.V, s.samples[next].V) != p.V)
}
