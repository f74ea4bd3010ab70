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

// run is one sample or more with no gap, at times that strictly rise. Between
// two samples the value is on the straight line from one to the other. Runs may
// share their times, so those never change.
type run struct {
	t []tacho.Micros
	v []float64
}

// signal is a channel's runs in order of time.
type signal []run

func (r *run) add(t tacho.Micros, v float64) { r.t, r.v = append(r.t, t), append(r.v, v) }

func (r run) from() tacho.Micros { return r.t[0] }
func (r run) to() tacho.Micros   { return r.t[len(r.t)-1] }
func (r run) span() span         { return span{r.from(), r.to()} }

// index returns the last sample at or before t, which the run must hold.
func (r run) index(t tacho.Micros) int {
	i, found := slices.BinarySearch(r.t, t)
	if found {
		return i
	}
	return i - 1
}

// after returns the value at t, given that i is r.index(t).
func (r run) after(i int, t tacho.Micros) float64 {
	if r.t[i] == t {
		return r.v[i]
	}
	return r.v[i] + (r.v[i+1]-r.v[i])*float64(t-r.t[i])/float64(r.t[i+1]-r.t[i])
}

func (r run) at(t tacho.Micros) float64 { return r.after(r.index(t), t) }

// integral returns the area under the run from its start to each sample.
func (r run) integral() run {
	sum := run{r.t, make([]float64, len(r.t))}
	for i := 1; i < len(r.t); i++ {
		sum.v[i] = sum.v[i-1] + (r.v[i-1]+r.v[i])/2*(r.t[i]-r.t[i-1]).Seconds()
	}
	return sum
}

// runAt returns the run that holds t.
func (s signal) runAt(t tacho.Micros) (run, bool) {
	i := sort.Search(len(s), func(i int) bool { return s[i].to() >= t })
	if i == len(s) || s[i].from() > t {
		return run{}, false
	}
	return s[i], true
}

// own returns the part inside w of a signal whose values nothing else has. It
// is within for one that is not needed again, and copies no values.
func (s signal) own(w span) signal { return s.part(w, func(v []float64) []float64 { return v }) }

// covers reports whether one run holds all of w.
func (s signal) covers(w span) bool {
	r, ok := s.runAt(w.from)
	return ok && r.to() >= w.to
}

// within returns the part inside w, with ends that are interpolated.
func (s signal) within(w span) signal { return s.part(w, slices.Clone) }

func (s signal) part(w span, toChange func([]float64) []float64) signal {
	var out signal
	for _, r := range s[sort.Search(len(s), func(i int) bool { return s[i].to() >= w.from }):] {
		from, to := max(w.from, r.from()), min(w.to, r.to())
		if from > to {
			break
		}
		i, j := r.index(from), r.index(to)
		if r.t[j] < to {
			j++
		}
		part := run{r.t[i : j+1], r.v[i : j+1]}
		if part.span() != (span{from, to}) {
			first, last := r.at(from), r.at(to)
			part = run{slices.Clone(part.t), toChange(part.v)}
			part.t[0], part.v[0] = from, first
			part.t[j-i], part.v[j-i] = to, last
			if from == to {
				part = run{part.t[:1], part.v[:1]}
			}
		}
		out = append(out, part)
	}
	return out
}

// without cuts out spans that are in order of their start.
func (s signal) without(cuts []span) signal {
	var out signal
	from := tacho.Micros(math.MinInt64)
	for _, cut := range cuts {
		if from < cut.from {
			out = append(out, s.within(span{from, cut.from})...)
		}
		from = max(from, cut.to)
	}
	return append(out, s.within(span{from, math.MaxInt64})...)
}

// abs changes s in place and returns it.
func (s signal) abs() signal {
	for _, r := range s {
		for i, v := range r.v {
			r.v[i] = math.Abs(v)
		}
	}
	return s
}

func (s signal) seconds() (total float64) {
	for _, r := range s {
		total += r.span().seconds()
	}
	return total
}

// area returns the integral over all the runs.
func (s signal) area() (total float64) {
	for _, r := range s {
		for i := 1; i < len(r.t); i++ {
			total += (r.v[i-1] + r.v[i]) / 2 * (r.t[i] - r.t[i-1]).Seconds()
		}
	}
	return total
}

// join returns f of two signals at the first one's samples, where both have a
// value. NaN from f is a gap.
func join(a, b signal, f func(a, b float64) float64) signal {
	var out signal
	for _, other := range b {
		for _, r := range a.within(other.span()) {
			values, start, j := make([]float64, len(r.t)), 0, other.index(r.from())
			cut := func(end int) {
				if end > start {
					out = append(out, run{r.t[start:end], values[start:end]})
				}
				start = end + 1
			}
			for i, t := range r.t {
				for j+1 < len(other.t) && other.t[j+1] <= t {
					j++
				}
				if values[i] = f(r.v[i], other.after(j, t)); math.IsNaN(values[i]) {
					cut(i)
				}
			}
			cut(len(r.t))
		}
	}
	return out
}

// episode is a span in which a signal is above a level.
type episode struct {
	span
	peak   float64
	peakAt tacho.Micros
}

// above returns the episodes above level, from crossing to crossing.
func (s signal) above(level float64) []episode {
	var out []episode
	for _, r := range s {
		crossing := func(i int) tacho.Micros {
			share := (level - r.v[i-1]) / (r.v[i] - r.v[i-1])
			if !(share >= 0 && share <= 1) {
				return r.t[i]
			}
			return r.t[i-1] + tacho.Micros(math.Round(share*float64(r.t[i]-r.t[i-1])))
		}
		for i := 0; i < len(r.v); i++ {
			if !(r.v[i] > level) {
				continue
			}
			e := episode{r.span(), r.v[i], r.t[i]}
			if i > 0 {
				e.from = crossing(i)
			}
			for ; i < len(r.v) && r.v[i] > level; i++ {
				if r.v[i] > e.peak {
					e.peak, e.peakAt = r.v[i], r.t[i]
				}
			}
			if i < len(r.v) {
				e.to = crossing(i)
			}
			out = append(out, e)
		}
	}
	return out
}
