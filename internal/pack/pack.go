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
	if !hasNaN(values) {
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

func hasNaN(values []float64) bool {
	for _, v := range values {
		if math.IsNaN(v) {
			return true
		}
	}
	return false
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
	var lastDecimal form // the form of the last block of decimals
	for len(values) > 0 {
		block := values[:min(len(values), blockSize)]
		values = values[len(block):]
		f := chooseForm(block, wholes[:len(block)], lastDecimal)
		if f.isDecimal() {
			lastDecimal = f
		}

		previous := f.whole(last)
		previousRise := previous - f.whole(beforeLast)
		firstWidth, secondWidth := differences(wholes[:len(block)], previous, previousRise, &first, &second)
		if secondWidth < firstWidth {
			b = append(b, byte(f), byte(secondWidth|secondOrder))
			b = appendBlockBits(b, second[:len(block)], secondWidth)
		} else {
			b = append(b, byte(f), byte(firstWidth))
			b = appendBlockBits(b, first[:len(block)], firstWidth)
		}
		beforeLast, last = lastTwo(block)
	}
	return b
}

// differences fills in a block's first and second differences, zigzagged, and returns
// the bits that those of each order need.
func differences(wholes []int64, previous, previousRise int64, first, second *[blockSize]uint64) (firstWidth, secondWidth uint) {
	var firstBits, secondBits uint64 // every bit that any difference has
	for i, n := range wholes[:min(len(wholes), blockSize)] {
		rise := n - previous
		firstDifference, secondDifference := Zigzag(rise), Zigzag(rise-previousRise)
		first[i] = firstDifference
		second[i] = secondDifference
		firstBits |= firstDifference
		secondBits |= secondDifference
		previous = n
		previousRise = rise
	}
	return uint(bits.Len64(firstBits)), uint(bits.Len64(secondBits))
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
		isSecondOrder := data[1]&secondOrder != 0
		data = data[blockHeadSize:]
		size := (len(block)*int(width) + 7) / 8
		if size > len(data) {
			return ErrMalformed
		}

		wholes := buffer[:len(block)]
		n := f.whole(last)
		if isSecondOrder {
			readWholes(wholes, data, width, n, n-f.whole(beforeLast), -1)
		} else {
			readWholes(wholes, data, width, n, 0, 0)
		}
		data = data[size:]
		f.toValues(wholes, block)
		beforeLast, last = lastTwo(block)
	}
	if len(data) > 0 {
		return ErrMalformed
	}
	return nil
}
