package perf

import (
	"math"
	"math/bits"
	"slices"
	"sync"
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
	// Add packs the plain samples when they pass maxPlainBytes, which is six minutes
	// of every channel at 60 Hz. So a short drive never pays for packing.
	maxPlainBytes = 2 << 20
	// minPackedSamples is the fewest samples that are worth packing.
	minPackedSamples = 256
	// numberBytes is the size of a time or a value.
	numberBytes = 8
)

// measuredChannels are the channels that Samples always keeps. A built-in measure that
// needs another must add it here.
var measuredChannels = [...]string{
	tacho.Steering, tacho.Throttle, tacho.Brake, tacho.Speed, tacho.HeadYaw, tacho.PositionX, tacho.PositionY,
	tacho.DirectionX, tacho.DirectionY, tacho.LaneOffset, tacho.SpeedLimit,
}

// A channel's index is its place among measuredChannels, and then among the extra ones.
const (
	maxExtraChannels = 50
	maxChannels      = len(measuredChannels) + maxExtraChannels
)

// Samples collects the channels that the measures use. The zero value is empty, and
// keeps those of the built-in measures and faults.
//
// A copy of a Samples is a snapshot that shares its memory. Either may be measured or
// added to on a goroutine of its own, and the other does not change.
type Samples struct {
	// The lists below are only ever appended to, so a copy's part of them never changes.
	packed []packedChunk // the earlier samples, in order
	plain  []plainChunk  // the samples after those, as Add was given them
	breaks []int         // for each gap that Break made, the count of samples before it

	// extra has the other channels to keep, as they were declared once they have come. It
	// is replaced and never changed.
	extra []tacho.Channel

	count       int        // the samples in all the chunks
	plainCount  int        // those in the plain chunks
	packedBytes int        // the memory that the packed chunks point to
	plainBytes  int        // the same for the plain chunks
	channels    channelSet // those that any chunk has

	hasAny      bool         // a sample has been added
	first, last tacho.Micros // the times of the first and the last sample, if there is any
	held        int          // the numbers that have been added
	overflowed  bool         // they passed maxHeld, so the chunks were dropped

	// Of the copies that share the lists, only one may append in their spare room. It
	// is the one whose version is the newest.
	version int64
	newest  *atomic.Int64
}

// NewSamples returns empty Samples that also keep the channels which the rules' own
// measures, faults and regions read. The rules may be nil.
func NewSamples(rules *Rules) *Samples {
	samples := new(Samples)
	if rules == nil {
		return samples
	}
	names := rules.book.extraChannels()
	for _, name := range names[:min(len(names), maxExtraChannels)] {
		samples.extra = append(samples.extra, tacho.DefaultChannel(name))
	}
	return samples
}

// indexOf returns a channel's index, or -1 if it is not kept.
func (s *Samples) indexOf(name string) int {
	if i := slices.Index(measuredChannels[:], name); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(s.extra, func(c tacho.Channel) bool { return c.Name == name }); i >= 0 {
		return len(measuredChannels) + i
	}
	return -1
}

// has reports whether any stretch of the drive had a channel.
func (s *Samples) has(name string) bool {
	index := s.indexOf(name)
	return index >= 0 && s.channels.has(index)
}

// declaration returns what is known of a channel.
func (s *Samples) declaration(name string) tacho.Channel {
	if i := s.indexOf(name) - len(measuredChannels); i >= 0 {
		return s.extra[i]
	}
	return tacho.DefaultChannel(name)
}

// noteDeclaration keeps the first declaration of the channel at an index.
func (s *Samples) noteDeclaration(index int, declared tacho.Channel) {
	if i := index - len(measuredChannels); i >= 0 && !s.channels.has(index) {
		s.extra = slices.Clone(s.extra)
		s.extra[i] = declared
	}
}

// channelSet has a bit for each channel's index.
type channelSet uint64

func (s channelSet) has(channel int) bool { return s&(1<<channel) != 0 }

// countBefore returns how many of the set's channels have a lower index than channel.
func (s channelSet) countBefore(channel int) int {
	return bits.OnesCount64(uint64(s & (1<<channel - 1)))
}

// plainChunk is the samples of one call of Add.
type plainChunk struct {
	times    []tacho.Micros
	channels channelSet
	values   []float64 // one channel after another, in order of index; NaN is no value
}

