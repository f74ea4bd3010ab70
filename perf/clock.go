package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// clock is the times of a channel's samples, split into runs at its gaps.
type clock struct {
	// times rise strictly, as a curve's do: a sample that is not after the one before
	// it is moved to a microsecond after.
	times   []tacho.Micros
	runEnds []int // for each run, the index in times after its last sample
}

// newClock returns the clock of some samples, and takes over their times. A silence of more
// than maxGap is a gap, and so is each of breaks, which counts the samples before it.
func newClock(times []tacho.Micros, breaks []int, maxGap tacho.Micros) clock {
	if len(times) == 0 {
		return clock{}
	}
	runEnds := append(slices.Clone(breaks), len(times))
	previous := times[0] // the last sample's time, before any move
	for i := 1; i < len(times); i++ {
		t := times[i]
		if t-previous > maxGap {
			runEnds = append(runEnds, i)
		}
		if t <= times[i-1] {
			times[i] = times[i-1] + 1
		}
		previous = t
	}
	// A break may be at a gap, or before or after all the samples.
	slices.Sort(runEnds)
	runEnds = slices.Compact(runEnds)
	if runEnds[0] == 0 {
		runEnds = runEnds[1:]
	}
	return clock{times: times, runEnds: runEnds}
}

// secondsIn returns the time in a window that is recorded, without the gaps.
func (c clock) secondsIn(w span) float64 {
	var recorded signal
	start := 0
	for _, end := range c.runEnds {
		recorded = append(recorded, run{times: c.times[start:end]})
		start = end
	}
	return recorded.secondsIn(w)
}

// fullClock returns the clock of a channel that has every sample. Most do, and share it.
func (a *analysis) fullClock() clock {
	samples := &a.drive.Samples
	return newClock(samples.times(a.scratch), samples.breaks, a.drive.Session.Gap())
}

// sparseSignal returns the signal of a channel's value at each sample, without those that
// are NaN. It writes over the values.
func (a *analysis) sparseSignal(values []float64) signal {
	samples := &a.drive.Samples
	times := samples.times(a.scratch)
	breaks := slices.Clone(samples.breaks)
	kept := 0
	passed := 0 // the breaks before this index count only the samples that are kept
	for i, v := range values {
		if passed < len(breaks) && breaks[passed] == i {
			breaks[passed] = kept
			passed++
		}
		if !math.IsNaN(v) {
			times[kept] = times[i]
			values[kept] = v
			kept++
		}
	}
	return newClock(times[:kept], breaks[:passed], a.drive.Session.Gap()).signal(values)
}

// signal returns the runs of one value for each of the clock's times.
func (c clock) signal(values []float64) signal {
	runs := make(signal, len(c.runEnds))
	start := 0
	for i, end := range c.runEnds {
		runs[i] = run{times: c.times[start:end], values: values[start:end]}
		start = end
	}
	return runs
}

// wholeChannel returns all of a channel, sifted and timed as its curve is, and reports whether
// it has every sample. The values are lent by the scratch, and the caller may change them.
func (a *analysis) wholeChannel(name string) (whole signal, hasEvery bool) {
	samples := &a.drive.Samples
	if !samples.has(name) {
		return nil, false
	}
	values := samples.appendColumn(a.scratch.lend(samples.count)[:0], samples.indexOf(name))
	if slices.ContainsFunc(values, math.IsNaN) {
		whole, _ = a.sift(name, a.sparseSignal(values))
		return whole, false
	}
	return a.sift(name, a.clock.signal(values))
}

// sharedChannel returns all of a channel, for the expressions and the visits. Each reads
// it many times, so it is kept until the analysis ends, and nobody may change it.
func (a *analysis) sharedChannel(name string) signal {
	if shared, known := a.shared[name]; known {
		return shared
	}
	defer a.scratch.takeBack(a.scratch.lent)
	shared, _ := a.wholeChannel(name)
	for i, r := range shared {
		shared[i].values = slices.Clone(r.values)
	}
	a.shared[name] = shared
	return shared
}

// channel returns a channel's samples within the window. The values are lent by the
// scratch, and the caller may change them, unless the analysis is of a visit.
func (a *analysis) channel(name string) signal {
	if a.visit != nil {
		return a.sharedChannel(name).within(a.window)
	}
	whole, hasEvery := a.wholeChannel(name)
	parts := whole.overlapping(a.window)
	for i, r := range parts {
		w := r.span().intersection(a.window)
		// The channels that have every sample share their times, which are cropped only once.
		if !hasEvery {
			parts[i].times = r.croppedTimes(w)
		} else {
			if i == len(a.windowTimes) {
				a.windowTimes = append(a.windowTimes, r.croppedTimes(w))
			}
			parts[i].times = a.windowTimes[i]
		}
		parts[i].values = r.croppedValues(w, true)
	}
	return parts
}
