package perf

import (
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// controls are the channels with which a driver can respond to a hazard.
type controls struct{ brake, throttle, steering *control }

func (a *analysis) newControls(steering signal) controls {
	braked := func(_, now float64) bool { return now > a.rules.BrakePressed }
	released := func(atMark, now float64) bool {
		return atMark >= a.rules.ThrottleReleased && now < a.rules.ThrottleReleased
	}
	steered := func(atMark, now float64) bool { return math.Abs(now-atMark) >= a.rules.ReactionSteering }
	return controls{
		brake:    &control{signal: a.channel(tacho.Brake), responded: braked},
		throttle: &control{signal: a.channel(tacho.Throttle), responded: released},
		steering: &control{signal: steering, responded: steered},
	}
}

// measureReactions times the response to each hazard, and checks for slow ones.
func (a *analysis) measureReactions(steering signal) {
	defer a.scratch.takeBack(a.scratch.lent)
	hazards := a.marks(markHazard)
	if len(hazards) == 0 {
		a.reportNoHazards()
		return
	}
	a.report.Hazards = new(len(hazards))

	used := a.newControls(steering)
	var times []float64
	var slow []finding
	missed := 0
	for _, hazard := range hazards {
		reaction := a.reactionTo(hazard, used)
		a.report.Reactions = append(a.report.Reactions, reaction)
		if reaction.Missed {
			missed++
			slow = append(slow, a.missedHazard(hazard))
		}
		if seconds := reaction.Reaction; seconds != nil {
			times = append(times, *seconds)
			if *seconds > a.rules.SlowReaction {
				slow = append(slow, a.slowResponse(hazard, *seconds))
			}
		}
	}

	if len(times) == 0 && len(used.brake.signal) == 0 {
		a.lacksChannel(tacho.Brake, nameReactionTime, nameHazardsMissed, slowReaction)
		return
	}
	a.report.HazardsMissed = &missed
	switch {
	case len(times) > 0:
		a.report.ReactionTime = new(sum(times) / float64(len(times)))
	case missed > 0:
		a.unavailable("every hazard that could be judged was missed", nameReactionTime)
	default:
		a.unavailable("no hazard could be judged", nameReactionTime, slowReaction)
	}
	a.reportCheck(slowReaction, slow)
}

// reportNoHazards counts 0 hazards if the simulator would have marked any. Either way,
// nothing shows how the driver reacts.
func (a *analysis) reportNoHazards() {
	const reason = "there is no hazard mark"
	a.unavailable(reason, nameReactionTime, slowReaction)
	if !slices.Contains(a.drive.Session.Reports, markHazard) {
		a.unavailable(reason, nameHazards, nameHazardsMissed)
		return
	}
	a.report.Hazards = new(0)
	a.report.HazardsMissed = new(0)
}

func (a *analysis) missedHazard(hazard tacho.Mark) finding {
	limit := a.rules.LatestReaction
	what := withLabel("a hazard", hazard.Label)
	return finding{
		span:   span{hazard.T, hazard.T + tacho.FromSeconds(limit)},
		size:   math.Inf(1), // worse than any slow response
		detail: fmt.Sprintf("You did not react to %s within %s s.", what, formatNumber(limit)),
	}
}

func (a *analysis) slowResponse(hazard tacho.Mark, seconds float64) finding {
	limit := formatNumber(a.rules.SlowReaction)
	what := withLabel("a hazard", hazard.Label)
	return finding{
		span:   span{hazard.T, hazard.T + tacho.FromSeconds(seconds)},
		size:   seconds,
		detail: fmt.Sprintf("You took %.2f s to react to %s; the limit is %s s.", seconds, what, limit),
	}
}

// reactionTo judges the driver's response to one hazard.
func (a *analysis) reactionTo(hazard tacho.Mark, used controls) Reaction {
	reaction := Reaction{T: hazard.T.Seconds(), Label: hazard.Label}
	speed, hasSpeed := a.speed.runAt(hazard.T)
	if hasSpeed && speed.latestAt(hazard.T) <= a.rules.StoppedSpeed {
		reaction.NotJudged = "the car was stopped"
		return reaction
	}
	brake, hasBrake := used.brake.runAt(hazard.T)
	if hasBrake && brake.latestAt(hazard.T) > a.rules.BrakePressed {
		reaction.NotJudged = "the driver was already braking"
		return reaction
	}

	// Only stored rules that no rules file can give put the earliest reaction before its mark.
	earliest := max(hazard.T, hazard.T+tacho.FromSeconds(a.rules.EarliestReaction))
	latest := hazard.T + tacho.FromSeconds(a.rules.LatestReaction)
	// A response after a gap in any control may not have been the first.
	watched := span{earliest, min(latest, used.sampledUntil(hazard.T))}
	used.timeResponses(&reaction, hazard.T, watched)
	if reaction.Reaction != nil {
		return reaction
	}

	switch {
	case !hasBrake:
		reaction.NotJudged = "the brake was not sampled then"
	case brake.latestAt(earliest) > a.rules.BrakePressed:
		reaction.NotJudged = "the driver braked too soon for it to be a reaction"
	case watched.to < latest:
		reaction.NotJudged = "a gap or the end came before any response"
	default:
		reaction.Missed = true
	}
	return reaction
}

// sampledUntil returns when the first gap after t begins, in the controls that are
// being sampled at t.
func (c controls) sampledUntil(t tacho.Micros) tacho.Micros {
	until := tacho.Micros(math.MaxInt64)
	for _, control := range []*control{c.brake, c.throttle, c.steering} {
		if r, ok := control.runAt(t); ok {
			until = min(until, r.to())
		}
	}
	return until
}

// timeResponses fills in the time of each control's response, and the earliest.
func (c controls) timeResponses(reaction *Reaction, mark tacho.Micros, watched span) {
	reaction.Brake = c.brake.firstResponse(mark, watched)
	reaction.ThrottleRelease = c.throttle.firstResponse(mark, watched)
	reaction.Steer = c.steering.firstResponse(mark, watched)
	for _, seconds := range []*float64{reaction.Brake, reaction.ThrottleRelease, reaction.Steer} {
		if seconds == nil {
			continue
		}
		if reaction.Reaction == nil || *seconds < *reaction.Reaction {
			reaction.Reaction = seconds
		}
	}
}
