package curves

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/pack"
)

const (
	// minBlock is the fewest points that are worth packing, since a block has a head.
	minBlock = 16
	// maxBlock is the most points in a block.
	maxBlock = 64

	// inSteps is the form of a block whose values are all multiples of the step. Any
	// other form is the number of low bits that are 0 in all of its values.
	inSteps = 255

	pointSize = int(unsafe.Sizeof(Point{}))
)

// pointList holds points without loss in little memory: four or five bytes for a
// control point, and a few bits for a sample of a steady channel. It is several
// times as fast as the stored format, and never leaves memory.
//
// A block is its count, its form and its shortest change of time, then by how much
// each change of time is longer, and then the changes of value.
type pointList struct {
	step   float64 // a power of two that the values may be multiples of, or 0
	packed []byte  // the blocks
	last   Point   // the last point in packed, which the next block's changes start from
	loose  []Point // the points after those, while they are too few for a block
	count  int     // the number of points, packed and loose
}

// size returns the bytes that the list holds outside itself.
func (l *pointList) size() int { return cap(l.packed) + pointSize*cap(l.loose) }

// clear empties the list, and keeps only a little of its memory. It does not write
// to that memory, so a copy of the list stays whole until points are added.
func (l *pointList) clear() {
	const maxKept = 256
	*l = pointList{step: l.step, packed: l.packed[:0], loose: l.loose[:0]}
	if cap(l.packed) > maxKept {
		l.packed = nil
	}
}

// add appends points. It works in scratch, and returns that for the next call.
func (l *pointList) add(points []Point, scratch []byte) []byte {
	l.count += len(points)
	if len(l.loose)+len(points) < minBlock {
		l.loose = append(growTo(l.loose, len(l.loose)+len(points), minBlock), points...)
		return scratch
	}

	var first [maxBlock]Point
	loose := copy(first[:], l.loose)
	taken := copy(first[loose:], points)
	scratch = l.appendBlock(scratch[:0], first[:loose+taken])
	for block := range slices.Chunk(points[taken:], maxBlock) {
		scratch = l.appendBlock(scratch, block)
	}
	l.loose = l.loose[:0]

	// Growing by an eighth leaves less unused than append would.
	size := len(l.packed) + len(scratch)
	l.packed = append(growTo(l.packed, size, cap(l.packed)+cap(l.packed)/8), scratch...)
	return scratch
}

// growTo returns s if it has room for size elements, and otherwise a copy with room
// for that many, or for atLeast if that is more.
func growTo[T any](s []T, size, atLeast int) []T {
	if size <= cap(s) {
		return s
	}
	return append(slices.Grow([]T(nil), max(size, atLeast)), s...)
}

// appendBlock packs one point or more, which follow l.last.
func (l *pointList) appendBlock(b []byte, block []Point) []byte {
	var buffer [maxBlock]int64
	changes := buffer[:len(block)]
	form := l.formOf(block)

	shortest := int64(math.MaxInt64)
	previous := l.last.T
	for i, p := range block {
		changes[i] = int64(p.T - previous)
		shortest = min(shortest, changes[i])
		previous = p.T
	}
	for i := range changes {
		changes[i] -= shortest
	}
	b = append(b, byte(len(block)), form)
	b = binary.AppendUvarint(b, uint64(shortest))
	b = pack.AppendFixed(b, changes)

	whole := l.whole(l.last.V, form)
	for i, p := range block {
		next := l.whole(p.V, form)
		changes[i] = int64(pack.Zigzag(next - whole))
		whole = next
	}
	l.last = block[len(block)-1]
	return pack.AppendFixed(b, changes)
}

// formOf returns the form that makes a block's values small whole numbers.
func (l *pointList) formOf(block []Point) byte {
	if l.step != 0 && l.allInSteps(block) {
		return inSteps
	}
	var all uint64 // every bit that any value has
	for _, p := range block {
		all |= math.Float64bits(p.V)
	}
	return byte(bits.TrailingZeros64(all) % 64)
}

// allInSteps reports whether each value comes back from its steps with the same bits.
func (l *pointList) allInSteps(block []Point) bool {
	for _, p := range block {
		back := float64(l.whole(p.V, inSteps)) * l.step
		if math.Float64bits(back) != math.Float64bits(p.V) {
			return false
		}
	}
	return true
}

// whole returns a value as a whole number. For a value that does not have the form,
// that is some number, and always the same.
func (l *pointList) whole(v float64, form byte) int64 {
	if form == inSteps {
		return int64(v / l.step)
	}
	return int64(math.Float64bits(v)) >> (form % 64)
}

// copyTo fills the start of points with the whole list.
func (l *pointList) copyTo(points []Point) {
	var last Point
	for data := l.packed; len(data) > 0; {
		block := points[:data[0]]
		data = l.readBlock(block, last, data)
		last = block[len(block)-1]
		points = points[len(block):]
	}
	copy(points, l.loose)
}

// readBlock fills block from the start of data, and returns the rest.
func (l *pointList) readBlock(block []Point, last Point, data []byte) []byte {
	var buffer [maxBlock]int64
	changes := buffer[:len(block)]
	form := data[1]
	shortest, size := binary.Uvarint(data[2:])

	data = pack.ReadFixed(changes, data[2+size:])
	t := last.T
	for i, change := range changes {
		t += tacho.Micros(change + int64(shortest))
		block[i].T = t
	}

	data = pack.ReadFixed(changes, data)
	whole := l.whole(last.V, form)
	for i, change := range changes {
		whole += pack.Unzigzag(uint64(change))
		if form == inSteps {
			block[i].V = float64(whole) * l.step
		} else {
			block[i].V = math.Float64frombits(uint64(whole) << (form % 64))
		}
	}
	return data
}
