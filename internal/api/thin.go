package api

import (
	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
)

// fewestThinned is the two ends, and one minimum and maximum.
const fewestThinned = 4

// Thin returns a curve between two times in at most limit points. It keeps the
// lowest and highest point of each stretch of time, so no spike is hidden, and
// the ends of every run unless there are too many runs for that.
func Thin(c curves.Curve, from, to tacho.Micros, limit int) curves.Curve {
	all := c.Runs
	c.Runs = nil
	for _, run := range all {
		if run = run.Slice(from, to); len(run) > 0 {
			c.Runs = append(c.Runs, run)
		}
	}
	if c.Len() <= limit {
		return c
	}
	ends, lastRun := 2*len(c.Runs), c.Runs[len(c.Runs)-1]
	if ends > limit/2 {
		ends = 2
	}
	from, to = c.Runs[0][0].T, lastRun[len(lastRun)-1].T
	type extremes struct{ low, high *curves.Point }
	stretches := make([]extremes, (limit-ends)/2)
	width := (to-from)/tacho.Micros(len(stretches)) + 1
	for _, run := range c.Runs {
		for i := range run {
			p, s := &run[i], &stretches[(run[i].T-from)/width]
			if s.low == nil || p.V < s.low.V {
				s.low = p
			}
			if s.high == nil || p.V > s.high.V {
				s.high = p
			}
		}
	}
	all, c.Runs = c.Runs, nil
	for _, run := range all {
		var kept curves.Run
		for i, p := range run {
			s := stretches[(p.T-from)/width]
			if s.low == &run[i] || s.high == &run[i] || p.T == from || p.T == to || ends > 2 && (i == 0 || i == len(run)-1) {
				kept = append(kept, p)
			}
		}
		if kept != nil {
			c.Runs = append(c.Runs, kept)
		}
	}
	return c
}
