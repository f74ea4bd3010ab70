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
	plan := planThinning(c.Runs, limit)
	var thinned []curves.Run
	for _, run := range c.Runs {
		var kept curves.Run
		for i := range run {
			if plan.keeps(run, i) {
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

// thinning says which points of some runs to keep.
type thinning struct {
	// start and end are the times of the first point and the last, which are always kept.
	start, end tacho.Micros
	// keepsRunEnds is set if the first and the last point of every run are kept too.
	keepsRunEnds bool
	// stretches divide the time from start to end into parts of stretchLength.
	stretches     []extremes
	stretchLength tacho.Micros
}

// extremes are the two points that are kept of a stretch. They are nil if it has none.
type extremes struct{ lowest, highest *curves.Point }

// planThinning chooses at most limit of the points of some runs.
func planThinning(runs []curves.Run, limit int) *thinning {
	lastRun := runs[len(runs)-1]
	plan := &thinning{start: runs[0][0].T, end: lastRun[len(lastRun)-1].T}

	// The ends of the runs may take up to half of the points. The stretches get the rest, two each.
	ends := 2
	if 2*len(runs) <= limit/2 {
		ends = 2 * len(runs)
		plan.keepsRunEnds = true
	}
	plan.stretches = make([]extremes, (limit-ends)/2)
	plan.stretchLength = (plan.end-plan.start)/tacho.Micros(len(plan.stretches)) + 1

	for _, run := range runs {
		for i := range run {
			point := &run[i]
			stretch := plan.stretchAt(point.T)
			if stretch.lowest == nil || point.V < stretch.lowest.V {
				stretch.lowest = point
			}
			if stretch.highest == nil || point.V > stretch.highest.V {
				stretch.highest = point
			}
		}
	}
	return plan
}

func (p *thinning) stretchAt(t tacho.Micros) *extremes {
	return &p.stretches[(t-p.start)/p.stretchLength]
}

// keeps reports whether the point at index i of a run is kept.
func (p *thinning) keeps(run curves.Run, i int) bool {
	point := &run[i]
	if point.T == p.start || point.T == p.end {
		return true
	}
	if p.keepsRunEnds && (i == 0 || i == len(run)-1) {
		return true
	}
	stretch := p.stretchAt(point.T)
	return point == stretch.lowest || point == stretch.highest
}