// packedChunk is the samples of one call of packPlain.
type packedChunk struct {
	count int    // of the samples
	data  []byte // the column of the times, and then that of each channel
	// Channel i is in data from starts[i] to starts[i+1].
	starts []int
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

	var kept [maxChannels][]float64
	var channels channelSet
	for _, column := range columns {
		if i := s.indexOf(column.Name); i >= 0 {
			s.noteDeclaration(i, column.Channel)
			kept[i] = column.Values
			channels |= 1 << i
		}
	}
	s.held += len(times) * (1 + channels.countBefore(maxChannels))
	if s.held > maxHeld {
		*s = Samples{extra: s.extra, hasAny: true, first: s.first, last: s.last, held: s.held, overflowed: true}
		return
	}

	for i, values := range kept {
		if channels.has(i) && len(values) != len(times) { // which no valid batch has
			kept[i] = padded(slices.Clone(values), len(times))[:len(times)]
		}
	}
	c := plainChunk{times: slices.Clone(times), channels: channels, values: slices.Concat(kept[:]...)}
	s.claimSpareRoom()
	s.plain = append(s.plain, c)
	s.count += len(times)
	s.plainCount += len(times)
	s.plainBytes += numberBytes * (cap(c.times) + cap(c.values))
	s.channels |= channels
	if s.plainBytes > maxPlainBytes {
		s.packPlain()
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
	lists := cap(s.packed)*int(unsafe.Sizeof(packedChunk{})) + cap(s.plain)*int(unsafe.Sizeof(plainChunk{}))
	return s.packedBytes + s.plainBytes + lists + numberBytes*cap(s.breaks)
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
	s.packed = slices.Clip(s.packed)
	s.plain = slices.Clip(s.plain)
	s.breaks = slices.Clip(s.breaks)
}

// packing holds the buffers that a chunk is packed in.
type packing struct {
	values []float64
	data   []byte
}

var packings = sync.Pool{New: func() any { return new(packing) }}

// packPlain makes the samples so far take less memory, and changes no measure. Values
// that were float32 or short decimals shrink to about a fifth.
func (s *Samples) packPlain() {
	if s.plainCount < minPackedSamples {
		return
	}
	buffers := packings.Get().(*packing)
	defer packings.Put(buffers)

	values := buffers.values[:0]
	var channels channelSet
	for _, c := range s.plain {
		channels |= c.channels
		for _, t := range c.times {
			values = append(values, float64(t)) // which holds every valid time exactly
		}
	}
	data := pack.Append(buffers.data[:0], values)
	channelCount := len(measuredChannels) + len(s.extra)
	c := packedChunk{count: s.plainCount, starts: make([]int, channelCount+1)}
	c.starts[0] = len(data)
	for i := range channelCount {
		if channels.has(i) {
			data = pack.Append(data, s.appendPlain(values[:0], i))
		}
		c.starts[i+1] = len(data)
	}
	c.data = slices.Clone(data)
	*buffers = packing{values: values, data: data}

	s.claimSpareRoom()
	s.packed = append(s.packed, c)
	s.packedBytes += cap(c.data) + numberBytes*cap(c.starts)
	s.plain = nil
	s.plainCount = 0
	s.plainBytes = 0
}

// padded appends NaN to values until there are count of them.
func padded(values []float64, count int) []float64 {
	for len(values) < count {
		values = append(values, math.NaN())
	}
	return values
}

// appendColumn appends the value at each sample of the channel at an index, or NaN
// where it has none.
func (s *Samples) appendColumn(values []float64, channel int) []float64 {
	for _, c := range s.packed {
		end := len(values) + c.count
		if column := c.data[c.starts[channel]:c.starts[channel+1]]; len(column) > 0 {
			values, _ = pack.Read(values, column, end) // packPlain wrote it, so it is well formed
		}
		values = padded(values, end)
	}
	return s.appendPlain(values, channel)
}

// appendPlain is appendColumn for the plain chunks alone.
func (s *Samples) appendPlain(values []float64, channel int) []float64 {
	for _, c := range s.plain {
		count := len(c.times)
		if c.channels.has(channel) {
			values = append(values, c.values[count*c.channels.countBefore(channel):][:count]...)
		} else {
			values = padded(values, len(values)+count)
		}
	}
	return values
}

// times returns the time of each sample, as it was given.
func (s *Samples) times(lists *scratch) []tacho.Micros {
	defer lists.takeBack(lists.lent)
	unpacked := lists.lend(s.count)[:0]
	for _, c := range s.packed {
		unpacked, _ = pack.Read(unpacked, c.data[:c.starts[0]], s.count) // packPlain wrote it
	}
	times := make([]tacho.Micros, 0, s.count)
	for _, t := range unpacked {
		times = append(times, tacho.Micros(t))
	}
	for _, c := range s.plain {
		times = append(times, c.times...)
	}
	return times
}
