package curves

import "math"

// This file turns a stretch's samples into the linker's gates. Their x is in
// microseconds and their y in the channel's unit, both from the stretch's first sample.

// corridor returns a gate for each sample, but for those inside a level stretch.
//
// Rounding a vertex's time moves the curve by up to half a microsecond. So each gate
// is narrowed by what the samples rise in that time, on its steeper side. That
// allowance is capped, and on steeper edges the check decides. All gentle slopes get
// the same small allowance, which spares a division.
func (s *stretchFit) corridor(gates []gate) []gate {
	// The loop is faster with these in variables of its own.
	samples := s.samples
	origin := s.origin
	reach := s.reach
	lowest, highest := s.lo, s.hi
	leastAllowance, mostAllowance := float64(reach/4096), float64(reach/4)

	gates = gates[:len(samples)]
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
	switch s.end {
	case atZero:
		gates[n-1] = s.through(Point{T: samples[len(samples)-1].T})
	case stillOpen:
		n-- // the last gate depends on the sample that comes next
	}
	return gates[:n]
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
