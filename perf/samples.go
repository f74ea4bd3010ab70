package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

const (
	// maxHeld bounds the numbers that Samples keeps: a day of every channel at
	// 60 Hz. Beyond it, one endless drive could exhaust the memory that all
	// sessions share.
	maxHeld = 64 << 20
	// Those beyond maxPlain are packed, which takes time and saves most of their room.
	maxPlain = 1 << 20
)

var measured = []string{
	tacho.Steering, tacho.Throttle, tacho.Brake, tacho.Speed, tacho.HeadYaw, tacho.PositionX, tacho.PositionY,
	tacho.DirectionX, tacho.DirectionY, tacho.LaneOffset, tacho.SpeedLimit,
}

// Samples collects the channels that the measures use. The zero value is empty.
type Samples struct {
	chunks      []chunk // one with no times is a gap
	any         bool
	first, last tacho.Micros
	held        int
	overflowed  bool
}

type chunk struct {
	times  []tacho.Micros
	values map[string][]float64
	packed map[string][]byte
}

// Add takes the next stretch of the drive. It keeps the slices, so they must
// not change afterwards.
func (s *Samples) Add(times []tacho.Micros, columns []tacho.Column) {
	if len(times) == 0 {
		return
	}
	if !s.any {
		s.any, s.first = true, times[0]
	}
	s.last = times[len(times)-1]
	c := chunk{times, map[string][]float64{}, map[string][]byte{}}
	var scratch []byte
	for _, column := range columns {
		switch {
		case !slices.Contains(measured, column.Name):
		case s.held > maxPlain:
			scratch = pack.Append(scratch[:0], column.Values)
			c.packed[column.Name] = slices.Clone(scratch)
		default:
			c.values[column.Name] = column.Values
		}
	}
	s.chunks, s.held = append(s.chunks, c), s.held+len(times)*(1+len(c.values)+len(c.packed))
	if s.held > maxHeld {
		s.chunks, s.overflowed = nil, true
	}
}

// Break puts a gap after the samples so far, as where a batch is missing.
func (s *Samples) Break() { s.chunks = append(s.chunks, chunk{}) }

// clock is the times of some samples as a curve has them, and where each run ends.
type clock struct {
	maxGap tacho.Micros
	times  []tacho.Micros
	ends   []int
}

// clock returns that of a channel that has every sample, as most do.
func (s *Samples) clock(maxGap tacho.Micros) clock {
	size := 0
	for _, c := range s.chunks {
		size += len(c.times)
	}
	return s.clockOf(size, maxGap, nil)
}

// clockOf leaves out the samples that are NaN in values, unless that is nil.
func (s *Samples) clockOf(size int, maxGap tacho.Micros, values []float64) clock {
	k := clock{maxGap: maxGap, times: make([]tacho.Micros, 0, size)}
	n, sent, broken := 0, tacho.Micros(0), false
	for _, c := range s.chunks {
		broken = broken || c.times == nil
		for _, t := range c.times {
			if n++; values != nil && math.IsNaN(values[n-1]) {
				continue
			}
			if len(k.times) > 0 && (broken || t-sent > maxGap) {
				k.ends = append(k.ends, len(k.times))
			}
			if sent, broken = t, false; len(k.times) > 0 {
				t = max(t, k.times[len(k.times)-1]+1)
			}
			k.times = append(k.times, t)
		}
	}
	if len(k.times) > 0 {
		k.ends = append(k.ends, len(k.times))
	}
	return k
}

// signal returns one channel, timed as its curve is. Its values are the caller's own.
func (s *Samples) signal(name string, k clock) (out signal) {
	if !slices.ContainsFunc(s.chunks, func(c chunk) bool { return c.values[name] != nil || c.packed[name] != nil }) {
		return nil
	}
	values := make([]float64, 0, len(k.times))
	for _, c := range s.chunks {
		end := len(values) + len(c.times)
		if values = append(values, c.values[name]...); c.packed[name] != nil {
			values, _ = pack.Read(values, c.packed[name], end) // Add packed it
		}
		for len(values) < end {
			values = append(values, math.NaN())
		}
	}
	if slices.ContainsFunc(values, math.IsNaN) {
		k = s.clockOf(0, k.maxGap, values)
		values = slices.DeleteFunc(values, math.IsNaN)
	}
	start := 0
	for _, end := range k.ends {
		out, start = append(out, run{k.times[start:end], values[start:end]}), end
	}
	return out
}
