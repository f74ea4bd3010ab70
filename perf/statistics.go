package perf

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
)

func (a *analysis) measureSpeed() {
	if !a.needs(a.speed, tacho.Speed, "start_count", "distance_m", "mean_speed_mps", "max_speed_mps") {
		return
	}
	starts, fastest := 0, 0.0
	for _, r := range a.speed {
		stopped := r.v[0] < a.rules.MovingSpeed
		for _, v := range r.v {
			if stopped && v >= a.rules.MovingSpeed {
				starts, stopped = starts+1, false
			}
			stopped = stopped || v <= a.rules.StoppedSpeed
		}
		fastest = max(fastest, floats.Max(r.v))
	}
	a.StartCount, a.MaxSpeed = &starts, &fastest
	if seconds := a.speed.seconds(); seconds > 0 {
		a.Distance = new(a.speed.area())
		a.MeanSpeed = new(*a.Distance / seconds)
	} else {
		a.cannot("the speed samples span no time", "distance_m", "mean_speed_mps")
	}
}

func (a *analysis) measureSteering(steering signal) {
	rates := []string{"large_reversals_per_min", "small_reversals_per_min"}
	if !a.needs(steering, tacho.Steering, append(rates, "steering_count")...) {
		return
	}
	long := steering.seconds() > longestOnGrid
	if long {
		a.cannot(tooLong, rates...)
	}
	turns, large, small, minutes := 0, 0, 0, 0.0
	for _, r := range steering {
		for _, side := range []float64{1, -1} {
			armed := false
			for _, v := range r.v {
				if armed && side*v >= a.rules.SteeringTurned {
					turns, armed = turns+1, false
				}
				armed = armed || side*v <= a.rules.SteeringCentre
			}
		}
		if r.span().seconds() >= shortestReversalRun && !long {
			even, hertz := resample(r)
			room := make([]float64, len(even)+2*filterPad)
			large += reversals(lowPass(room, even, a.rules.LargeReversalCutoff, hertz), a.rules.LargeReversalGap)
			small += reversals(lowPass(room, even, a.rules.SmallReversalCutoff, hertz), a.rules.SmallReversalGap)
			minutes += r.span().seconds() / 60
		}
	}
	if a.SteeringCount = &turns; minutes == 0 {
		a.cannot("there is no 5 s of steering without a gap", rates...)
		return
	}
	a.LargeReversals, a.SmallReversals = new(float64(large)/minutes), new(float64(small)/minutes)
}

func (a *analysis) measureLane() {
	offset := a.channel(tacho.LaneOffset)
	if !a.needs(offset, tacho.LaneOffset, "sdlp_m") {
		return
	}
	var changes []span
	margin := tacho.FromSeconds(a.rules.LaneChangeMargin)
	for _, m := range a.drive.Marks {
		if m.Kind == markLaneChange {
			changes = append(changes, span{m.T - margin, m.T + margin})
		}
	}
	kept := offset.without(changes)
	// mean weights each sample by the time around it, and holds nothing.
	mean := func(of func(v float64) float64) float64 {
		var sum, weights float64
		for _, r := range kept {
			for i, v := range r.v {
				weight := (r.t[min(i+1, len(r.t)-1)] - r.t[max(i-1, 0)]).Seconds()
				sum, weights = sum+weight*of(v), weights+weight
			}
		}
		return sum / weights
	}
	if kept.seconds() == 0 {
		a.cannot("the lane_offset samples span no time outside lane changes", "sdlp_m")
		return
	}
	centre := mean(func(v float64) float64 { return v })
	a.SDLP = new(math.Sqrt(mean(func(v float64) float64 { return (v - centre) * (v - centre) })))
}

func (a *analysis) countEvents() {
	count := func(state, name string, counts func(i int, e tacho.Event) bool) *int {
		all := events.Of(a.drive.Events, state)
		if len(all) == 0 {
			a.cannot("there are no "+state+" events", name)
			return nil
		}
		n := 0
		for i, e := range all {
			if a.window.holds(e.T) && counts(i, e) {
				n++
			}
		}
		return &n
	}
	a.GearChanges = count(tacho.Gear, "gear_changes", func(i int, _ tacho.Event) bool { return i > 0 })
	// A signal whose first value comes in mid-drive was switched on then.
	a.SignalUses = count(tacho.TurnSignal, "signal_uses", func(i int, e tacho.Event) bool {
		return isSide(e.Value) && (i > 0 || e.T > a.drive.Samples.first)
	})
}

func isSide(s string) bool { return s == tacho.SignalLeft || s == tacho.SignalRight }
