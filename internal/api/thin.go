package api

import (
	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
)

// Thin returns a curve between two times in at most limit points. It keeps the
// lowest and highest point of each stretch of time, so no spike is hidden, and
// the ends of every run unless there are too many runs for that.
//
// The limit is at least 4: the curve's two ends, one minimum and one maximum.
func Thin(c curves.Curve, from, to tacho.Micros, limit int) curves.Curve {
	c.Runs = sliceRuns(c.Runs, from, to)
	if c.Len() <= limit {
		return c
	}
	keep := pointsToKeep(c.Runs, limit)
	var thinned []curves.Run
	for _, run := range c.Runs {
		var kept curves.Run
		for i := range run {
			if keep[&run[i]] {
				kept = append(kept, run[i])
			}
		}
		if len(kept) > 0 {
			thinned = append(thinned, kept)
		}
	}
	c.Runs = thinned
	return c
}

// sliceRuns returns the parts of runs between two times. None is empty.
func sliceRuns(runs []curves.Run, from, to tacho.Micros) []curves.Run {
	var sliced []curves.Run
	for _, run := range runs {
		if part := run.Slice(from, to); len(part) > 0 {
			sliced = append(sliced, part)
		}
	}
	return sliced
}

// pointsToKeep chooses at most limit of the points of some runs.
func pointsToKeep(runs []curves.Run, limit int) map[*curves.Point]bool {
	lastRun := runs[len(runs)-1]
	first := &runs[0][0]
	last := &lastRun[len(lastRun)-1]
	keep := map[*curves.Point]bool{first: true, last: true}

	// The ends of the runs may take up to half of the points.
	ends := 2
	if 2*len(runs) <= limit/2 {
		ends = 2 * len(runs)
		for _, run := range runs {
			keep[&run[0]] = true
			keep[&run[len(run)-1]] = true
		}
	}

	// The rest go to stretches of equal length, two to each.
	type extremes struct{ lowest, highest *curves.Point }
	stretches := make([]extremes, (limit-ends)/2)
	length := (last.T-first.T)/tacho.Micros(len(stretches)) + 1
	for _, run := range runs {
		for i := range run {
			point := &run[i]
			stretch := &stretches[(point.T-first.T)/length]
			if stretch.lowest == nil || point.V < stretch.lowest.V {
				stretch.lowest = point
			}
			if stretch.highest == nil || point.V > stretch.highest.V {
				stretch.highest = point
			}
		}
	}
	for _, stretch := range stretches {
		keep[stretch.lowest] = true
		keep[stretch.highest] = true
	}
	return keep
}
