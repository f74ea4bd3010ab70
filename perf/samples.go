package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// maxHeld bounds the numbers that Samples keeps, at 512 MiB: a day of every
// channel at 60 Hz. Beyond it, one endless drive could exhaust the memory that
// all sessions share.
const maxHeld = 64 << 20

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
	c := chunk{times, map[string][]float64{}}
	for _, column := range columns {
		if slices.Contains(measured, column.Name) {
			c.values[column.Name] = column.Values
		}
	}
	s.chunks, s.held = append(s.chunks, c), s.held+len(times)*(1+len(c.values))
	if s.held > maxHeld {
		s.chunks, s.overflowed = nil, true
	}
}

// Break puts a gap after the samples so far, as where a batch is missing.
func (s *Samples) Break() { s.chunks = append(s.chunks, chunk{}) }

// signal returns one channel, timed as its curve is.
func (s *Samples) signal(name string, maxGap tacho.Micros) signal {
	size := 0
	for _, c := range s.chunks {
		size += len(c.values[name])
	}
	all := run{make([]tacho.Micros, 0, size), make([]float64, 0, size)}
	var out signal
	start, sent := 0, tacho.Micros(0)
	cut := func() {
		if n := len(all.t); n > start {
			out, start = append(out, run{all.t[start:n:n], all.v[start:n:n]}), n
		}
	}
	for _, c := range s.chunks {
		if c.times == nil {
			cut()
		}
		for i, v := range c.values[name] {
			if math.IsNaN(v) {
				continue
			}
			t := c.times[i]
			if t-sent > maxGap {
				cut()
			}
			if sent = t; len(all.t) > 0 {
				t = max(t, all.to()+1)
			}
			all.add(t, v)
		}
	}
	cut()
	return out
}
