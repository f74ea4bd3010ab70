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

const blockSize = 16

// form is how a block's values become whole numbers. Up to maxPlaces it is a
// count of decimal places.
type form uint8

const (
	maxPlaces form = 22 // the last power of ten that a double holds exactly
	single    form = 32
	double    form = 64

	secondOrder = 0x80 // beside the width
	largestUnit = 1 << 50
)

var powers = func() (p [maxPlaces + 1]float64) {
	for i := range p {
		p[i] = math.Pow10(i)
	}
	return p
}()

// The errors of Read.
var (
	ErrMalformed = errors.New("is not a packed column")
	ErrTooLong   = errors.New("has too many values")
)

// whole is exact only for a value that has the form. The bits of floats are put
// in the order of their values.
func (f form) whole(v float64) int64 {
	switch {
	case f == double:
		n := int64(math.Float64bits(v))
		return n ^ n>>63&math.MaxInt64
	case f == single && math.Abs(v) <= math.MaxFloat32:
		n := int32(math.Float32bits(float32(v)))
		return int64(n ^ n>>31&math.MaxInt32)
	case f != single && math.Abs(v*powers[f]) < largestUnit:
		return int64(math.RoundToEven(v * powers[f]))
	}
	return 0
}

func (f form) values(wholes []int64, to []float64) {
	switch to = to[:len(wholes)]; f {
	case double:
		for i, n := range wholes {
			to[i] = math.Float64frombits(uint64(n ^ n>>63&math.MaxInt64))
		}
	case single:
		for i, n := range wholes {
			to[i] = float64(math.Float32frombits(uint32(n ^ n>>31&math.MaxInt32)))
		}
	default:
		for i, n := range wholes {
			to[i] = float64(n) / powers[f]
		}
	}
}

// convert reports whether every value has the form, which it does if it comes back.
func (f form) convert(values []float64, to []int64) bool {
	if to = to[:len(values)]; f == single { // the usual case, in one pass
		for i, v := range values {
			n := int32(math.Float32bits(float32(v)))
			if to[i] = int64(n ^ n>>31&math.MaxInt32); float64(float32(v)) != v {
				return false
			}
		}
		return true
	}
	var back [blockSize]float64
	for i, v := range values {
		to[i] = f.whole(v)
	}
	f.values(to, back[:])
	return slices.EqualFunc(values, back[:len(values)], func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) })
}

// choose converts a block to the first form that fits it.
func choose(values []float64, to []int64) form {
	if v := values[0]; v == math.Trunc(v) && form(0).convert(values, to) {
		return 0
	} else if single.convert(values, to) {
		return single
	}
	places := maxPlaces
	for _, v := range values {
		for places > 0 && !(math.Abs(v)*powers[places] < largestUnit) {
			places--
		}
	}
	if !places.convert(values, to) {
		double.convert(values, to)
		return double
	}
	spare := min(places, 15)
	for _, n := range to {
		for n%int64(powers[spare]) != 0 {
			spare--
		}
	}
	for i := range to {
		to[i] /= int64(powers[spare])
	}
	return places - spare
}

// Append appends a column. Every NaN reads back as the same one.
func Append(b []byte, values []float64) []byte {
	b = binary.AppendUvarint(slices.Grow(b, 16+3*len(values)), uint64(len(values)))
	if !slices.ContainsFunc(values, math.IsNaN) {
		return appendBlocks(append(b, 0), values)
	}
	w, present := Writer{data: append(b, 1)}, make([]float64, 0, len(values))
	for _, v := range values {
		if math.IsNaN(v) {
			w.Write(0, 1)
		} else {
			w.Write(1, 1)
			present = append(present, v)
		}
	}
	return appendBlocks(w.Bytes(), present)
}

func appendBlocks(b []byte, values []float64) []byte {
	var wholes [blockSize]int64
	var first, second [blockSize]uint64
	var last, beforeLast float64
	for block := range slices.Chunk(values, blockSize) {
		f := choose(block, wholes[:len(block)])
		before := f.whole(last)
		rise := before - f.whole(beforeLast)
		var anyFirst, anySecond uint64
		for i, n := range wholes[:len(block)] {
			first[i], second[i] = Zigzag(n-before), Zigzag(n-before-rise)
			anyFirst, anySecond, before, rise = anyFirst|first[i], anySecond|second[i], n, n-before
		}
		changes, width, order := &first, bits.Len64(anyFirst), 0
		if bits.Len64(anySecond) < width {
			changes, width, order = &second, bits.Len64(anySecond), secondOrder
		}
		w := Writer{data: append(b, byte(f), byte(width|order))}
		for i := 0; width > 0 && i < len(block); i++ {
			w.Write(changes[i], uint(width))
		}
		b, last, beforeLast = w.Bytes(), block[len(block)-1], block[max(len(block)-2, 0)]
	}
	return b
}

// Read appends to values the column that is all of data, if that leaves at most limit.
func Read(values []float64, data []byte, limit int) ([]float64, error) {
	count, n := binary.Uvarint(data)
	if n <= 0 || n == len(data) || data[n] > 1 {
		return nil, ErrMalformed
	} else if count > uint64(max(limit-len(values), 0)) {
		return nil, ErrTooLong
	}
	values = slices.Grow(values, int(count))[:len(values)+int(count)]
	column, sparse, data := values[len(values)-int(count):], data[n] == 1, data[n+1:]
	if !sparse {
		return values, readBlocks(column, data)
	}
	size, present := (len(column)+7)/8, 0
	if size > len(data) {
		return nil, ErrMalformed
	}
	has := func(i int) int { return int(data[i/8] >> (i % 8) & 1) }
	for i := range column {
		present += has(i)
	}
	err := readBlocks(column[:present], data[size:])
	for i := len(column) - 1; i >= 0; i-- {
		if present -= has(i); has(i) == 1 {
			column[i] = column[present]
		} else {
			column[i] = math.NaN()
		}
	}
	return values, err
}

func readBlocks(values []float64, data []byte) error {
	var wholes [blockSize]int64
	var last, beforeLast float64
	for ; len(values) > 0; values = values[min(len(values), blockSize):] {
		block := values[:min(len(values), blockSize)]
		if len(data) < 2 {
			return ErrMalformed
		}
		f, width, r := form(data[0]), uint(data[1]&^secondOrder), Reader{Data: data[2:]}
		if f > maxPlaces && f != single && f != double || width > 64 {
			return ErrMalformed
		}
		n, keep := f.whole(last), -int64(data[1]>>7)
		rise := n - f.whole(beforeLast)
		r.readAll(wholes[:len(block)], width)
		for i, change := range wholes[:len(block)] {
			rise = rise&keep + Unzigzag(uint64(change))
			n += rise
			wholes[i] = n
		}
		if f.values(wholes[:len(block)], block); r.Used() > len(r.Data) {
			return ErrMalformed
		}
		data, last, beforeLast = r.Data[r.Used():], block[len(block)-1], block[max(len(block)-2, 0)]
	}
	if len(data) > 0 {
		return ErrMalformed
	}
	return nil
}
