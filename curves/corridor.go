package curves

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// This file turns a stretch's samples into the linker's gates. Their x is in
// microseconds and their y in the channel's unit, both from the stretch's first sample.

// corridor returns a gate for each sample, but for those inside a level stretch.
func (s *stretchFit) corridor(gates []gate) []gate {
	n, halfHeight := s.innerGates(gates)
	last := s.samples[len(s.samples)-1]
	switch s.end {
	case stillOpen: // the last gate depends on the sample that comes next
		return gates[:n]
	case atZero:
		gates[n] = s.through(Point{T: last.T})
	case atSample:
		lo, hi := s.clip(last.V-halfHeight, last.V), s.clip(last.V+halfHeight, last.V)
		gates[n].set(s.origin, last.T, lo, hi)
	}
	return gates[:n+1]
}

// innerGates sets the gates of all but the last sample. It returns their number, and
// half the height that the last sample's gate may have.
//
// Rounding a vertex's time moves the curve by up to half a microsecond. So each gate
// is narrowed by what the samples rise in that time, on its steeper side. That
// allowance is capped, and on steeper edges the check decides. All gentle slopes get
// the same small allowance, which spares a division.
func (s *stretchFit) innerGates(gates []gate) (n int, lastHalfHeight float64) {
	// The loop is faster with these in variables of its own.
	origin := s.origin
	reach := s.reach
	lowest, highest := s.lo, s.hi
	leastAllowance, mostAllowance := float64(reach/4096), float64(reach/4)
	gentleSlope := 2 * leastAllowance
	gentleHalfHeight := reach - leastAllowance

	p := s.samples[0]
	before := gentleHalfHeight // the half height that the slope up to p allows
	level := false             // the sample before p has the same value
	for _, next := range s.samples[1:] {
		rise := next.V - p.V
		elapsed := float64(next.T - p.T)
		gentleRise := gentleSlope * elapsed
		halfHeight := before
		switch {
		case rise > gentleRise || rise < -gentleRise:
			before = reach - min(math.Abs(rise)/(2*elapsed), mostAllowance)
			halfHeight = min(halfHeight, before)
			level = false
		case rise != 0:
			before = gentleHalfHeight
			level = false
		case !level:
			before = gentleHalfHeight
			level = true
		default: // p is inside a level stretch
			p = next
			continue
		}

		lo, hi := p.V-halfHeight, p.V+halfHeight
		if lo < lowest || hi > highest {
			lo, hi = s.clip(lo, p.V), s.clip(hi, p.V)
		}
		gates[n].set(origin, p.T, lo, hi)
		n++
		p = next
	}
	return n, before
}

// set makes the gate reach from lo to hi at t. It goes field by field, which spares a
// copy that stalls.
func (g *gate) set(origin Point, t tacho.Micros, lo, hi float64) {
	g.x = float64(t - origin.T)
	g.bound[ceiling] = hi - origin.V
	g.bound[floor] = origin.V - lo
}

// through returns a gate that makes the path pass through p.
func (s *stretchFit) through(p Point) gate {
	y := p.V - s.origin.V
	return gate{float64(p.T - s.origin.T), [2]float64{y + s.margin, s.margin - y}}
}

// mayBeOneSegment reports whether some line from the last point could pass the check
// at all the samples. It errs towards yes, by far more than the check's rounding.
func (s *stretchFit) mayBeOneSegment() bool {
	from := s.lastPoint()
	shallowest, steepest := math.Inf(-1), math.Inf(1)
	for _, p := range s.samples[1:] {
		reach := 1.001*s.limit + 1e-12*(math.Abs(p.V)+math.Abs(from.V))
		rise := p.V - from.V
		elapsed := float64(p.T - from.T)
		// A slope that overflows to NaN narrows nothing.
		if slope := (rise - reach) / elapsed; slope > shallowest {
			shallowest = slope
		}
		if slope := (rise + reach) / elapsed; slope < steepest {
			steepest = slope
		}
		if shallowest > steepest {
			return false
		}
	}
	return true
}
