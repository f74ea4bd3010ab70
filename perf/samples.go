package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

// These limits count numbers: a sample's time is one, and each of its values another.
const (
	// maxHeld bounds what Samples keeps: a day of every channel at 60 Hz. Beyond it,
	// one endless drive could exhaust the memory that all sessions share.
	maxHeld = 64 << 20
	// Values beyond maxPlain are packed, which takes time and saves most of their room.
	maxPlain = 1 << 20
)

// measuredChannels are the only channels that Samples keeps. A measure that needs
// another must add it here.
var measuredChannels = []string{
	tacho.Steering, tacho.Throttle, tacho.Brake, tacho.Speed, tacho.HeadYaw, tacho.PositionX, tacho.PositionY,
	tacho.DirectionX, tacho.DirectionY, tacho.LaneOffset, tacho.SpeedLimit,
}

// Samples collects the channels that the measures use. The zero value is empty.
type Samples struct {
	chunks      []chunk      // one for each call of Add or Break
	hasAny      bool         // a sample has been added
	first, last tacho.Micros // the times of the first and the last sample, if there is any
	held        int          // the numbers that have been added
	overflowed  bool         // they passed maxHeld, so the chunks were dropped
}

// chunk is one stretch of the drive. A chunk with no times stands for a gap.
type chunk struct {
	times []tacho.Micros
	// A channel's values are in one of these, by its name. NaN is no value.
	plain  map[string][]float64
	packed map[string][]byte
}

func (c chunk) has(channel string) bool { return c.plain[channel] != nil || c.packed[channel] != nil }

// Add takes the next stretch of the drive. It keeps the slices, so they must
// not change afterwards.
func (s *Samples) Add(times []tacho.Micros, columns []tacho.Column) {
	if len(times) == 0 {
		return
	}
	if !s.hasAny {
		s.hasAny = true
		s.first = times[0]
	}
	s.last = times[len(times)-1]

	c := chunk{times: times, plain: map[string][]float64{}, packed: map[string][]byte{}}
	var buffer []byte
	for _, column := range columns {
		if !slices.Contains(measuredChannels, column.Name) {
			continue
		}
		if s.held <= maxPlain {
			c.plain[column.Name] = column.Values
			continue
		}
		buffer = pack.Append(buffer[:0], column.Values)
		c.packed[column.Name] = slices.Clone(buffer) // without the buffer's spare room
	}
	s.chunks = append(s.chunks, c)

	s.held += len(times) * (1 + len(c.plain) + len(c.packed))
	if s.held > maxHeld {
		s.chunks = nil
		s.overflowed = true
	}
}

// Break puts a gap after the samples so far, as where a batch is missing.
func (s *Samples) Break() { s.chunks = append(s.chunks, chunk{}) }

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
	count := 0
	for _, c := range s.chunks {
		count += len(c.times)
	}
	return s.clockOf(nil, maxGap, count)
}

// clockOf returns the clock of the samples that are not NaN in values, or of all
// samples if values is nil. It starts with room for capacity times.
func (s *Samples) clockOf(values []float64, maxGap tacho.Micros, capacity int) clock {
	times := make([]tacho.Micros, 0, capacity)
	var runEnds []int
	var previous tacho.Micros // the last kept sample's time, before any move
	afterBreak := false       // a Break has come since that sample
	offset := 0               // where in values this chunk begins
	for _, c := range s.chunks {
		if c.times == nil {
			afterBreak = true
		}
		for i, t := range c.times {
			if values != nil && math.IsNaN(values[offset+i]) {
				continue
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
			afterBreak = false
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
	if !slices.ContainsFunc(s.chunks, func(c chunk) bool { return c.has(channel) }) {
		return nil
	}
	values := s.column(channel, len(full.times))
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

// column returns a channel's value at each of the count samples, or NaN where it
// has none.
func (s *Samples) column(channel string, count int) []float64 {
	values := make([]float64, 0, count)
	for _, c := range s.chunks {
		end := len(values) + len(c.times)
		values = append(values, c.plain[channel]...)
		if packed := c.packed[channel]; packed != nil {
			values, _ = pack.Read(values, packed, end) // Add packed it, so it is well formed
		}
		for len(values) < end {
			values = append(values, math.NaN())
		}
	}
	return values
}
