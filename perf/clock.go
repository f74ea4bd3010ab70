package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// clock is the times of a channel's samples, split into runs at its gaps.
type clock struct {
	maxGap tacho.Micros // the longest silence that is no gap
	// times rise strictly, as a curve's do: a sample that is not after the one before
	// it is moved to a microsecond after.
	times   []tacho.Micros
	runEnds []int // for each run, the index in times after its last sample
}

// clock returns the clock of a channel that has every sample. Most do, and share it.
func (s *Samples) clock(maxGap tacho.Micros) clock {
	return s.clockOf(nil, maxGap, s.count)
}

// clockOf returns the clock of the samples that are not NaN in values, or of all
// samples if values is nil. It starts with room for capacity times.
func (s *Samples) clockOf(values []float64, maxGap tacho.Micros, capacity int) clock {
	times := make([]tacho.Micros, 0, capacity)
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
	return clock{maxGap: maxGap, times: times, runEnds: runEnds}
}

// signal returns one channel, timed as its curve is. full is the clock of all the
// samples. The values are a new copy, which the caller may change.
func (s *Samples) signal(channel string, full clock) signal {
	index := slices.Index(measuredChannels[:], channel)
	if !s.has(index) {
		return nil
	}
	values := s.column(index)
	own := full
	if slices.ContainsFunc(values, math.IsNaN) {
		own = s.clockOf(values, full.maxGap, 0)
		values = slices.DeleteFunc(values, math.IsNaN)
	}

	var runs signal
	start := 0
	for _, end := range own.runEnds {
		runs = append(runs, run{times: own.times[start:end], values: values[start:end]})
		start = end
	}
	return runs
}
