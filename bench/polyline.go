package main

import (
	"math"

	"github.com/paulmach/orb"

	"github.com/tacho-telemetry/tacho"
)

// stretch is a channel's samples from one gap to the next, as (seconds, value).
type stretch struct {
	line      orb.LineString
	tolerance float64
}

// stretches returns the input of the peers, and how many values it has.
func (d *drive) stretches() (out []stretch, values int) {
	for _, c := range d.columns {
		last := -2 * tacho.DefaultMaxGap
		for i, v := range c.values {
			if math.IsNaN(v) {
				continue
			}
			if d.times[i]-last > tacho.DefaultMaxGap {
				out = append(out, stretch{tolerance: c.Tolerance})
			}
			last = max(d.times[i], last+1) // as the fitter times a repeat
			s := &out[len(out)-1]
			s.line = append(s.line, orb.Point{last.Seconds(), v})
			values++
		}
	}
	return out, values
}

func slope(a, b orb.Point) float64 { return (b[1] - a[1]) / (b[0] - a[0]) }

// off returns how far p is from the line through a and b, in the value alone.
func off(p, a, b orb.Point) float64 { return math.Abs(p[1] - a[1] - slope(a, b)*(p[0]-a[0])) }

// worst returns the greatest error of a simplified line, in tolerances. Its
// points are at times of samples, so the error is no greater between them.
func (s stretch) worst(kept orb.LineString) (worst float64) {
	if kept[0][0] != s.line[0][0] || kept[len(kept)-1][0] != s.line[len(s.line)-1][0] {
		return math.Inf(1)
	}
	if len(kept) == 1 {
		return math.Abs(kept[0][1]-s.line[0][1]) / s.tolerance
	}
	k := 1
	for _, p := range s.line {
		for kept[k][0] < p[0] {
			k++
		}
		worst = max(worst, off(p, kept[k-1], kept[k])/s.tolerance)
	}
	return worst
}

// peuckerByValue is Douglas-Peucker with its error in the value alone. Of samples
// that are equally far off, it splits at the last.
func peuckerByValue(s stretch) orb.LineString {
	kept := orb.LineString{s.line[0]}
	var split func(from, to int)
	split = func(from, to int) {
		at, worst := 0, 0.0
		for i := from + 1; i < to; i++ {
			if e := off(s.line[i], s.line[from], s.line[to]); e > s.tolerance && e >= worst {
				at, worst = i, e
			}
		}
		if at == 0 {
			kept = append(kept, s.line[to])
			return
		}
		split(from, at)
		split(at, to)
	}
	if len(s.line) > 1 {
		split(0, len(s.line)-1)
	}
	return kept
}

// swingingDoor ends each segment between the doors. The textbook form ends it on
// a sample, which may lie outside them and miss the bound by as much again. Of
// the two usual places to end, this takes the one that gives fewer points.
func swingingDoor(s stretch) orb.LineString {
	nearest := swing(s, func(lo, hi, sample float64) float64 { return min(max(sample, lo), hi) })
	middle := swing(s, func(lo, hi, _ float64) float64 { return (lo + hi) / 2 })
	if len(middle) < len(nearest) {
		return middle
	}
	return nearest
}

// swing draws each segment from the end of the last, as far as some slope keeps
// every sample within the tolerance. choose picks one of the slopes that do.
func swing(s stretch, choose func(lo, hi, sample float64) float64) orb.LineString {
	kept := orb.LineString{s.line[0]}
	for i := 1; i < len(s.line); {
		hinge := kept[len(kept)-1]
		lo, hi := math.Inf(-1), math.Inf(1)
		for ; i < len(s.line); i++ {
			to := slope(hinge, s.line[i])
			play := s.tolerance / (s.line[i][0] - hinge[0])
			if to-play > hi || to+play < lo {
				break
			}
			lo, hi = max(lo, to-play), min(hi, to+play)
		}
		end := s.line[i-1]
		chosen := choose(lo, hi, slope(hinge, end))
		kept = append(kept, orb.Point{end[0], hinge[1] + chosen*(end[0]-hinge[0])})
	}
	return kept
}
