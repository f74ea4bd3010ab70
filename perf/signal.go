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
func (s span) overlaps(other span) bool  { return other.from <= s.to && s.from <= other.to }
func (s span) seconds() float64          { return (s.to - s.from).Seconds() }

// run is one sample or more with no gap, at times that strictly rise. Between
// two samples the value is on the straight line from one to the other. Runs may
// share their times, so those never change.
//
// Its methods take a pointer only so that loops over samples do not copy it.
type run struct {
	times  []tacho.Micros
	values []float64
}

func (r *run) add(t tacho.Micros, value float64) {
	r.times = append(r.times, t)
	r.values = append(r.values, value)
}

func (r *run) from() tacho.Micros { return r.times[0] }
func (r *run) to() tacho.Micros   { return r.times[len(r.times)-1] }
func (r *run) span() span         { return span{r.from(), r.to()} }

// slice returns the samples from i up to but not including j, without copying them.
func (r *run) slice(i, j int) run { return run{times: r.times[i:j], values: r.values[i:j]} }

// index returns the last sample at or before t, which must not be before the run.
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

// latestAt returns the value of the last sample at or before t. Unlike at, it knows
// nothing of the sample after.
func (r *run) latestAt(t tacho.Micros) float64 { return r.values[r.index(t)] }

// trapezoid returns the area under a straight line between two values, with the
// width in seconds.
func trapezoid(left, right float64, width tacho.Micros) float64 {
	return (left + right) / 2 * width.Seconds()
}

// integral returns the area under the run from its start to each sample.
func (r *run) integral() run {
	areas := make([]float64, len(r.times))
	for i := 1; i < len(r.times); i++ {
		areas[i] = areas[i-1] + trapezoid(r.values[i-1], r.values[i], r.times[i]-r.times[i-1])
	}
	return run{times: r.times, values: areas}
}

// crop returns the part of the run in w, which it must hold. An end of w between
// two samples becomes a sample. That is written to a copy of the values, or with
// inPlace over the sample outside it.
func (r *run) crop(w span, inPlace bool) run {
	first, last := r.index(w.from), r.index(w.to)
	if r.times[last] < w.to {
		last++
	}
	part := r.slice(first, last+1)
	if part.span() == w {
		return part
	}

	fromValue, toValue := r.at(w.from), r.at(w.to)
	part.times = slices.Clone(part.times)
	if !inPlace {
		part.values = slices.Clone(part.values)
	}
	part.times[0] = w.from
	part.values[0] = fromValue
	end := len(part.times) - 1
	part.times[end] = w.to
	part.values[end] = toValue
	if w.from == w.to {
		return part.slice(0, 1)
	}
	return part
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

// within returns the part inside w, with ends that are interpolated.
func (s signal) within(w span) signal { return s.crop(w, false) }

// cropInPlace returns the same as within, but saves a copy of the values by writing
// over them. So s must not be used again.
func (s signal) cropInPlace(w span) signal { return s.crop(w, true) }

func (s signal) crop(w span, inPlace bool) signal {
	var parts signal
	for _, r := range s[s.firstEndingFrom(w.from):] {
		shared := span{max(w.from, r.from()), min(w.to, r.to())}
		if shared.from > shared.to {
			break
		}
		parts = append(parts, r.crop(shared, inPlace))
	}
	return parts
}

// without returns what is outside the cuts, which are in order of their start and
// may overlap.
func (s signal) without(cuts []span) signal {
	var kept signal
	from := tacho.Micros(math.MinInt64)
	for _, cut := range cuts {
		if from < cut.from {
			kept = append(kept, s.within(span{from, cut.from})...)
		}
		from = max(from, cut.to)
	}
	return append(kept, s.within(span{from, math.MaxInt64})...)
}

// makeAbsolute replaces each value with its absolute value.
func (s signal) makeAbsolute() {
	for _, r := range s {
		for i, v := range r.values {
			r.values[i] = math.Abs(v)
		}
	}
}

// seconds returns the time that the runs span, without the gaps.
func (s signal) seconds() float64 {
	total := 0.0
	for _, r := range s {
		total += r.span().seconds()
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
// value. Where f returns NaN, the result has a gap.
func combine(a, b signal, f func(a, b float64) float64) signal {
	var combined signal
	for _, runB := range b {
		for _, runA := range a.within(runB.span()) {
			result := run{times: runA.times, values: make([]float64, len(runA.times))}
			start := 0 // the first sample since the last NaN
			j := runB.index(runA.from())
			for i, t := range runA.times {
				j = runB.advance(j, t)
				value := f(runA.values[i], runB.interpolate(j, t))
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

// episode is a span in which a signal is above a level.
type episode struct {
	span
	peak   float64      // the highest sample in it
	peakAt tacho.Micros // when that was first reached
}

// above returns the episodes above level. Each runs from one crossing of the level
// to the next, or to an end of its run.
func (s signal) above(level float64) []episode {
	var episodes []episode
	for _, r := range s {
		for i := 0; i < len(r.values); i++ {
			if r.values[i] > level {
				var e episode
				e, i = r.episodeFrom(i, level)
				episodes = append(episodes, e)
			}
		}
	}
	return episodes
}

// episodeFrom returns the episode whose first sample above level is start, and the
// index after its last.
func (r *run) episodeFrom(start int, level float64) (e episode, end int) {
	e = episode{span: r.span(), peak: r.values[start], peakAt: r.times[start]}
	for end = start; end < len(r.values) && r.values[end] > level; end++ {
		if r.values[end] > e.peak {
			e.peak = r.values[end]
			e.peakAt = r.times[end]
		}
	}
	if start > 0 {
		e.from = r.crossing(start, level)
	}
	if end < len(r.values) {
		e.to = r.crossing(end, level)
	}
	return e, end
}

// crossing returns when the line from sample i-1 to sample i passes level.
func (r *run) crossing(i int, level float64) tacho.Micros {
	share := (level - r.values[i-1]) / (r.values[i] - r.values[i-1])
	if share >= 0 && share <= 1 {
		return r.times[i-1] + tacho.Micros(math.Round(share*float64(r.times[i]-r.times[i-1])))
	}
	return r.times[i] // absurd values have overflowed
}

// secondsAbove returns the time for which the signal is above level.
func (s signal) secondsAbove(level float64) float64 {
	total := 0.0
	for _, e := range s.above(level) {
		total += e.seconds()
	}
	return total
}
