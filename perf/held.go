package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// This file deals with a sensor that is slower than the samples. A logger repeats its value
// until the next reading, so a second's braking seems to happen between two samples.
//
// That is told from the whole signal. So a steady cruise that ends in braking, or in a
// collision, is left as it is.

const (
	// Steps that come sooner than shortestPeriod are smoothed away by the grid.
	shortestPeriod = tacho.Second * 15 / 100
	longestPeriod  = 10 * tacho.Second
	// longestRatedPeriod is the slowest sensor that can show that there was no harsh fault.
	longestRatedPeriod = tacho.Second * 5 / 2
	// minSlowSteps is how many steps it takes to show that a sensor is slow. One that is
	// slower than longestRatedPeriod needs minVerySlowSteps.
	minSlowSteps     = 3
	minVerySlowSteps = 8
)

// longestWait is how long a reading lasts at most, when the next is a little late.
func longestWait(period tacho.Micros) tacho.Micros { return period * 3 / 2 }

// slowPeriod returns the usual time between a slow sensor's readings, or 0 if the signal
// is not of one.
func (k sensor) slowPeriod(s signal) tacho.Micros {
	if k.rounding == 0 || !s.changesAfterRepeats() {
		return 0
	}
	var waits []tacho.Micros // from each step to the next
	var sizes []float64      // of the steps
	continued := 0           // the steps that go the same way as the one before
	for _, r := range s {
		last := 0 // the sample of the latest step
		for i := 1; i < len(r.values); i++ {
			step := r.values[i] - r.values[i-1]
			if step == 0 {
				continue
			}
			sizes = append(sizes, math.Abs(step))
			if last > 0 {
				waits = append(waits, r.times[i]-r.times[last])
				if (step > 0) == (r.values[last] > r.values[last-1]) {
					continued++
				}
			}
			last = i
		}
	}

	period := usualWait(waits)
	needed := minSlowSteps
	if period > longestRatedPeriod {
		needed = minVerySlowSteps
	}
	// A value that only flips between two levels is no sensor that follows a car.
	flips := 5*continued < len(waits)
	if period < shortestPeriod || period > longestPeriod || flips || !k.stepsFurtherThanRounding(sizes, needed) {
		return 0
	}
	return period
}

// changesAfterRepeats reports whether nine in ten of a signal's changes follow a repeated value.
func (s signal) changesAfterRepeats() bool {
	changes, sudden := 0, 0
	for _, r := range s {
		for i := 2; i < len(r.values); i++ {
			if r.values[i] == r.values[i-1] {
				continue
			}
			changes++
			if r.values[i-1] != r.values[i-2] {
				sudden++
			}
		}
	}
	return changes > 0 && 10*sudden <= changes
}

// usualWait returns the period that some waits between steps show, or 0 if they show none.
// A reading that equals the last makes no step, so many waits are several periods long.
func usualWait(waits []tacho.Micros) tacho.Micros {
	if len(waits) == 0 {
		return 0
	}
	slices.Sort(waits)
	short := waits[len(waits)/10]
	singles, _ := slices.BinarySearch(waits, short*7/4+1)
	if 3*singles < len(waits) {
		return 0
	}
	return waits[singles/2]
}

// stepsFurtherThanRounding reports whether so many steps are too large for a fast sensor
// with coarse values. That repeats its value too, but always moves by its smallest step.
func (k sensor) stepsFurtherThanRounding(sizes []float64, needed int) bool {
	if slices.Max(sizes) <= k.rounding {
		return false // They are too small to matter.
	}
	rounded := min(1.5*slices.Min(sizes), k.rounding)
	for _, size := range sizes {
		if size > rounded {
			needed--
		}
	}
	return needed <= 0
}

// joinReadings puts the repeats before each step on the line from one reading to the next.
func joinReadings(s signal, period tacho.Micros) {
	for _, r := range s {
		start := 0 // the first sample with the present value
		lastStep := 0.0
		for i := 1; i < len(r.values); i++ {
			held := r.values[start]
			step := r.values[i] - held
			if step == 0 {
				continue
			}
			// After a longer wait the value was steady until a period ago. But if it was
			// changing like this already, a reading has been missed.
			wait := r.times[i] - r.times[start]
			missedOne := wait <= period+longestWait(period) && lastStep/step >= 0.25
			if wait > longestWait(period) && !missedOne {
				wait = period
			}
			from := r.times[i] - wait
			for j := i - 1; r.times[j] > from; j-- {
				r.values[j] = held + step*float64(r.times[j]-from)/float64(wait)
			}
			start = i
			lastStep = step
		}
	}
}
