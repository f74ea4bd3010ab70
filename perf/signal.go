package perf

import (
	"math"
	"slices"
	"sort"

	"github.com/tacho-telemetry/tacho"
)

// span is a stretch of time that includes both its ends.
type span struct{ from, to tacho.Micros }

func (s span) holds(t tacho.Micros) bool { return s.from <= t && t <= s.to }
func (s span) seconds() float64          { return (s.to - s.from).Seconds() }

// intersection returns what two spans share. It ends before it starts if that is nothing.
func (s span) intersection(other span) span {
	return span{max(s.from, other.from), min(s.to, other.to)}
}

// itemsWithin returns those of a list whose spans overlap w. The starts of those spans must
// be in order, and so must their ends.
func itemsWithin[Item any](items []Item, w span, spanOf func(Item) span) []Item {
	items = items[sort.Search(len(items), func(i int) bool { return spanOf(items[i]).to >= w.from }):]
	return items[:sort.Search(len(items), func(i int) bool { return spanOf(items[i]).from > w.to })]
}

// spansOverlapping is itemsWithin for a list of spans.
func spansOverlapping(spans []span, w span) []span {
	return itemsWithin(spans, w, func(s span) span { return s })
}

// outside returns, in order, the spans of all time that are left between some cuts. The
// cuts are in order of their start, and may overlap.
func outside(cuts []span) []span {
	var kept []span
	from := tacho.Micros(math.MinInt64)
	for _, cut := range cuts {
		if from < cut.from {
			kept = append(kept, span{from, cut.from})
		}
		from = max(from, cut.to)
	}
	return append(kept, span{from, math.MaxInt64})
}

// run is one sample or more with no gap, at times that strictly rise. Between
// two samples the value is on the straight line from one to the other. Runs may
// share their times, so those never change.
//
// Its methods take a pointer only so that loops over samples do not copy it.
type run struct {
	times  []tacho.Micros
	values []float64
}

func (r *run) from() tacho.Micros { return r.times[0] }
func (r *run) to() tacho.Micros   { return r.times[len(r.times)-1] }
func (r *run) span() span         { return span{r.from(), r.to()} }

// slice returns the samples from i up to but not including j, without copying them.
func (r *run) slice(i, j int) run { return run{times: r.times[i:j], values: r.values[i:j]} }

// index returns the last sample at or before t, or -1 if t is before the run.
func (r *run) index(t tacho.Micros) int {
	i, found := slices.BinarySearch(r.times, t)
	if found {
		return i
	}
	return i - 1
}

// advance is index for a loop over rising times: it searches on from sample i.
func (r *run) advance(i int, t tacho.Micros) int {
	for i+1 < len(r.times) && r.times[i+1] <= t {
		i++
	}
	return i
}

// interpolate returns the value at t, given that i is r.index(t).
func (r *run) interpolate(i int, t tacho.Micros) float64 {
	if r.times[i] == t {
		return r.values[i]
	}
	return r.values[i] + (r.values[i+1]-r.values[i])*float64(t-r.times[i])/float64(r.times[i+1]-r.times[i])
}

// at returns the value at t, which the run must hold.
func (r *run) at(t tacho.Micros) float64 { return r.interpolate(r.index(t), t) }

// valuesAt fills values with those at some rising times, which the run must hold.
func (r *run) valuesAt(times []tacho.Micros, values []float64) {
	i := r.index(times[0])
	// Most channels share their times, and then nothing is between two samples.
	if &r.times[i] == &times[0] {
		copy(values, r.values[i:])
		return
	}
	for n, t := range times {
		i = r.advance(i, t)
		values[n] = r.interpolate(i, t)
	}
}

// latestAt returns the value of the last sample at or before t. Unlike at, it knows
// nothing of the sample after.
func (r *run) latestAt(t tacho.Micros) float64 { return r.values[r.index(t)] }

// trapezoid returns the area under a straight line between two values, with the
// width in seconds.
func trapezoid(left, right float64, width tacho.Micros) float64 {
	return float64((left + right) / 2 * width.Seconds())
}

// integral returns the area under the run from its start to each sample.
func (r *run) integral(lists *scratch) run {
	areas := lists.lend(len(r.times))
	areas[0] = 0
	for i := 1; i < len(r.times); i++ {
		areas[i] = areas[i-1] + trapezoid(r.values[i-1], r.values[i], r.times[i]-r.times[i-1])
	}
	return run{times: r.times, values: areas}
}

// around returns the fewest samples that span w, which the run must hold.
func (r *run) around(w span) run {
	if w == r.span() {
		return *r
	}
	first, last := r.index(w.from), r.index(w.to)
	if r.times[last] < w.to && w.from < w.to {
		last++
	}
	return r.slice(first, last+1)
}

// croppedTimes returns the times of the part of the run in w, which it must hold. An end
// of w between two samples becomes a sample.
func (r *run) croppedTimes(w span) []tacho.Micros {
	part := r.around(w)
	if part.span() == w {
		return part.times
	}
	times := slices.Clone(part.times)
	times[0] = w.from
	times[len(times)-1] = w.to
	return times
}

