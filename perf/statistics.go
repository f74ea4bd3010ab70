package perf

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
)

// measureSpeed sets the count of starts, the distance, and the mean and top speeds.
func (a *analysis) measureSpeed() {
	if len(a.speed) == 0 {
		a.lacksChannel(tacho.Speed, nameStartCount, nameDistance, nameMeanSpeed, nameMaxSpeed)
		return
	}
	starts := 0
	fastest := 0.0
	for _, r := range a.speed {
		starts += a.countStarts(r.values)
		fastest = max(fastest, floats.Max(r.values))
	}
	a.report.StartCount = &starts
	a.report.MaxSpeed = &fastest

	seconds := a.speed.seconds()
	if seconds <= 0 {
		a.unavailable("the speed samples span no time", nameDistance, nameMeanSpeed)
		return
	}
	distance := a.speed.area()
	a.report.Distance = &distance
	a.report.MeanSpeed = new(distance / seconds)
}

// countStarts counts how often the car moves off from a stop. Stopping takes a lower
// speed than moving off, so that a speed which hovers near either counts once.
func (a *analysis) countStarts(speeds []float64) int {
	starts := 0
	stopped := speeds[0] < a.rules.MovingSpeed
	for _, speed := range speeds {
		if stopped && speed >= a.rules.MovingSpeed {
			starts++
			stopped = false
		}
		if speed <= a.rules.StoppedSpeed {
			stopped = true
		}
	}
	return starts
}

// measureSteering sets the count of turns of the wheel, and the reversal rates.
func (a *analysis) measureSteering(steering signal) {
	if len(steering) == 0 {
		a.lacksChannel(tacho.Steering, nameSteeringCount, nameLargeReversals, nameSmallReversals)
		return
	}
	turns := 0
	for _, r := range steering {
		turns += a.countWheelTurns(r.values, tacho.SignalLeft)
		turns += a.countWheelTurns(r.values, tacho.SignalRight)
	}
	a.report.SteeringCount = &turns
	a.measureReversals(steering)
}

// countWheelTurns counts how often the wheel is turned to one side, from near its
// centre or from the other side.
func (a *analysis) countWheelTurns(angles []float64, side string) int {
	sign := signOf(side)
	turns := 0
	centred := false // the wheel has been back since the last turn
	for _, angle := range angles {
		towardsSide := sign * angle
		if centred && towardsSide >= a.rules.SteeringTurned {
			turns++
			centred = false
		}
		if towardsSide <= a.rules.SteeringCentre {
			centred = true
		}
	}
	return turns
}

// measureLane sets the standard deviation of lane position, outside lane changes.
func (a *analysis) measureLane() {
	defer a.scratch.takeBack(a.scratch.lent)
	offset := a.channel(tacho.LaneOffset)
	if len(offset) == 0 {
		a.lacksChannel(tacho.LaneOffset, nameSDLP)
		return
	}
	// A lane change just outside the window can reach into it, so every mark counts.
	var laneChanges []span
	margin := tacho.FromSeconds(a.rules.LaneChangeMargin)
	for _, mark := range a.marksByKind[markLaneChange] {
		laneChanges = append(laneChanges, span{mark.T - margin, mark.T + margin})
	}
	inLane := offset.without(laneChanges)
	if inLane.seconds() == 0 {
		a.unavailable("the lane_offset samples span no time outside lane changes", nameSDLP)
		return
	}
	mean := weightedMean(inLane, func(v float64) float64 { return v })
	variance := weightedMean(inLane, func(v float64) float64 { return (v - mean) * (v - mean) })
	a.report.SDLP = new(math.Sqrt(variance))
}

// weightedMean returns the mean of f over a signal's samples. Each is weighted by
// the time between its neighbours, so that an uneven rate does not bias the mean.
func weightedMean(s signal, f func(float64) float64) float64 {
	var total, weights float64
	for _, r := range s {
		last := len(r.times) - 1
		for i, v := range r.values {
			weight := (r.times[min(i+1, last)] - r.times[max(i-1, 0)]).Seconds()
			total += float64(weight * f(v))
			weights += weight
		}
	}
	return total / weights
}

func (a *analysis) countGearChanges() {
	gears := events.Of(a.drive.Events, tacho.Gear)
	if len(gears) == 0 {
		a.unavailable("there are no gear events", nameGearChanges)
		return
	}
	changes := 0
	for _, event := range gears[1:] { // the first event is the gear that the drive began in
		if a.window.holds(event.T) {
			changes++
		}
	}
	a.report.GearChanges = &changes
}

func (a *analysis) countSignalUses() {
	signals := events.Of(a.drive.Events, tacho.TurnSignal)
	if len(signals) == 0 {
		a.unavailable("there are no turn_signal events", nameSignalUses)
		return
	}
	uses := 0
	for i, event := range signals {
		// A signal whose first value comes in mid-drive was switched on then.
		isChange := i > 0 || event.T > a.drive.Samples.first
		if isChange && isSide(event.Value) && a.window.holds(event.T) {
			uses++
		}
	}
	a.report.SignalUses = &uses
}
