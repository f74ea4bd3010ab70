package perf

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// This file finds wild readings. One goes far away and comes straight back, as no car can.
// A collision does not come back, so it is never taken for one.

// edgeCaution is how many times faster a change must be to make the first or the last
// reading of a run wild, since that has a neighbour on only one side.
const edgeCaution = 3

// pairCaution is how many times further two readings in a row must rise to be wild, since a
// car can be pushed into the one ahead.
const pairCaution = 10

// dropoutPeriod is how long a sensor that drops out may repeat its false reading.
const dropoutPeriod = tacho.Second / 6

// blankWild sets each wild reading to NaN, and returns their times. The period is that of
// a slow sensor, whose reading is repeated, or else 0.
func (k sensor) blankWild(s signal, period tacho.Micros) []tacho.Micros {
	if k.leastJump == 0 {
		return nil
	}
	largest := k.largestOf(s)
	var wild []tacho.Micros
	for _, r := range s {
		before := -1 // the latest sample that is kept
		for i := 0; i < len(r.values); {
			v := r.values[i]
			if before >= 0 && math.Abs(v-r.values[before]) <= k.leastJump && math.Abs(v) <= largest {
				before = i // This is so for nearly every sample.
				i++
				continue
			}
			after := r.endOfReading(i, max(period, dropoutPeriod))
			if before >= 0 && math.Abs(v) > math.Abs(r.values[before]) {
				// A car may stand after a collision and be put back on its way, but it never does the opposite.
				after = r.endOfReading(i, max(period, tacho.Second))
			}
			isWild := math.Abs(v) > largest || k.isLone(&r, before, i, after, period)
			if !isWild && k.isWildPair(&r, before, i, after, period) {
				isWild = true
				after = r.endOfReading(after, period)
			}
			if isWild {
				wild = append(wild, r.times[i])
				for ; i < after; i++ {
					r.values[i] = math.NaN()
				}
				continue
			}
			before = after - 1
			i = after
		}
	}
	return wild
}

// largestOf returns the size over which any reading is wild. There is none for a signal
// that is mostly over the sensor's own limit: it is of something other than a car.
func (k sensor) largestOf(s signal) float64 {
	if k.largest == 0 {
		return math.Inf(1)
	}
	over := 0
	for _, r := range s {
		for _, v := range r.values {
			if math.Abs(v) > k.largest {
				over++
			}
		}
	}
	if 2*over >= s.samples() {
		return math.Inf(1)
	}
	return k.largest
}

// endOfReading returns the index after sample i and the repeats of it that one reading
// of a slow sensor explains.
func (r *run) endOfReading(i int, period tacho.Micros) int {
	end := i + 1
	for end < len(r.values) && r.values[end] == r.values[i] && r.times[end]-r.times[i] < longestWait(period) {
		end++
	}
	return end
}

// isLone reports whether the reading that starts at sample i is far from the samples
// before and after it, while those agree. Either of them may be outside the run.
func (k sensor) isLone(r *run, before, i, after int, period tacho.Micros) bool {
	v := r.values[i]
	lasts := max(period, r.times[after-1]-r.times[i])
	// jumpTo returns how far another sample is from the reading, or 0 if a car could do that.
	jumpTo := func(other int, fastest float64) float64 {
		seconds := max(math.Abs((r.times[other] - r.times[i]).Seconds()), lasts.Seconds())
		jump := math.Abs(v - r.values[other])
		if jump <= max(k.leastJump, fastest*seconds) {
			return 0
		}
		return jump
	}
	agree := func(one, other int, jump float64) bool { return math.Abs(r.values[one]-r.values[other]) < jump/2 }

	isLast := after == len(r.values)
	switch {
	case before >= 0 && !isLast:
		return agree(before, after, min(jumpTo(before, k.fastestChange), jumpTo(after, k.fastestChange)))
	case !isLast:
		next := r.endOfReading(after, period)
		return next < len(r.values) && agree(after, next, jumpTo(after, edgeCaution*k.fastestChange))
	case before >= 1:
		// A drive may end in a collision, so only a last reading that grows is wild.
		grows := math.Abs(v) > math.Abs(r.values[before])
		return grows && agree(before-1, before, jumpTo(before, edgeCaution*k.fastestChange))
	default:
		return false
	}
}

// isWildPair reports whether the readings that start at samples i and second both rise far
// above those around them. One wild position does that to a speed that is taken from positions.
func (k sensor) isWildPair(r *run, before, i, second int, period tacho.Micros) bool {
	if before < 0 || second == len(r.values) {
		return false
	}
	after := r.endOfReading(second, period)
	rise := min(math.Abs(r.values[i]), math.Abs(r.values[second])) - math.Abs(r.values[before])
	return after < len(r.values) && rise > pairCaution*k.leastJump && k.isLone(r, before, i, after, period)
}
