package curves

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// ending says what comes after the samples that a stretchFit is given.
type ending uint8

const (
	stillOpen ending = iota // more samples of the same stretch may come
	atSample                // the stretch ends at the last sample
	atZero                  // it ends there and a rest follows, so its last point is exactly 0
)

// maxOpenSpan is the longest stretch that is fitted before it ends. Going on from a
// window needs a double to tell any two times of the stretch apart.
const maxOpenSpan = 1 << 50

// stretchFit turns the linker's real vertices into stored points. It checks every
// rounded segment against the samples, and falls back on the samples' own times
// where a check fails.
//
// It can stop anywhere in a stretch and go on later, with the same result. All that
// it then needs is the last window and the samples since the last point.
type stretchFit struct {
	bounds
	worst float64 // the largest error so far, in this run or an earlier one
	// runStart is the index in points at which the open run starts. It is negative if
	// the run's first points are no longer there.
	runStart int

	// These describe the stretch that is being fitted.
	begun  bool   // it is known to need more than one segment, and has a vertex or a point
	origin Point  // its first sample
	bent   bool   // the linker goes on from window, and not from the last point
	window window // the window that the next vertex lies on, if bent

	// These are set only during a call of the Fitter.
	points  []Point // the newest points: at least the open run's last two, if it has two
	samples []Point // the stretch, from the last sample that is not after the last point
	next    int     // the first of samples that is later than the last point
	end     ending  // what comes after samples
}

func newStretchFit(ch tacho.Channel) stretchFit { return stretchFit{bounds: newBounds(ch)} }

func (s *stretchFit) runLength() int { return len(s.points) - s.runStart }

func (s *stretchFit) lastPoint() Point { return s.points[len(s.points)-1] }

func (s *stretchFit) noteError(err float64) {
	if err > s.worst {
		s.worst = err
	}
}

// extend continues the run over samples, and returns how many of them it no longer
// needs. If the stretch is still open, there must be two samples or more, and the
// next call must start with those that it does need.
func (s *stretchFit) extend(w *workspace, samples []Point, end ending) (done int) {
	s.samples = samples
	s.end = end
	s.next = 1
	if s.step == 0 {
		s.keepExactly()
		return len(samples) - 1
	}
	if !s.begun {
		s.origin = samples[0]
	}
	span := uint64(samples[len(samples)-1].T - s.origin.T)
	if end == stillOpen && (s.origin.T < 0 || span > maxOpenSpan) {
		return 0
	}
	if s.runLength() == 0 {
		s.points = append(s.points, s.pointAt(0))
	}
	first := len(s.points) - 1
	startMayMove := s.runLength() == 1 && !s.begun
	atJoint := s.runLength() > 1 && s.lastPoint().T == s.origin.T

	if s.begun || s.needsLinker() {
		s.link(w, startMayMove)
	}

	if startMayMove && (s.begun || end != stillOpen) {
		s.noteError(math.Abs(s.points[first].V - s.origin.V))
	}
	if atJoint {
		s.dropIfLevel(first)
	}
	if end != stillOpen {
		s.begun = false
		s.bent = false
	}
	return s.next - 1
}

// needsLinker fits a stretch that has ended with one segment, if one will do. Then
// the samples' own ends are the truest. An open stretch must wait while one might.
func (s *stretchFit) needsLinker() bool {
	if s.end == stillOpen {
		return !s.mayBeOneSegment()
	}
	s.tryAppend(s.pointAt(len(s.samples) - 1))
	return s.next < len(s.samples)
}

// dropIfLevel drops point i, where two stretches join, from the middle of a level line.
func (s *stretchFit) dropIfLevel(i int) {
	p := s.points
	if i+1 < len(p) && p[i-1].V == p[i].V && p[i].V == p[i+1].V {
		s.points = slices.Delete(p, i, i+1)
	}
}

// keepExactly drops only the inner samples of a constant stretch.
func (s *stretchFit) keepExactly() {
	for _, p := range s.samples[min(s.runLength(), 1):] {
		if n := len(s.points); s.runLength() >= 2 && s.points[n-1].V == p.V && s.points[n-2].V == p.V {
			s.points = s.points[:n-1]
		}
		s.points = append(s.points, p)
	}
}

