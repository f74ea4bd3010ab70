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
		largeInRun, smallInRun := a.reversalsIn(r)
		large += largeInRun
		small += smallInRun
		minutes += seconds / 60
	}
	if minutes == 0 {
		a.unavailable("there is no 5 s of steering without a gap", nameLargeReversals, nameSmallReversals)
		return
	}
	a.report.LargeReversals = new(float64(large) / minutes)
	a.report.SmallReversals = new(float64(small) / minutes)
}

// reversalsIn counts the large and the small reversals in one run of steering.
func (a *analysis) reversalsIn(r run) (large, small int) {
	defer a.scratch.takeBack(a.scratch.lent)
	// The run is resampled at its mean rate, in whole hertz and within the limits.
	seconds := r.span().seconds()
	meanRate := float64(len(r.times)-1) / seconds
	hertz := min(max(math.Round(meanRate), minResampleHertz), maxResampleHertz)
	// Times are rounded to a microsecond, which must not cost the last step.
	const microsecond = 1e-6
	count := int((seconds+microsecond)*hertz) + 1

	forLarge := a.scratch.lend(count + 2*filterPad)
	resample(r, hertz, forLarge[filterPad:][:count])
	fillPads(forLarge)
	forSmall := a.scratch.lend(len(forLarge))
	copy(forSmall, forLarge)

	largeFilter := newButterworth(a.rules.LargeReversalCutoff, hertz)
	smallFilter := newButterworth(a.rules.SmallReversalCutoff, hertz)
	// Filtering forward and then backward leaves no delay.
	for range 2 {
		filterBoth(largeFilter, smallFilter, forLarge, forSmall)
		slices.Reverse(forLarge)
		slices.Reverse(forSmall)
	}
	large = countReversals(forLarge[filterPad:][:count], a.rules.LargeReversalGap)
	small = countReversals(forSmall[filterPad:][:count], a.rules.SmallReversalGap)
	return large, small
}

// resample fills values with a run's values at even steps.
func resample(r run, hertz float64, values []float64) {
	i := 0
	for step := range values {
		t := min(r.from()+tacho.FromSeconds(float64(step)/hertz), r.to())
		i = r.advance(i, t)
		values[step] = r.interpolate(i, t)
	}
}

// fillPads sets the filterPad values at each end. Each pad is the signal turned half a
// circle about its end, which keeps its slope.
func fillPads(values []float64) {
	first, last := filterPad, len(values)-1-filterPad
	for i := 1; i <= filterPad; i++ {
		values[first-i] = float64(2*values[first]) - values[first+i]
		values[last+i] = float64(2*values[last]) - values[last-i]
	}
}

// butterworth holds the coefficients of a second-order low-pass filter, under their
// usual names. The other two follow from b0: b1 is twice b0, and b2 equals it.
type butterworth struct{ b0, a1, a2 float64 }

// newButterworth designs the filter by the bilinear transform.
func newButterworth(cutoff, hertz float64) butterworth {
	k := math.Tan(math.Pi * cutoff / hertz)
	squared := float64(k * k)
	damping := float64(math.Sqrt2 * k)
	divisor := 1 + damping + squared
	return butterworth{
		b0: squared / divisor,
		a1: 2 * (squared - 1) / divisor,
		a2: (1 - damping + squared) / divisor,
	}
}

// filterState is what a filter in transposed direct form II remembers.
type filterState struct{ delay1, delay2 float64 }

// step filters one value.
func (f butterworth) step(value float64, s filterState) (float64, filterState) {
	in := float64(f.b0 * value)
	out := in + s.delay1
	return out, filterState{float64(2*in) - float64(f.a1*out) + s.delay2, in - float64(f.a2*out)}
}

// filterBoth filters two lists of one length in place. Each step of a filter waits for
// the one before it, so two filters side by side take little longer than one.
func filterBoth(f, g butterworth, fValues, gValues []float64) {
	// Filtering the difference from the first value starts a filter in its steady state.
	fBase, gBase := fValues[0], gValues[0]
	var fState, gState filterState
	for i := range fValues {
		var fOut, gOut float64
		fOut, fState = f.step(fValues[i]-fBase, fState)
		gOut, gState = g.step(gValues[i]-gBase, gState)
		fValues[i] = fOut + fBase
		gValues[i] = gOut + gBase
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
