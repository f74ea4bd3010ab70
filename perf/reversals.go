package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// This file is the steering reversal rate of Markkula and Engström (2006).

const shortestReversalRun = 5 // seconds

// resample returns the run at its mean rate, in whole hertz from 10 to 100.
func resample(r run) (even []float64, hertz float64) {
	seconds := r.span().seconds()
	hertz = min(max(math.Round(float64(len(r.t)-1)/seconds), 10), 100)
	even = make([]float64, int((seconds+1e-6)*hertz)+1)
	i := 0
	for k := range even {
		t := min(r.from()+tacho.FromSeconds(float64(k)/hertz), r.to())
		for i+1 < len(r.t) && r.t[i+1] <= t {
			i++
		}
		even[k] = r.after(i, t)
	}
	return even, hertz
}

// filterPad is how many samples extend each end for the filter.
const filterPad = 6

// lowPass runs a second-order Butterworth filter forward and then backward. It
// works in y, which has room for x and both pads.
func lowPass(y, x []float64, cutoff, hertz float64) []float64 {
	const pad = filterPad
	n := len(x)
	copy(y[pad:], x)
	for i := 1; i <= pad; i++ {
		y[pad-i], y[pad+n-1+i] = 2*x[0]-x[i], 2*x[n-1]-x[n-1-i]
	}
	k := math.Tan(math.Pi * cutoff / hertz)
	norm := 1 + math.Sqrt2*k + k*k
	b, a1, a2 := k*k/norm, 2*(k*k-1)/norm, (1-math.Sqrt2*k+k*k)/norm
	for range 2 {
		// Filtering the difference from the first value starts the filter in its
		// steady state.
		base, z1, z2 := y[0], 0.0, 0.0
		for i, v := range y {
			in := b * (v - base)
			out := in + z1
			z1, z2 = 2*in-a1*out+z2, in-a2*out
			y[i] = out + base
		}
		slices.Reverse(y)
	}
	return y[pad : pad+n]
}

// reversals counts the swings of more than gap between stationary points.
func reversals(y []float64, gap float64) int {
	count, low, high := 0, y[0], y[0]
	for i := 1; i+1 < len(y); i++ {
		before, after := y[i]-y[i-1], y[i+1]-y[i]
		if turns := before > 0 && after < 0 || before < 0 && after > 0; before != 0 && !turns {
			continue
		}
		if y[i]-low > gap {
			count, low = count+1, y[i]
		}
		if high-y[i] > gap {
			count, high = count+1, y[i]
		}
		low, high = min(low, y[i]), max(high, y[i])
	}
	return count
}
