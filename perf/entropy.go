package perf

import (
	"iter"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// This file is the steering entropy of Nakayama, Futami, Nakamura and Boer (1999): how
// hard the steering is to predict, beside the same driver's in a baseline.

const (
	// entropyStep is the time between the angles that are predicted.
	entropyStep = 150 * tacho.Second / 1000
	// alphaQuantile is the share of a baseline's errors that are smaller than its alpha.
	alphaQuantile = 0.9
	// leastAlpha, in degrees, is above the errors that rounding alone makes.
	leastAlpha = 1e-6
	// maxBaselineErrors bounds a baseline. It is 174 hours of steering.
	maxBaselineErrors = 4 << 20
)

// entropyEdges are the edges of the bins on either side of 0, in multiples of alpha.
var entropyEdges = [...]float64{0.5, 1, 2.5, 5}

// SteeringAlpha returns the size of error in predicting the steering that nine in ten
// are under in some drives, in degrees. Those drives are a driver's baseline for
// steering entropy. It returns nil if they have too little steering to tell.
func SteeringAlpha(baseline iter.Seq[*Drive]) *float64 {
	var errors []float64
	for d := range baseline {
		a := startAnalysis(d, sharedDefaultRules())
		errors = appendPredictionErrors(errors, a.channel(tacho.Steering))
		a.scratch.release()
	}
	return alphaOf(errors)
}

// predictionErrors yields how far each angle is from what the three before it predict.
func predictionErrors(steering signal) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for _, r := range steering {
			var last, second, third float64 // the angles before, from the latest
			i := 0
			for t := r.from(); t <= r.to(); t += entropyStep {
				i = r.advance(i, t)
				angle := r.interpolate(i, t)
				predicted := float64(2.5*last) - float64(2*second) + float64(0.5*third)
				if t >= r.from()+3*entropyStep && !yield(angle-predicted) {
					return
				}
				last, second, third = angle, last, second
			}
		}
	}
}

// appendPredictionErrors appends the errors' sizes, up to the bound of a baseline.
func appendPredictionErrors(sizes []float64, steering signal) []float64 {
	for err := range predictionErrors(steering) {
		if len(sizes) == maxBaselineErrors {
			break
		}
		sizes = append(sizes, math.Abs(err))
	}
	return sizes
}

// alphaOf interpolates linearly between ranks. It sorts the sizes.
func alphaOf(sizes []float64) *float64 {
	if len(sizes) == 0 {
		return nil
	}
	slices.Sort(sizes)
	rank, share := math.Modf(float64(alphaQuantile * float64(len(sizes)-1)))
	below := sizes[int(rank)]
	above := sizes[min(int(rank)+1, len(sizes)-1)]
	return new(below + float64(share*(above-below)))
}

// measureEntropy sets the steering entropy of the drive and of each visit.
func (a *analysis) measureEntropy(steering signal) {
	alpha, whyNone := a.alpha(steering)
	for _, each := range a.withVisits() {
		switch {
		case len(steering.overlapping(each.window)) == 0:
			each.lacksChannel(tacho.Steering, nameSteeringEntropy)
		case whyNone != "":
			each.unavailable(whyNone, nameSteeringEntropy)
		default:
			each.setEntropy(steering.within(each.window), alpha)
		}
	}
}

// alpha returns the alpha of the rules' baseline, or else why there is none.
func (a *analysis) alpha(steering signal) (alpha float64, whyNone string) {
	var found *float64
	switch baseline := a.rules.Baseline; {
	case baseline == nil:
		return 0, "the rules give no baseline for it"
	case steering.seconds() > maxResampledSeconds:
		return 0, tooLongToResample
	case baseline.Region != "":
		var sizes []float64
		for _, each := range a.visits {
			if each.visit.Region == baseline.Region {
				sizes = appendPredictionErrors(sizes, steering.within(each.window))
			}
		}
		found = alphaOf(sizes)
		whyNone = "the drive has no steering in its baseline, the region " + baseline.Region
	case len(baseline.Meta) > 0:
		found = a.drive.SteeringAlpha
		whyNone = "no drive of its driver with the baseline's metadata was found (only an export or the Scenario page looks for one)"
	default:
		found = &baseline.Alpha
	}
	switch {
	case found == nil:
		return 0, whyNone
	case !(*found >= leastAlpha):
		return 0, "the steering in the baseline hardly varies"
	default:
		return *found, ""
	}
}

func (a *analysis) setEntropy(steering signal, alpha float64) {
	const middle = len(entropyEdges)
	var bins [2*middle + 1]float64
	total := 0.0
	for err := range predictionErrors(steering) {
		steps := 0 // from the middle bin
		for steps < middle && math.Abs(err) > entropyEdges[steps]*alpha {
			steps++
		}
		if err < 0 {
			steps = -steps
		}
		bins[middle+steps]++
		total++
	}
	if total == 0 {
		a.unavailable("there is no 0.45 s of steering without a gap", nameSteeringEntropy)
		return
	}
	entropy := 0.0
	for _, count := range bins {
		if count > 0 {
			entropy += float64(count / total * math.Log(total/count))
		}
	}
	a.report.SteeringEntropy = new(entropy / math.Log(float64(len(bins))))
}
