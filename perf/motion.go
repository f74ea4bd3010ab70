package perf

import (
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// Accelerations are taken on a grid, so that they do not depend on the sampling rate.
const (
	gridStep  = tacho.Second / 20
	meanSteps = 4  // a value on the grid is the mean over 0.2 s
	rateSteps = 10 // a rate is the change of that mean across 0.5 s
)

// What is resampled takes memory by its length, however few its samples.
const (
	maxResampledSeconds = 24 * 3600
	tooLongToResample   = "the drive is over 24 hours"
)

const (
	// teleportMargin widens a teleport at both ends, since a simulator may reset
	// speed and heading a frame later than position.
	teleportMargin = tacho.Second / 10

	// directionChannels stands for direction_x and direction_y in a reason.
	directionChannels = "direction"
	// minLevelSquared is the least squared length of a direction's level part that
	// gives a heading.
	minLevelSquared = 0.01
)

// findTeleports returns the steps between two positions that are longer than the
// speed explains.
func (a *analysis) findTeleports() []span {
	var teleports []span
	xs := a.channel(tacho.PositionX)
	for _, y := range a.channel(tacho.PositionY) {
		for _, x := range xs.within(y.span()) {
			// The two channels may have times of their own, so y is read at those of x.
			j := y.index(x.from())
			previousY := y.interpolate(j, x.from())
			for i := 1; i < len(x.times); i++ {
				step := span{x.times[i-1], x.times[i]}
				j = y.advance(j, step.to)
				currentY := y.interpolate(j, step.to)
				length := math.Hypot(x.values[i]-x.values[i-1], currentY-previousY)
				previousY = currentY

				// The first test spares nearly every step the cost of the second.
				excess := length - a.rules.Teleport
				if excess > 0 && excess > a.speed.within(step).area() {
					teleports = append(teleports, span{step.from - teleportMargin, step.to + teleportMargin})
				}
			}
		}
	}
	return teleports
}

// heading returns the direction in radians with left positive, without the
// teleports. It is unwrapped: it goes on past a whole turn, and never jumps back.
func (a *analysis) heading() signal {
	heading := combine(a.channel(tacho.DirectionX), a.channel(tacho.DirectionY), func(x, y float64) float64 {
		if x*x+y*y < minLevelSquared {
			return math.NaN() // there is no direction, or it is nearly straight up or down
		}
		return math.Atan2(y, x)
	})
	const fullTurn = 2 * math.Pi
	for _, r := range heading {
		for i := 1; i < len(r.values); i++ {
			wholeTurns := math.Round((r.values[i-1] - r.values[i]) / fullTurn)
			r.values[i] += fullTurn * wholeTurns
		}
	}
	return heading.without(a.teleports)
}

// smooth returns the time-weighted mean around each point of the grid. A mean is
// the slope of the integral.
func smooth(s signal) signal {
	var smoothed signal
	for _, r := range s {
		smoothed = append(smoothed, slope(signal{integralOnGrid(r)}, meanSteps)...)
	}
	return smoothed
}

// integralOnGrid returns the area under a run from its start to each point of the
// grid that it holds.
func integralOnGrid(r run) run {
	points := (r.to()-r.from())/gridStep + 1
	integral := run{times: make([]tacho.Micros, 0, points), values: make([]float64, 0, points)}
	firstPoint := (r.from() + gridStep - 1) / gridStep * gridStep

	i := 0      // the last sample at or before t
	area := 0.0 // up to that sample
	for t := firstPoint; t <= r.to(); t += gridStep {
		for i+1 < len(r.times) && r.times[i+1] <= t {
			area += trapezoid(r.values[i], r.values[i+1], r.times[i+1]-r.times[i])
			i++
		}
		integral.add(t, area+trapezoid(r.values[i], r.interpolate(i, t), t-r.times[i]))
	}
	return integral
}

// slope returns the change per second of a signal on the grid. It is taken across
// an even number of steps, and belongs to the point in their middle.
func slope(s signal, steps int) signal {
	var slopes signal
	for _, r := range s {
		count := len(r.times) - steps
		if count <= 0 {
			continue
		}
		rate := run{times: r.times[steps/2:][:count], values: make([]float64, count)}
		for i := range rate.values {
			rate.values[i] = (r.values[i+steps] - r.values[i]) / (r.times[i+steps] - r.times[i]).Seconds()
		}
		slopes = append(slopes, rate)
	}
	return slopes
}

// checkHarshness checks for harsh braking, acceleration and cornering.
func (a *analysis) checkHarshness(heading signal) {
	kinds := []string{harshBraking, harshAcceleration, harshCornering}
	if len(a.speed) == 0 {
		a.lacksChannel(tacho.Speed, kinds...)
		return
	}
	if max(a.speed.seconds(), heading.seconds()) > maxResampledSeconds {
		a.unavailable(tooLongToResample, kinds...)
		return
	}
	if len(heading) == 0 {
		a.lacksChannel(directionChannels, harshCornering)
	}

	speed := smooth(a.drivenSpeed)
	acceleration := slope(speed, rateSteps)
	braking := combine(acceleration, acceleration, func(v, _ float64) float64 { return -v })
	yawRate := slope(smooth(heading), rateSteps)
	sideways := combine(yawRate, speed, func(yawRate, speed float64) float64 { return math.Abs(yawRate) * speed })

	a.checkHarsh(harshAcceleration, acceleration, a.rules.HarshAcceleration, "accelerated")
	a.checkHarsh(harshBraking, braking, a.rules.HarshBraking, "braked")
	a.checkHarsh(harshCornering, sideways, a.rules.HarshCornering, "cornered")
}

// checkHarsh reports where an acceleration, in m/s², is over its limit.
func (a *analysis) checkHarsh(kind string, acceleration signal, limit float64, verb string) {
	if len(acceleration) == 0 {
		a.unavailable("the samples are too short or too far apart", kind)
	}
	var found []finding
	for _, e := range acceleration.above(limit) {
		detail := fmt.Sprintf("You %s harshly: %.1f m/s², where the limit is %s.", verb, e.peak, formatNumber(limit))
		found = append(found, finding{span: e.span, size: e.peak, detail: detail})
	}
	// An emergency stop or a swerve is the right answer to a hazard. The findings are
	// merged first, so that the whole of one that begins in time is excused.
	found = slices.DeleteFunc(a.merge(found), func(f finding) bool { return a.followsHazard(f.from) })
	a.reportCheck(kind, found)
}

// followsHazard reports whether t is within the grace after any hazard mark.
func (a *analysis) followsHazard(t tacho.Micros) bool {
	grace := tacho.FromSeconds(a.rules.HazardGrace)
	return slices.ContainsFunc(a.drive.Marks, func(mark tacho.Mark) bool {
		return mark.Kind == markHazard && span{mark.T, mark.T + grace}.holds(t)
	})
}
