package perf

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/tacho-telemetry/tacho"
)

func (a *analysis) measureReactions(steering signal) {
	names := []string{"reaction_time_s", "hazards_missed", slowReaction}
	hazards := a.marks(markHazard)
	if len(hazards) == 0 {
		a.cannot("there is no hazard mark", append(names, "hazards")...)
		return
	}
	brake, throttle := a.channel(tacho.Brake), a.channel(tacho.Throttle)
	var times []float64
	var slow []finding
	missed := 0
	for _, m := range hazards {
		r := a.react(m, brake, throttle, steering)
		a.Reactions = append(a.Reactions, r)
		what := "a hazard"
		if m.Label != "" {
			what += " (" + m.Label + ")"
		}
		if r.Missed {
			missed++
			slow = append(slow, finding{span{m.T, m.T + tacho.FromSeconds(a.rules.LatestReaction)}, math.Inf(1),
				fmt.Sprintf("You did not react to %s within %s s.", what, trim(a.rules.LatestReaction))})
		} else if r.Reaction != nil {
			if times = append(times, *r.Reaction); *r.Reaction > a.rules.SlowReaction {
				slow = append(slow, finding{span{m.T, m.T + tacho.FromSeconds(*r.Reaction)}, *r.Reaction,
					fmt.Sprintf("You took %.2f s to react to %s; the limit is %s s.", *r.Reaction, what, trim(a.rules.SlowReaction))})
			}
		}
	}
	a.Hazards = new(len(hazards))
	if len(times) == 0 && !a.needs(brake, tacho.Brake, names...) {
		return
	}
	a.HazardsMissed = &missed
	switch {
	case len(times) > 0:
		a.ReactionTime = new(stat.Mean(times, nil))
	case missed > 0:
		a.cannot("every hazard that could be judged was missed", "reaction_time_s")
	default:
		a.cannot("no hazard could be judged", "reaction_time_s", slowReaction)
	}
	a.record(slowReaction, slow)
}

func (a *analysis) react(m tacho.Mark, brake, throttle, steering signal) Reaction {
	r := Reaction{T: m.T.Seconds(), Label: m.Label}
	counts := span{m.T + tacho.FromSeconds(a.rules.EarliestReaction), m.T + tacho.FromSeconds(a.rules.LatestReaction)}
	pedal, hasBrake := brake.runAt(m.T)
	braking := func(t tacho.Micros) bool {
		return hasBrake && pedal.v[pedal.index(min(t, pedal.to()))] > a.rules.BrakePressed
	}
	if speed, ok := a.speed.runAt(m.T); ok && speed.v[speed.index(m.T)] <= a.rules.StoppedSpeed {
		r.NotJudged = "the car was stopped"
		return r
	} else if braking(m.T) {
		r.NotJudged = "the driver was already braking"
		return r
	}

	// A response after a gap in any control may not have been the first.
	seen := counts.to
	for _, s := range []signal{brake, throttle, steering} {
		if control, ok := s.runAt(m.T); ok {
			seen = min(seen, control.to())
		}
	}
	watch := span{counts.from, seen}
	r.Brake = response(brake, m.T, watch, func(_, v float64) bool { return v > a.rules.BrakePressed })
	r.ThrottleRelease = response(throttle, m.T, watch, func(atMark, v float64) bool {
		return atMark >= a.rules.ThrottleReleased && v < a.rules.ThrottleReleased
	})
	r.Steer = response(steering, m.T, watch, func(atMark, v float64) bool { return math.Abs(v-atMark) >= a.rules.ReactionSteering })
	for _, t := range []*float64{r.Brake, r.ThrottleRelease, r.Steer} {
		if t != nil && (r.Reaction == nil || *t < *r.Reaction) {
			r.Reaction = t
		}
	}
	switch {
	case r.Reaction != nil:
	case braking(counts.from):
		r.NotJudged = "the driver braked too soon for it to be a reaction"
	case !hasBrake:
		r.NotJudged = "the brake was not sampled then"
	case seen < counts.to:
		r.NotJudged = "a gap or the end came before any response"
	default:
		r.Missed = true
	}
	return r
}

// response returns the seconds from the mark to the first sample in watch at
// which responded becomes true.
func response(s signal, mark tacho.Micros, watch span, responded func(atMark, v float64) bool) *float64 {
	r, ok := s.runAt(mark)
	if !ok {
		return nil
	}
	first := r.index(mark)
	for i := first + 1; i < len(r.t) && r.t[i] <= watch.to; i++ {
		if r.t[i] >= watch.from && responded(r.v[first], r.v[i]) && !responded(r.v[first], r.v[i-1]) {
			return new((r.t[i] - mark).Seconds())
		}
	}
	return nil
}
