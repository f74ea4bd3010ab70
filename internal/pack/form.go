package pack

import (
	"math"
	"slices"
)

// form is how a block's values become whole numbers. Up to maxPlaces it is a
// count of decimal places.
type form uint8

const (
	integers  form = 0
	maxPlaces form = 22 // the last power of ten that a double holds exactly
	single    form = 32 // the bits of a float32
	double    form = 64 // the bits of a float64, which fits any value

	// maxDecimal bounds the whole number of a decimal, well inside those that a double
	// holds exactly. It has at most maxDecimalZeros zeros at its end.
	maxDecimal      = 1 << 50
	maxDecimalZeros = 15
)

var powersOfTen = func() (powers [maxPlaces + 1]float64) {
	for i := range powers {
		powers[i] = math.Pow10(i)
	}
	return powers
}()

func (f form) valid() bool { return f <= maxPlaces || f == single || f == double }

func (f form) isDecimal() bool { return f > integers && f <= maxPlaces }

// inOrder64 flips all but the sign of a negative float's bits, so that the bits of
// floats are in the order of their values. It is its own inverse.
func inOrder64(bits int64) int64 { return bits ^ (bits >> 63 & math.MaxInt64) }

// inOrder32 is inOrder64 for the bits of a float32.
func inOrder32(bits int32) int32 { return bits ^ (bits >> 31 & math.MaxInt32) }

// whole returns a value as a whole number. It is exact only for a value that has
// the form, and 0 for one that is too large for it.
func (f form) whole(v float64) int64 {
	switch {
	case f == double:
		return inOrder64(int64(math.Float64bits(v)))
	case f == single && math.Abs(v) <= math.MaxFloat32:
		return int64(inOrder32(int32(math.Float32bits(float32(v)))))
	case f != single && math.Abs(v*powersOfTen[f]) < maxDecimal:
		return int64(math.RoundToEven(v * powersOfTen[f]))
	}
	return 0
}

// toValues undoes whole for each of wholes.
func (f form) toValues(wholes []int64, values []float64) {
	values = values[:len(wholes)]
	switch f {
	case double:
		for i, n := range wholes {
			values[i] = math.Float64frombits(uint64(inOrder64(n)))
		}
	case single:
		for i, n := range wholes {
			// A damaged block can give more than 32 bits, so this is not inOrder32.
			values[i] = float64(math.Float32frombits(uint32(n ^ (n >> 31 & math.MaxInt32))))
		}
	default:
		for i, n := range wholes {
			values[i] = float64(n) / powersOfTen[f]
		}
	}
}

// toWholes converts a block, and reports whether every value has the form, which
// it does if it comes back with the same bits.
func (f form) toWholes(values []float64, wholes []int64) bool {
	wholes = wholes[:len(values)]
	switch f {
	case single:
		for i, v := range values {
			narrow := float32(v)
			if float64(narrow) != v {
				return false
			}
			wholes[i] = int64(inOrder32(int32(math.Float32bits(narrow))))
		}
	case double:
		for i, v := range values {
			wholes[i] = double.whole(v)
		}
	case integers:
		for i, v := range values {
			wholes[i] = int64(v)
			if math.Abs(v) >= maxDecimal || !sameBits(float64(wholes[i]), v) {
				return false
			}
		}
	default:
		power := powersOfTen[f]
		for i, v := range values {
			scaled := float64(v * power)
			// Adding this rounds to a whole number, and taking it off again leaves no -0.
			const rounder = 3 << 51
			rounded := scaled + rounder - rounder
			if math.Abs(scaled) >= maxDecimal || !sameBits(rounded/power, v) {
				return false
			}
			wholes[i] = int64(rounded)
		}
	}
	return true
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

// chooseForm converts a block, which has no NaN, to the first form that fits it. It
// is quicker if that is likely, the form of some earlier decimals.
func chooseForm(values []float64, wholes []int64, likely form) form {
	if integers.toWholes(values, wholes) {
		return integers
	}
	if single.toWholes(values, wholes) {
		return single
	}

	if likely.isDecimal() && likely.toWholes(values, wholes) {
		for slices.IndexFunc(wholes, func(n int64) bool { return n%10 != 0 }) < 0 {
			for i := range wholes {
				wholes[i] /= 10
			}
			likely-- // which stays a decimal, since the values are not integers
		}
		return likely
	}

	// If any count of places fits, the most that the values leave room for does.
	places := maxPlaces
	for _, v := range values {
		for places > 0 && math.Abs(v)*powersOfTen[places] >= maxDecimal {
			places--
		}
	}
	if !places.toWholes(values, wholes) {
		double.toWholes(values, wholes)
		return double
	}

	// Drop the places that are 0 in every value. A double holds these numbers exactly,
	// and divides them much faster than an int64.
	zeros := min(places, maxDecimalZeros)
	for _, n := range wholes {
		for !divides(powersOfTen[zeros], n) {
			zeros--
		}
	}
	for i, n := range wholes {
		wholes[i] = int64(float64(n) / powersOfTen[zeros])
	}
	return places - zeros
}

// divides reports whether n is a multiple of a power of ten. Neither is beyond maxDecimal.
func divides(power float64, n int64) bool {
	return int64(float64(n)/power)*int64(power) == n
}