// croppedValues returns the values that go with croppedTimes. The value of a new sample
// is written to a copy of the values, or with inPlace over the sample outside it.
func (r *run) croppedValues(w span, inPlace bool) []float64 {
	part := r.around(w)
	if part.span() == w {
		return part.values
	}
	fromValue, toValue := r.at(w.from), r.at(w.to)
	values := part.values
	if !inPlace {
		values = slices.Clone(values)
	}
	values[0] = fromValue
	values[len(values)-1] = toValue
	return values
}

// signal is a channel's runs in order of time. It has no value between two runs.
type signal []run

// firstEndingFrom returns the index of the first run that ends at or after t, or
// len(s) if there is none.
func (s signal) firstEndingFrom(t tacho.Micros) int {
	return sort.Search(len(s), func(i int) bool { return s[i].to() >= t })
}

// runAt returns the run that holds t.
func (s signal) runAt(t tacho.Micros) (run, bool) {
	i := s.firstEndingFrom(t)
	if i == len(s) || s[i].from() > t {
		return run{}, false
	}
	return s[i], true
}

// at returns the value at t, which one of the runs must hold.
func (s signal) at(t tacho.Micros) float64 { return s[s.firstEndingFrom(t)].at(t) }

// covers reports whether one run holds all of w.
func (s signal) covers(w span) bool {
	r, ok := s.runAt(w.from)
	return ok && r.to() >= w.to
}

// overlapping returns the runs that have any time in w, without cropping them.
func (s signal) overlapping(w span) signal {
	if w.from > w.to {
		return nil
	}
	s = s[s.firstEndingFrom(w.from):]
	return s[:sort.Search(len(s), func(i int) bool { return s[i].from() > w.to })]
}

// within returns the part inside w, with ends that are interpolated.
func (s signal) within(w span) signal { return s.appendWithin(nil, w) }

func (s signal) appendWithin(parts signal, w span) signal {
	for _, r := range s.overlapping(w) {
		shared := r.span().intersection(w)
		parts = append(parts, run{times: r.croppedTimes(shared), values: r.croppedValues(shared, false)})
	}
	return parts
}

// withinEach returns the parts inside some spans, which are in order and at most touch.
func (s signal) withinEach(spans []span) signal {
	if len(s) == 0 {
		return nil
	}
	var parts signal
	for _, w := range spansOverlapping(spans, span{s[0].from(), s[len(s)-1].to()}) {
		parts = s.appendWithin(parts, w)
	}
	return parts
}

// without returns what is outside the cuts, which are in order of their start and
// may overlap.
func (s signal) without(cuts []span) signal { return s.withinEach(outside(cuts)) }

// makeAbsolute replaces each value with its absolute value.
func (s signal) makeAbsolute() {
	for _, r := range s {
		for i, v := range r.values {
			r.values[i] = math.Abs(v)
		}
	}
}

// samples returns how many samples the runs have.
func (s signal) samples() int {
	count := 0
	for _, r := range s {
		count += len(r.times)
	}
	return count
}

// seconds returns the time that the runs span, without the gaps.
func (s signal) seconds() float64 {
	total := 0.0
	for _, r := range s {
		total += r.span().seconds()
	}
	return total
}

// secondsIn returns the time in a window that the runs span. It needs none of their values.
func (s signal) secondsIn(w span) float64 {
	total := 0.0
	for _, r := range s.overlapping(w) {
		total += r.span().intersection(w).seconds()
	}
	return total
}

// area returns the integral over all the runs. That of a speed is a distance.
func (s signal) area() float64 {
	total := 0.0
	for _, r := range s {
		for i := 1; i < len(r.times); i++ {
			total += trapezoid(r.values[i-1], r.values[i], r.times[i]-r.times[i-1])
		}
	}
	return total
}

// combine returns f of two signals at the first one's samples, where both have a
// value. Where f returns NaN, the result has a gap. Its values are lent by lists.
func combine(lists *scratch, a, b signal, f func(a, b float64) float64) signal {
	// Each of b's runs can add two samples, where it crops one of a's.
	room := lists.lend(a.samples() + 2*len(b))
	var combined signal
	for _, runB := range b {
		for _, runA := range a.within(runB.span()) {
			result := run{times: runA.times, values: room[:len(runA.times)]}
			room = room[len(runA.times):]
			start := 0 // the first sample since the last NaN
			runB.valuesAt(runA.times, result.values)
			for i, valueB := range result.values {
				value := f(runA.values[i], valueB)
				result.values[i] = value
				if !math.IsNaN(value) {
					continue
				}
				if start < i {
					combined = append(combined, result.slice(start, i))
				}
				start = i + 1
			}
			if start < len(result.times) {
				combined = append(combined, result.slice(start, len(result.times)))
			}
		}
	}
	return combined
}
