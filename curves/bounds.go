package curves

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// bounds is what a channel's declaration means for its fit. The corridor is a little
// narrower than the tolerance, so that the bound still holds after rounding.
type bounds struct {
	step     float64 // stored values are multiples of it; 0 keeps them exactly
	perStep  float64 // 1/step, which is exact, and faster to multiply by
	limit    float64 // the largest error that passes the check
	reach    float64 // half the corridor's height where the samples are level
	margin   float64 // half its height where it must pass through a point
	min, max float64 // the channel's range
	lo, hi   float64 // the multiples of step just inside that range
}

// newBounds returns bounds with only a step of 0 for a channel that is kept exactly.
func newBounds(ch tacho.Channel) bounds {
	b := bounds{step: valueStep(ch)}
	if b.step == 0 {
		return b
	}
	b.perStep = 1 / b.step
	// The limit is a little under the tolerance, so that the bound also holds
	// for a reader whose arithmetic rounds another way.
	b.limit = ch.Tolerance * (1 - 1e-6)
	b.reach = float64(ch.Tolerance*(1-1e-5)) - float64(b.step/2)
	b.margin = ch.Tolerance * 1e-9
	b.min, b.max = ch.Range()
	b.lo, b.hi = b.snap(b.min, math.Ceil), b.snap(b.max, math.Floor)
	return b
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
func (b *bounds) snap(v float64, round func(float64) float64) float64 {
	if math.Abs(v) >= b.step*(1<<52) {
		return v // already a multiple
	}
	return float64(round(v/b.step)*b.step) + 0 // +0 turns -0 into 0
}

// clip keeps v in the channel's range if the sample is.
func (b *bounds) clip(v, sample float64) float64 {
	if v > b.hi && sample <= b.max {
		return b.hi
	}
	if v < b.lo && sample >= b.min {
		return b.lo
	}
	return v
}
