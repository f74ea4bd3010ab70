package curves

import (
	"fmt"
	"math"

	"github.com/tacho-telemetry/tacho"
)

// angleSlack, in degrees, allows for the rounding of adding whole turns to an angle.
const angleSlack = 1e-9

// Checker compares a curve with the samples that it claims to stand for.
type Checker struct {
	curve *Curve
	clock clock
	seen  int // the samples that have been added
}

// NewChecker returns a checker for c.
func NewChecker(c *Curve) *Checker {
	// Angles are compared wrapped, so the clock only has to part equal times.
	return &Checker{curve: c}
}

// Add takes the next samples as Fitter.Add does, and reports the first that is
// beyond the curve's tolerance.
func (k *Checker) Add(times []tacho.Micros, values []float64) error {
	ch := k.curve.Channel
	for i, v := range values {
		if math.IsNaN(v) {
			continue
		}
		k.seen++
		p := k.clock.next(times[i], v)
		got, ok := k.curve.At(p.T)
		if !ok {
			return fmt.Errorf("%s has no value at %.6f s, where there is a sample", ch.Name, p.T.Seconds())
		}
		diff := got - v
		allowed := ch.Tolerance
		if ch.Angle {
			diff = wrap(got - wrap(v))
			allowed += angleSlack
		}
		withinBound := math.Abs(diff) <= allowed // false for NaN
		if !withinBound {
			return fmt.Errorf("%s is %g at %.6f s, more than %g from the sample %g",
				ch.Name, got, p.T.Seconds(), ch.Tolerance, v)
		}
	}
	return nil
}

// Finish reports whether the curve was fitted to as many samples as were added.
func (k *Checker) Finish() error {
	if k.seen != k.curve.Samples {
		return fmt.Errorf("%s was fitted to %d samples, but there are %d", k.curve.Channel.Name, k.curve.Samples, k.seen)
	}
	return nil
}
