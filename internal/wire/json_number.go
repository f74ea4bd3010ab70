package wire

import (
	"math"
	"strconv"

	"github.com/tacho-telemetry/tacho"
)

// AppendJSONNumber appends a finite value exactly as package encoding/json writes it.
func AppendJSONNumber(b []byte, v float64) []byte {
	size := math.Abs(v)
	if size == 0 || (size >= 1e-6 && size < 1e21) {
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	}
	b = strconv.AppendFloat(b, v, 'e', -1, 64)
	// An exponent such as e-07 loses its zero.
	if n := len(b); string(b[n-4:n-1]) == "e-0" {
		b = append(b[:n-2], b[n-1])
	}
	return b
}

// AppendJSONSeconds appends what AppendJSONNumber would for t.Seconds(), in a fraction of the time.
func AppendJSONSeconds(b []byte, t tacho.Micros) []byte {
	// No two decimals of up to 15 digits are the same double. So such a decimal,
	// less the zeros at its end, is the shortest text for its double.
	const fifteenDigits = 1e15
	if t < 0 || t >= fifteenDigits {
		return AppendJSONNumber(b, t.Seconds())
	}
	b = strconv.AppendInt(b, int64(t/tacho.Second), 10)
	fraction := t % tacho.Second
	if fraction == 0 {
		return b
	}
	// The added second keeps the fraction's leading zeros, and its digit becomes the point.
	point := len(b)
	b = strconv.AppendInt(b, int64(tacho.Second+fraction), 10)
	b[point] = '.'
	for b[len(b)-1] == '0' {
		b = b[:len(b)-1]
	}
	return b
}
