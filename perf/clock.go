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

// clock returns the clock of the samples that are not NaN in values, or of all samples
// if values is nil. There are count of those. A silence of more than maxGap is a gap.
func (s *Samples) clock(values []float64, count int, maxGap tacho.Micros) clock {
	times := make([]tacho.Micros, 0, count)
	var runEnds []int
	var previous tacho.Micros // the last kept sample's time, before any move
	breaks := s.breaks        // those since that sample
	offset := 0               // where in values this chunk begins
	for _, c := range s.chunks() {
		for i, t := range c.times {
			if values != nil && math.IsNaN(values[offset+i]) {
				continue
			}
			afterBreak := false
			for len(breaks) > 0 && breaks[0] <= offset+i {
				afterBreak = true
				breaks = breaks[1:]
			}
			moved := t
			if len(times) > 0 {
				if afterBreak || t-previous > maxGap {
					runEnds = append(runEnds, len(times))
				}
				moved = max(t, times[len(times)-1]+1)
			}
			times = append(times, moved)
			previous = t
		}
		offset += len(c.times)
	}
	if len(times) > 0 {
		runEnds = append(runEnds, len(times))
	}
	return clock{times: times, runEnds: runEnds}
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

// wholeChannel returns all of a channel, timed as its curve is, and reports whether it has
// every sample. The values are lent by the scratch, and the caller may change them.
func (a *analysis) wholeChannel(name string) (whole signal, hasEvery bool) {
	samples := &a.drive.Samples
	index := slices.Index(measuredChannels[:], name)
	if !samples.has(index) {
		return nil, false
	}
	values := samples.appendColumn(a.scratch.lend(samples.count)[:0], index)
	missing := 0
	for _, v := range values {
		if math.IsNaN(v) {
			missing++
		}
	}
	if missing == 0 {
		return a.clock.signal(values), true
	}
	own := samples.clock(values, len(values)-missing, a.drive.Session.Gap())
	return own.signal(slices.DeleteFunc(values, math.IsNaN)), false
}

// channel returns a channel's samples within the window. The values are lent by the
// scratch, and the caller may change them.
func (a *analysis) channel(name string) signal {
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
