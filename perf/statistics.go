package perf

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/tacho-telemetry/tacho"
)

// measureSpeed sets the count of starts, the distance, and the mean, top and deviation of the speed.
func (a *analysis) measureSpeed() {
	if len(a.speed) == 0 {
		a.lacksChannel(tacho.Speed, nameStartCount, nameDistance, nameMeanSpeed, nameMaxSpeed, nameSpeedSD)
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
		a.unavailable("the speed samples span no time", nameDistance, nameMeanSpeed, nameSpeedSD)
		return
	}
	distance := a.speed.area()
	a.report.Distance = &distance
	a.report.MeanSpeed = new(distance / seconds)
	a.report.SpeedSD = new(a.speed.deviation())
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

// countBrakePresses counts the rises of the brake through its threshold.
func (a *analysis) countBrakePresses() {
	defer a.scratch.takeBack(a.scratch.lent)
	brake := a.channel(tacho.Brake)
	if len(brake) == 0 {
		a.lacksChannel(tacho.Brake, nameBrakePresses)
		return
	}
	presses := 0
	for _, r := range brake {
		for i := 1; i < len(r.values); i++ {
			if r.values[i-1] <= a.rules.BrakePressed && r.values[i] > a.rules.BrakePressed {
				presses++
			}
		}
	}
	a.report.BrakePresses = &presses
}

// mean returns the mean over time. It is for a signal that spans some time, as are
// deviation and median.
func (s signal) mean() float64 { return weightedMean(s, func(v float64) float64 { return v }) }

// deviation returns the standard deviation over time.
func (s signal) deviation() float64 {
	mean := s.mean()
	return math.Sqrt(weightedMean(s, func(v float64) float64 { return (v - mean) * (v - mean) }))
}

// median returns the lowest sample's value that the signal is at or under for half its time.
func (s signal) median() float64 {
	type weighted struct {
		value  float64
		weight tacho.Micros
	}
	samples := make([]weighted, 0, s.samples())
	var total tacho.Micros
	for _, r := range s {
		for i, v := range r.values {
			samples = append(samples, weighted{v, r.weight(i)})
			total += r.weight(i)
		}
	}
	slices.SortFunc(samples, func(a, b weighted) int { return cmp.Compare(a.value, b.value) })
	i := 0
	for sofar := samples[0].weight; 2*sofar < total; sofar += samples[i].weight {
		i++
	}
	return samples[i].value
}

// weight returns the time between a sample's neighbours.
func (r *run) weight(i int) tacho.Micros {
	return r.times[min(i+1, len(r.times)-1)] - r.times[max(i-1, 0)]
}

// weightedMean returns the mean of f over a signal's samples. Each is weighted by
// the time between its neighbours, so that an uneven rate does not bias the mean.
func weightedMean(s signal, f func(float64) float64) float64 {
	var total, weights float64
	for _, r := range s {
		for i, v := range r.values {
			weight := r.weight(i).Seconds()
			total += float64(weight * f(v))
			weights += weight
		}
	}
	return total / weights
}

func (a *analysis) countGearChanges() {
	if len(a.gears) == 0 {
		a.unavailable("there are no gear events", nameGearChanges)
		return
	}
	changes := a.gears[1:] // the first event is the gear that the drive began in
	a.report.GearChanges = new(len(eventsWithin(changes, a.window)))
}

func (a *analysis) countSignalUses() {
	changes := a.turnSignals
	if len(changes) == 0 {
		a.unavailable("there are no turn_signal events", nameSignalUses)
		return
	}
	// A signal whose first value comes in mid-drive was switched on then.
	if changes[0].T <= a.drive.Samples.first {
		changes = changes[1:]
	}
	uses := 0
	for _, event := range eventsWithin(changes, a.window) {
		if isSide(event.Value) {
			uses++
		}
	}
	a.report.SignalUses = &uses
}

// eventsWithin returns the part of a list, which is in order of time, that a span holds.
func eventsWithin(events []tacho.Event, w span) []tacho.Event {
	return itemsWithin(events, w, func(e tacho.Event) span { return span{e.T, e.T} })
}
