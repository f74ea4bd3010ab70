package perf

import (
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

const (
	// maxHeld bounds the numbers that Samples keeps, where a sample's time is one and
	// each of its values another. It is a day of every channel at 60 Hz. Beyond it,
	// one endless drive could exhaust the memory that all sessions share.
	maxHeld = 64 << 20
	// Values beyond maxPlainBytes are packed, which takes time and saves most of their room.
	maxPlainBytes = 8 << 20
	// minChunk is the fewest samples in a closed chunk. Smaller batches are joined.
	minChunk = 1024
	// numberBytes is the size of a time or a value.
	numberBytes = 8
)

// measuredChannels are the only channels that Samples keeps. A measure that needs
// another must add it here.
var measuredChannels = [...]string{
	tacho.Steering, tacho.Throttle, tacho.Brake, tacho.Speed, tacho.HeadYaw, tacho.PositionX, tacho.PositionY,
	tacho.DirectionX, tacho.DirectionY, tacho.LaneOffset, tacho.SpeedLimit,
}

// Samples collects the channels that the measures use. The zero value is empty.
//
// A copy of a Samples is a snapshot that shares its memory. Either may be measured or
// added to on a goroutine of its own, and the other does not change.
type Samples struct {
	// The lists below are only ever appended to, so a copy's part of them never changes.
	closed []*chunk // the chunks that are complete, in order
	open   chunk    // the samples after those, which are fewer than minChunk
	breaks []int    // for each gap that Break made, the count of samples before it

	count       int          // the samples in the chunks
	closedBytes int          // the memory of the closed chunks
	hasAny      bool         // a sample has been added
	first, last tacho.Micros // the times of the first and the last sample, if there is any
	held        int          // the numbers that have been added
	overflowed  bool         // they passed maxHeld, so the chunks were dropped

	// Of the copies that share the lists, only one may append in their spare room. It
	// is the one whose version is the newest.
	version int64
	newest  *atomic.Int64
}

// chunk is one stretch of the drive.
type chunk struct {
	times []tacho.Micros
	// A channel's values are in one of these, at its index in measuredChannels. They
	// may end before the times do. The rest are NaN, which is no value.
	plain  [len(measuredChannels)][]float64
	packed [len(measuredChannels)][]byte
}

// Add takes the next stretch of the drive. It copies what it needs.
func (s *Samples) Add(times []tacho.Micros, columns []tacho.Column) {
	if len(times) == 0 {
		return
	}
	if !s.hasAny {
		s.hasAny = true
		s.first = times[0]
	}
	s.last = times[len(times)-1]

	added := chunk{times: times}
	s.held += len(times)
	for _, column := range columns {
		if i := slices.Index(measuredChannels[:], column.Name); i >= 0 {
			added.plain[i] = column.Values[:min(len(column.Values), len(times))]
			s.held += len(times)
		}
	}
	if s.held > maxHeld {
		*s = Samples{hasAny: true, first: s.first, last: s.last, held: s.held, overflowed: true}
		return
	}

	s.claimSpareRoom()
	s.count += len(times)
	if len(s.open.times) == 0 && len(times) >= minChunk {
		s.addClosed(&added)
		return
	}
	s.open.extend(&added)
	if len(s.open.times) >= minChunk {
		s.addClosed(&s.open)
		s.open = chunk{}
	}
}

// Break puts a gap after the samples so far, as where a batch is missing.
func (s *Samples) Break() {
	if n := len(s.breaks); n > 0 && s.breaks[n-1] == s.count {
		return
	}
	s.claimSpareRoom()
	s.breaks = append(s.breaks, s.count)
}

// Size returns the bytes of memory that the samples keep alive. It takes constant time.
func (s *Samples) Size() int {
	return s.closedBytes + s.open.size() + numberBytes*(cap(s.closed)+cap(s.breaks))
}

// claimSpareRoom makes it safe to append to the lists. If another copy has appended
// to them already, this one gives up their spare room, so that an append moves them.
func (s *Samples) claimSpareRoom() {
	if s.newest != nil && s.newest.CompareAndSwap(s.version, s.version+1) {
		s.version++
		return
	}
	s.version = 0
	s.newest = new(atomic.Int64)
	s.closed = slices.Clip(s.closed)
	s.breaks = slices.Clip(s.breaks)
	s.open.times = slices.Clip(s.open.times)
	for i, values := range s.open.plain {
		s.open.plain[i] = slices.Clip(values)
	}
}

// addClosed adds a copy of a chunk of plain values to the closed ones.
func (s *Samples) addClosed(from *chunk) {
	c := &chunk{times: slices.Clone(from.times)}
	var buffer []byte
	for i, values := range from.plain {
		switch {
		case len(values) == 0:
		case s.closedBytes <= maxPlainBytes:
			c.plain[i] = slices.Clone(values)
		default:
			buffer = pack.Append(buffer[:0], values)
			c.packed[i] = slices.Clone(buffer) // without the buffer's spare room
		}
	}
	s.closed = append(s.closed, c)
	s.closedBytes += int(unsafe.Sizeof(*c)) + c.size()
}

// extend appends the samples of another chunk. The values of both are plain.
func (c *chunk) extend(next *chunk) {
	for i, values := range next.plain {
		if len(values) > 0 {
			c.plain[i] = append(padded(c.plain[i], len(c.times)), values...)
		}
	}
	c.times = append(c.times, next.times...)
}

// padded appends NaN to values until there are count of them.
func padded(values []float64, count int) []float64 {
	for len(values) < count {
		values = append(values, math.NaN())
	}
	return values
}

// size returns the bytes of the chunk's lists.
func (c *chunk) size() int {
	size := numberBytes * cap(c.times)
	for i := range measuredChannels {
		size += numberBytes*cap(c.plain[i]) + cap(c.packed[i])
	}
	return size
}

// chunks returns all the chunks, in order.
func (s *Samples) chunks() []*chunk { return append(slices.Clip(s.closed), &s.open) }

// has reports whether any batch had the channel at an index of measuredChannels.
func (s *Samples) has(channel int) bool {
	return slices.ContainsFunc(s.chunks(), func(c *chunk) bool {
		return len(c.plain[channel]) > 0 || len(c.packed[channel]) > 0
	})
}

// appendColumn appends the value at each sample of the channel at an index of
// measuredChannels, or NaN where it has none.
func (s *Samples) appendColumn(values []float64, channel int) []float64 {
	for _, c := range s.chunks() {
		end := len(values) + len(c.times)
		values = append(values, c.plain[channel]...)
		if packed := c.packed[channel]; packed != nil {
			values, _ = pack.Read(values, packed, end) // Add packed it, so it is well formed
		}
		values = padded(values, end)
	}
	return values
}
