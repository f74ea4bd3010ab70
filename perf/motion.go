package perf

import (
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"gonum.org/v1/gonum/spatial/r2"
)

// What is resampled takes time by its length, however few its samples.
const (
	maxResampledSeconds = 24 * 3600
	tooLongToResample   = "the drive is over 24 hours"
)

const tooFewToRate = "the samples are too short or too far apart"

const (
	// teleportMargin widens a teleport at both ends, since a simulator may reset
	// speed and heading a frame later than position.
	teleportMargin = tacho.Second / 10

	// minLevelSquared is the least squared length of a direction's level part that
	// gives a heading.
	minLevelSquared = 0.01
)

// findTeleports returns the steps between two positions that are longer than the
// speed explains.
func (a *analysis) findTeleports() []span {
	defer a.scratch.takeBack(a.scratch.lent)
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
				moved := r2.Vec{X: x.values[i] - x.values[i-1], Y: currentY - previousY}
				previousY = currentY

				// The first test spares nearly every step the cost of the others.
				if math.Abs(moved.X)+math.Abs(moved.Y) < a.rules.Teleport/2 {
					continue
				}
				excess := norm(moved) - a.rules.Teleport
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
	heading := combine(a.scratch, a.channel(tacho.DirectionX), a.channel(tacho.DirectionY), func(x, y float64) float64 {
		if float64(x*x)+float64(y*y) < minLevelSquared {
			return math.NaN() // there is no direction, or it is nearly straight up or down
		}
		return math.Atan2(y, x)
	})
	for _, r := range heading {
		unwrap(r.values)
	}
	heading, _ = a.sift(headingName, heading)
	return heading.without(a.teleports)
}

// unwrap adds whole turns to each angle, so that it is as near as can be to the last.
func unwrap(radians []float64) {
	const fullTurn = 2 * math.Pi
	added := 0.0 // to the last angle, which nearly always suits the next
	for i := 1; i < len(radians); i++ {
		if math.Abs(radians[i]+added-radians[i-1]) > fullTurn/4 {
			added = float64(fullTurn * math.Round((radians[i-1]-radians[i])/fullTurn))
		}
		radians[i] += added
	}
}

// checkHarshness checks for harsh braking, acceleration and cornering, and measures the
// hardest of the first two.
func (a *analysis) checkHarshness(heading signal) {
	names := []string{harshBraking, harshAcceleration, harshCornering, nameMaxDeceleration, nameMaxAcceleration}
	if len(a.speed) == 0 {
		a.lacksChannel(tacho.Speed, names...)
		return
	}
	if max(a.speed.seconds(), heading.seconds()) > maxResampledSeconds {
		a.unavailable(tooLongToResample, names...)
		return
	}
	if len(heading) == 0 {
		a.lacksChannel(headingName, harshCornering)
	}

	accelerating := newGridEpisodes(a.rules.HarshAcceleration)
	braking := newGridEpisodes(a.rules.HarshBraking)
	accelerations := newRater(a.drivenSpeed)
	var lowest, highest float64
	for p, ok := accelerations.next(); ok; p, ok = accelerations.next() {
		lowest = min(lowest, p.value)
		highest = max(highest, p.value)
		accelerating.add(p.t, p.value)
		if !math.IsNaN(p.value) {
			braking.add(p.t, -p.value)
		}
	}
	switch {
	case !accelerating.hasAny:
		a.unavailable(tooFewToRate, nameMaxDeceleration, nameMaxAcceleration)
	case a.omissions[tacho.Speed].period > longestRatedPeriod:
		a.unavailable("the readings of the speed are too far apart", nameMaxDeceleration, nameMaxAcceleration)
	default:
		a.report.MaxDeceleration = new(math.Abs(lowest))
		a.report.MaxAcceleration = &highest
	}
	a.checkHarsh(harshAcceleration, accelerating, "accelerated")
	a.checkHarsh(harshBraking, braking, "braked")
	a.checkHarsh(harshCornering, a.cornering(heading), "cornered")
}

// cornering returns where the sideways acceleration is over its limit.
func (a *analysis) cornering(heading signal) *gridEpisodes {
	cornering := newGridEpisodes(a.rules.HarshCornering)
	yawRates := newRater(heading)
	speeds := newSmoother(a.drivenSpeed)
	speed, hasSpeed := speeds.next()
	for yawRate, ok := yawRates.next(); ok && hasSpeed; yawRate, ok = yawRates.next() {
		for hasSpeed && speed.t < yawRate.t {
			speed, hasSpeed = speeds.next()
		}
		sideways := float64(math.Abs(yawRate.value) * speed.value)
		if hasSpeed && speed.t == yawRate.t && !math.IsNaN(sideways) {
			cornering.add(yawRate.t, sideways)
		}
	}
	return cornering
}

// checkHarsh reports where an acceleration, in m/s², is over its limit.
func (a *analysis) checkHarsh(kind string, harsh *gridEpisodes, verb string) {
	if !harsh.hasAny {
		a.unavailable(tooFewToRate, kind)
	}
	var found []finding
	for _, e := range harsh.finish() {
		found = append(found, finding{span: e.span, size: e.peak})
	}
	// An emergency stop or a swerve is the right answer to a hazard. The findings are
	// merged first, so that the whole of one that begins in time is excused.
	found = slices.DeleteFunc(a.merge(found), func(f finding) bool { return a.followsHazard(f.from) })

	limit := formatNumber(harsh.finder.level)
	for i, f := range found {
		found[i].detail = fmt.Sprintf("You %s harshly: %.1f m/s², where the limit is %s.", verb, f.size, limit)
	}
	quantity := tacho.Speed
	if kind == harshCornering {
		quantity = headingName
	}
	if a.omissions[quantity].period > longestRatedPeriod && a.rules.severityOf(kind) != severityOff {
		// What shows even in so few readings is a fault, but much else would not show.
		a.unavailable("the readings of the "+quantity+" are too far apart", kind)
		a.addFaults(kind, found)
		return
	}
	a.reportCheck(kind, found)
}

// followsHazard reports whether t is within the grace after any hazard mark.
func (a *analysis) followsHazard(t tacho.Micros) bool {
	grace := tacho.FromSeconds(a.rules.HazardGrace)
	return len(marksWithin(a.marksByKind[markHazard], span{t - grace, t})) > 0
}
