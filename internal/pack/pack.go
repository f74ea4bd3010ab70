// Package pack stores a column of doubles without loss, in about the bits that
// its changes need. docs/formats.md describes the layout.
//
// Most doubles were float32 in a simulator or decimals in a file. Each block of
// a column is turned back into such whole numbers, and keeps their first or
// second differences at one width.
package pack

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
)

const (
	// blockSize is how many values share a form and a width.
	blockSize = 16
	// blockHeadSize is a byte for the form, and one for the width.
	blockHeadSize = 2
	// secondOrder is set beside the width in a block of second differences.
	secondOrder = 0x80

	// One of these follows a column's count.
	dense  = 0 // every value is there
	sparse = 1 // a bitmap says which values are not NaN, and the blocks hold only those
)

// The errors of Read.
var (
	ErrMalformed = errors.New("is not a packed column")
	ErrTooLong   = errors.New("has too many values")
)

// Append appends a column. Every NaN reads back as the same one.
func Append(b []byte, values []float64) []byte {
	const usualHeadSize, usualValueSize = 16, 3
	b = slices.Grow(b, usualHeadSize+usualValueSize*len(values))
	b = binary.AppendUvarint(b, uint64(len(values)))
	if !slices.ContainsFunc(values, math.IsNaN) {
		return appendBlocks(append(b, dense), values)
	}

	bitmap := Writer{data: append(b, sparse)}
	present := make([]float64, 0, len(values))
	for _, v := range values {
		if math.IsNaN(v) {
			bitmap.Write(0, 1)
		} else {
			bitmap.Write(1, 1)
			present = append(present, v)
		}
	}
	return appendBlocks(bitmap.Bytes(), present)
}

// lastTwo returns the values that the next block's differences start from. A block
// of one value gives it twice.
func lastTwo(block []float64) (beforeLast, last float64) {
	return block[max(len(block)-2, 0)], block[len(block)-1]
}

func appendBlocks(b []byte, values []float64) []byte {
	var wholes [blockSize]int64
	var first, second [blockSize]uint64 // the differences of each order, zigzagged
	var beforeLast, last float64
	for block := range slices.Chunk(values, blockSize) {
		f := chooseForm(block, wholes[:len(block)])

		previous := f.whole(last)
		previousRise := previous - f.whole(beforeLast)
		var firstBits, secondBits uint64 // every bit that any difference has
		for i, n := range wholes[:len(block)] {
			rise := n - previous
			first[i] = Zigzag(rise)
			second[i] = Zigzag(rise - previousRise)
			firstBits |= first[i]
			secondBits |= second[i]
			previous = n
			previousRise = rise
		}

		differences := &first
		width := bits.Len64(firstBits)
		order := 0
		if secondWidth := bits.Len64(secondBits); secondWidth < width {
			differences = &second
			width = secondWidth
			order = secondOrder
		}
		w := Writer{data: append(b, byte(f), byte(width|order))}
		if width > 0 {
			for _, difference := range differences[:len(block)] {
				w.Write(difference, uint(width))
			}
		}
		b = w.Bytes()
		beforeLast, last = lastTwo(block)
	}
	return b
}

// Read appends to values the column that is all of data. It returns ErrTooLong,
// before it allocates, if values would then be longer than limit.
func Read(values []float64, data []byte, limit int) ([]float64, error) {
	count, countSize := binary.Uvarint(data)
	if countSize <= 0 || countSize == len(data) {
		return nil, ErrMalformed
	}
	layout := data[countSize]
	if layout != dense && layout != sparse {
		return nil, ErrMalformed
	}
	if count > uint64(max(limit-len(values), 0)) {
		return nil, ErrTooLong
	}
	data = data[countSize+1:]

	start := len(values)
	values = slices.Grow(values, int(count))[:start+int(count)]
	var err error
	if layout == dense {
		err = readBlocks(values[start:], data)
	} else {
		err = readSparse(values[start:], data)
	}
	if err != nil {
		return nil, err
	}
	return values, nil
}

// readSparse fills a column from a bitmap and the blocks that follow it.
func readSparse(column []float64, data []byte) error {
	bitmapSize := (len(column) + 7) / 8
	if bitmapSize > len(data) {
		return ErrMalformed
	}
	bit := func(i int) int { return int(data[i/8] >> (i % 8) & 1) }
	present := 0
	for i := range column {
		present += bit(i)
	}
	if err := readBlocks(column[:present], data[bitmapSize:]); err != nil {
		return err
	}
	// Spreading the values from the end overwrites none that is still to be moved.
	for i := len(column) - 1; i >= 0; i-- {
		if bit(i) == 1 {
			present--
			column[i] = column[present]
		} else {
			column[i] = math.NaN()
		}
	}
	return nil
}

// readBlocks fills values from the blocks that are all of data.
func readBlocks(values []float64, data []byte) error {
	var buffer [blockSize]int64
	var beforeLast, last float64
	for len(values) > 0 {
		block := values[:min(len(values), blockSize)]
		values = values[len(block):]
		if len(data) < blockHeadSize {
			return ErrMalformed
		}
		f := form(data[0])
		width := uint(data[1] &^ secondOrder)
		if !f.valid() || width > 64 {
			return ErrMalformed
		}
		// A second difference adds to the last rise, and a first replaces it. This mask
		// is all ones for the former and 0 for the latter, which spares the loop a branch.
		keepRise := -int64(data[1] / secondOrder)

		wholes := buffer[:len(block)]
		r := Reader{Data: data[blockHeadSize:]}
		r.readAll(wholes, width)
		if r.Used() > len(r.Data) {
			return ErrMalformed
		}
		data = r.Data[r.Used():]

		n := f.whole(last)
		rise := n - f.whole(beforeLast)
		for i, difference := range wholes {
			rise = rise&keepRise + Unzigzag(uint64(difference))
			n += rise
			wholes[i] = n
		}
		f.toValues(wholes, block)
		beforeLast, last = lastTwo(block)
	}
	if len(data) > 0 {
		return ErrMalformed
	}
	return nil
}
