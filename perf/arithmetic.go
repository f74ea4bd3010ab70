package perf

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// Some processors fuse a product with the addition that follows it, and round only once.
// A report must not depend on that, so this package converts each such product to float64,
// which forbids it. This file does the same for what a library would otherwise do.

func dot(p, q r2.Vec) float64 { return float64(p.X*q.X) + float64(p.Y*q.Y) }

func scale(f float64, p r2.Vec) r2.Vec { return r2.Vec{X: float64(f * p.X), Y: float64(f * p.Y)} }

// length is a faster norm, which does not guard against overflow.
func length(p r2.Vec) float64 { return math.Sqrt(dot(p, p)) }

// norm returns the length of a vector, however large or small that is.
func norm(p r2.Vec) float64 {
	if math.IsInf(p.X, 0) || math.IsInf(p.Y, 0) {
		return math.Inf(1)
	}
	longer := max(math.Abs(p.X), math.Abs(p.Y))
	if longer == 0 {
		return 0
	}
	ratio := min(math.Abs(p.X), math.Abs(p.Y)) / longer
	return float64(longer * math.Sqrt(1+float64(ratio*ratio)))
}

// sum adds values in one order on every processor. It is the order of gonum's Sum on
// amd64, by which stored reports were measured: eight sums side by side, which are
// folded to four, two and one.
func sum(values []float64) float64 {
	var sums [8]float64
	addGroups := func(size int) {
		for ; len(values) >= size; values = values[size:] {
			for i, v := range values[:size] {
				sums[i] += v
			}
		}
	}
	addGroups(8)
	sums = [8]float64{sums[0] + sums[6], sums[1] + sums[7], sums[2] + sums[4], sums[3] + sums[5]}
	addGroups(4)
	sums = [8]float64{sums[0] + sums[2], sums[1] + sums[3]}
	addGroups(2)
	sums = [8]float64{sums[0] + sums[1]}
	addGroups(1)
	return sums[0]
}
