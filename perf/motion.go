package perf

import (
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

const (
	gridStep   = tacho.Second / 20
	meanSteps  = 4  // the mean is over 0.2 s
	rateSteps  = 10 // and its change across 0.5 s
	jumpMargin = tacho.Second / 10
)

// What is resampled takes memory by its length, however few its samples.
const (
	longestOnGrid = 24 * 3600 // seconds
	tooLong       = "the drive is over 24 hours"
)

// teleports returns the steps that are longer than the speed explains, with a
// margin, since a simulator may reset speed and heading a frame later.
func (a *analysis) teleports() []span {
	var out []span
	xs := a.channel(tacho.PositionX)
	for _, y := range a.channel(tacho.PositionY) {
		for _, x := range xs.within(y.span()) {
			before := y.at(x.from())
			for i, j := 1, y.index(x.from()); i < len(x.t); i++ {
				for j+1 < len(y.t) && y.t[j+1] <= x.t[i] {
					j++
				}
				here, step := y.after(j, x.t[i]), span{x.t[i-1], x.t[i]}
				beyond := math.Hypot(x.v[i]-x.v[i-1], here-before) - a.rules.Teleport
				if before = here; beyond > 0 && beyond > a.speed.within(step).area() {
					out = append(out, span{step.from - jumpMargin, step.to + jumpMargin})
				}
			}
		}
	}
	return out
}

// heading returns the direction in radians, unwrapped, with left positive.
func (a *analysis) heading() signal {
	heading := join(a.channel(tacho.DirectionX), a.channel(tacho.DirectionY), func(x, y float64) float64 {
		if x*x+y*y < 0.01 {
			return math.NaN() // no direction, or nearly straight up or down
		}
		return math.Atan2(y, x)
	})
	for _, r := range heading {
		for i := 1; i < len(r.v); i++ {
			r.v[i] += 2 * math.Pi * math.Round((r.v[i-1]-r.v[i])/(2*math.Pi))
		}
	}
	return heading.without(a.jumps)
}

// smooth returns the time-weighted mean around each point of the grid.
func smooth(s signal) signal {
	var out signal
	for _, r := range s {
		steps, sum, i := (r.to()-r.from())/gridStep+1, 0.0, 0
		area := run{make([]tacho.Micros, 0, steps), make([]float64, 0, steps)}
		for t := (r.from() + gridStep - 1) / gridStep * gridStep; t <= r.to(); t += gridStep {
			for i+1 < len(r.t) && r.t[i+1] <= t {
				sum, i = sum+(r.v[i]+r.v[i+1])/2*(r.t[i+1]-r.t[i]).Seconds(), i+1
			}
			area.add(t, sum+(r.v[i]+r.after(i, t))/2*(t-r.t[i]).Seconds())
		}
		out = append(out, slope(signal{area}, meanSteps)...)
	}
	return out
}

// slope returns a grid signal's change a second, across an even number of steps.
func slope(s signal, steps int) signal {
	var out signal
	for _, r := range s {
		if len(r.t) <= steps {
			continue
		}
		rate := run{r.t[steps/2 : len(r.t)-steps/2], make([]float64, len(r.t)-steps)}
		for i := range rate.v {
			rate.v[i] = (r.v[i+steps] - r.v[i]) / (r.t[i+steps] - r.t[i]).Seconds()
		}
		out = append(out, rate)
	}
	return out
}

func (a *analysis) checkHarshness(heading signal) {
	if !a.needs(a.speed, tacho.Speed, harshBraking, harshAcceleration, harshCornering) {
		return
	}
	if max(a.speed.seconds(), heading.seconds()) > longestOnGrid {
		a.cannot(tooLong, harshBraking, harshAcceleration, harshCornering)
		return
	}
	a.needs(heading, "direction", harshCornering)
	speed := smooth(a.steady)
	acceleration := slope(speed, rateSteps)
	braking := join(acceleration, acceleration, func(v, _ float64) float64 { return -v })
	sideways := join(slope(smooth(heading), rateSteps), speed, func(yawRate, speed float64) float64 { return math.Abs(yawRate) * speed })
	a.checkHarsh(harshAcceleration, acceleration, a.rules.HarshAcceleration, "accelerated")
	a.checkHarsh(harshBraking, braking, a.rules.HarshBraking, "braked")
	a.checkHarsh(harshCornering, sideways, a.rules.HarshCornering, "cornered")
}

func (a *analysis) checkHarsh(kind string, s signal, limit float64, verb string) {
	if len(s) == 0 {
		a.cannot("the samples are too short or too far apart", kind)
	}
	var found []finding
	for _, e := range s.above(limit) {
		found = append(found, finding{e.span, e.peak, fmt.Sprintf("You %s harshly: %.1f m/s², where the limit is %s.", verb, e.peak, trim(limit))})
	}
	// An emergency stop or a swerve is the right answer to a hazard.
	grace := tacho.FromSeconds(a.rules.HazardGrace)
	a.record(kind, slices.DeleteFunc(a.merged(found), func(f finding) bool {
		return slices.ContainsFunc(a.drive.Marks, func(m tacho.Mark) bool {
			return m.Kind == markHazard && span{m.T, m.T + grace}.holds(f.from)
		})
	}))
}
