package curves

import (
	"math"

	"github.com/tacho-telemetry/tacho"
)

// clock gives each sample its place on the curve: a time of its own, and for
// an angle a value that continues from the one before.
type clock struct {
	angle  bool         // the channel wraps around
	maxGap tacho.Micros // the longest time between two samples that is no gap

	started bool         // there has been a sample
	given   tacho.Micros // the last sample's time as it was given
	last    Point        // the last sample's place on the curve
}

func newClock(ch tacho.Channel, maxGap tacho.Micros) clock {
	return clock{angle: ch.Angle, maxGap: maxGap}
}

// maxTurns bounds the whole turns that are added to an angle. Beyond it the value is
// absurd, and is left as it is.
const maxTurns = 1 << 40

// isGap reports whether a sample at t would start a new run.
func (c *clock) isGap(t tacho.Micros) bool { return !c.started || t-c.given > c.maxGap }

// next returns a sample's place.
func (c *clock) next(t tacho.Micros, v float64) Point {
	p := Point{t, v}
	if c.started {
		p.T = max(t, c.last.T+1)
	}
	if c.angle && !c.isGap(t) {
		turns := math.Round((c.last.V - v) / 360)
		if turns != 0 && math.Abs(turns) < maxTurns {
			p.V += float64(turns * 360)
		}
	}
	c.started = true
	c.given = t
	c.last = p
	return p
}
