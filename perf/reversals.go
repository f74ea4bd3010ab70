package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// This file is the steering reversal rate of Markkula and Engström (2006): filter
// the steering angle, and count its swings between stationary points.

const (
	// minReversalSeconds is the shortest run of steering whose reversals are counted.
	minReversalSeconds = 5

	minResampleHertz = 10
	maxResampleHertz = 100

	// filterPad is how many samples extend each end for the filter.
	filterPad = 6
)

// measureReversals sets the rates of large and of small steering reversals.
func (a *analysis) measureReversals(steering signal) {
	if steering.seconds() > maxResampledSeconds {
		a.unavailable(tooLongToResample, nameLargeReversals, nameSmallReversals)
		return
	}
	var large, small int
	var minutes float64
	for _, r := range steering {
		seconds := r.span().seconds()
		if seconds < minReversalSeconds {
			continue
		}
		angles, hertz := resample(r)
		buffer := make([]float64, len(angles)+2*filterPad)
		large += countReversals(lowPass(buffer, angles, a.rules.LargeReversalCutoff, hertz), a.rules.LargeReversalGap)
		small += countReversals(lowPass(buffer, angles, a.rules.SmallReversalCutoff, hertz), a.rules.SmallReversalGap)
		minutes += seconds / 60
	}
	if minutes == 0 {
		a.unavailable("there is no 5 s of steering without a gap", nameLargeReversals, nameSmallReversals)
		return
	}
	a.report.LargeReversals = new(float64(large) / minutes)
	a.report.SmallReversals = new(float64(small) / minutes)
}

// resample returns a run's values at even steps. The rate is the run's mean rate,
// in whole hertz and within the limits.
func resample(r run) (values []float64, hertz float64) {
	seconds := r.span().seconds()
	meanRate := float64(len(r.times)-1) / seconds
	hertz = min(max(math.Round(meanRate), minResampleHertz), maxResampleHertz)

	// Times are rounded to a microsecond, which must not cost the last step.
	const microsecond = 1e-6
	values = make([]float64, int((seconds+microsecond)*hertz)+1)
	i := 0
	for step := range values {
		t := min(r.from()+tacho.FromSeconds(float64(step)/hertz), r.to())
		i = r.advance(i, t)
		values[step] = r.interpolate(i, t)
	}
	return values, hertz
}

// lowPass returns values after a second-order Butterworth filter has run over them
// forward and then backward, which leaves no delay. The result is a part of buffer,
// which has room for the values and both pads.
func lowPass(buffer, values []float64, cutoff, hertz float64) []float64 {
	// Each pad is the signal turned half a circle about its end, which keeps its slope.
	last := len(values) - 1
	copy(buffer[filterPad:], values)
	for i := 1; i <= filterPad; i++ {
		buffer[filterPad-i] = 2*values[0] - values[i]
		buffer[filterPad+last+i] = 2*values[last] - values[last-i]
	}

	filter := newButterworth(cutoff, hertz)
	for range 2 {
		filter.apply(buffer)
		slices.Reverse(buffer)
	}
	return buffer[filterPad : filterPad+len(values)]
}

// butterworth holds the coefficients of a second-order low-pass filter, under their
// usual names. The other two follow from b0: b1 is twice b0, and b2 equals it.
type butterworth struct{ b0, a1, a2 float64 }

// newButterworth designs the filter by the bilinear transform.
func newButterworth(cutoff, hertz float64) butterworth {
	k := math.Tan(math.Pi * cutoff / hertz)
	norm := 1 + math.Sqrt2*k + k*k
	return butterworth{
		b0: k * k / norm,
		a1: 2 * (k*k - 1) / norm,
		a2: (1 - math.Sqrt2*k + k*k) / norm,
	}
}

// apply filters values in place, in transposed direct form II.
func (f butterworth) apply(values []float64) {
	// Filtering the difference from the first value starts the filter in its steady state.
	base := values[0]
	var delay1, delay2 float64
	for i, v := range values {
		in := f.b0 * (v - base)
		out := in + delay1
		delay1 = 2*in - f.a1*out + delay2
		delay2 = in - f.a2*out
		values[i] = out + base
	}
}

// countReversals counts the swings of more than gap between stationary points.
func countReversals(angles []float64, gap float64) int {
	count := 0
	low := angles[0]  // the lowest stationary point since the last swing up
	high := angles[0] // the highest since the last swing down
	for i := 1; i+1 < len(angles); i++ {
		angle := angles[i]
		if !isStationary(angle-angles[i-1], angles[i+1]-angle) {
			continue
		}
		if angle-low > gap {
			count++
			low = angle
		}
		if high-angle > gap {
			count++
			high = angle
		}
		low = min(low, angle)
		high = max(high, angle)
	}
	return count
}

// isStationary reports whether a point with these changes before and after it is a
// peak, a trough or level.
func isStationary(before, after float64) bool {
	return before == 0 || (before > 0 && after < 0) || (before < 0 && after > 0)
}