// pointAt returns the storable point nearest to sample i.
func (s *stretchFit) pointAt(i int) Point {
	p := s.samples[i]
	if s.end == atZero && i == len(s.samples)-1 {
		return Point{T: p.T}
	}
	return Point{p.T, s.clip(s.snap(p.V, math.Round), p.V)}
}

// link runs the linker over the samples, and starts it again after each failed check.
func (s *stretchFit) link(w *workspace, startMayMove bool) {
	gates := s.corridor(w.gates[:])
	for s.next < len(s.samples) {
		atLastPoint := s.through(s.lastPoint())
		if startMayMove {
			s.window = gates[0].asWindow()
		} else if !s.bent {
			s.window = atLastPoint.asWindow()
		}
		for len(gates) > 0 && gates[0].x <= atLastPoint.x {
			gates = gates[1:]
		}
		if s.end == stillOpen && len(gates) == 0 {
			return
		}
		w.link.start(s.window, gates, s.margin)

		failedAt, ok := s.follow(&w.link, startMayMove)
		if ok && s.end == stillOpen {
			s.window = w.link.window()
			return
		}
		if !ok && s.next < len(s.samples) {
			s.fallBack(failedAt)
		}
		s.begun = true
		s.bent = false
		startMayMove = false
	}
}

// follow places the linker's vertices. It stops at the first that fails its check,
// and returns that vertex's time.
func (s *stretchFit) follow(link *linker, startMayMove bool) (failed tacho.Micros, ok bool) {
	origin := s.origin

	// place rounds a vertex and adds it to the run. The first vertex is on the first
	// window, where the run already has a point.
	place := func(v xy) bool {
		if math.IsNaN(v.x) || math.IsNaN(v.y) {
			return false
		}
		p := Point{origin.T + tacho.Micros(math.RoundToEven(v.x)), origin.V + v.y}
		if steps := p.V * s.perStep; math.Abs(steps) < 1<<52 { // as snap does, with no call
			p.V = float64(math.RoundToEven(steps)*s.step) + 0
		}
		failed = p.T
		if s.bent {
			return s.tryAppend(p)
		}
		s.begun = true
		s.bent = true
		if startMayMove && math.Abs(p.V-origin.V) <= s.limit {
			s.points[s.runStart].V = s.clip(p.V, origin.V)
		}
		return true
	}
	for {
		vertex, more := link.advance()
		if !more {
			break
		}
		if !place(vertex) {
			return failed, false
		}
	}
	if s.end == stillOpen {
		return failed, true
	}
	from, to := link.finish()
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
	s.points = append(s.points, p)
	s.next++
}

// tryAppend appends p if the segment to it keeps the bound and the range. The error
// is piecewise linear, so it is greatest at a sample or at p.
func (s *stretchFit) tryAppend(p Point) bool {
	samples := s.samples
	from := s.lastPoint()
	last := samples[len(samples)-1]
	if p.T <= from.T || p.T > last.T {
		return false
	}
	if p.T == last.T && s.end == atZero && p.V != 0 {
		return false
	}

	// The comparisons are written so that an error that is NaN fails. Nearly every
	// error is within the worst so far, and so within the limit.
	worst, negativeWorst := s.worst, -s.worst
	segment := newRamp(from, p)
	i := s.next
	for ; samples[i].T < p.T; i++ {
		sample := samples[i]
		if err := segment.at(sample.T) - sample.V; err <= worst && err >= negativeWorst {
			continue
		}
		err := math.Abs(between(from, p, sample.T) - sample.V)
		if !(err <= s.limit) {
			return false
		}
		worst = max(worst, err)
		negativeWorst = -worst
	}
	want := samples[i].V
	if samples[i].T == p.T {
		i++
	} else {
		want = between(samples[i-1], samples[i], p.T)
	}
	if err := p.V - want; !(err <= worst && err >= negativeWorst) {
		worst = math.Abs(err)
		if !(worst <= s.limit) {
			return false
		}
	}
	if (p.V < s.lo || p.V > s.hi) && s.leavesRange(p, i) {
		return false
	}
	s.worst = worst
	s.points = append(s.points, p)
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
