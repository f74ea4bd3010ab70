package perf

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
)

// This file checks that the driver signalled and looked before each manoeuvre.

// manoeuvre is a turn, or a lane change, which is only a moment.
type manoeuvre struct {
	span
	side string // tacho.SignalLeft or tacho.SignalRight
	verb string // what the driver did, in words that the side can follow
}

// String returns words such as "turned left".
func (m manoeuvre) String() string { return m.verb + " " + m.side }

func isSide(s string) bool { return s == tacho.SignalLeft || s == tacho.SignalRight }

// signOf returns the factor that makes angles towards a side positive.
func signOf(side string) float64 {
	if side == tacho.SignalLeft {
		return 1
	}
	return -1
}

func (a *analysis) checkManoeuvres(heading signal) {
	kinds := []string{noSignal, lateSignal, signalLeftOn, noHeadCheck}
	if len(a.speed) == 0 {
		a.lacksChannel(tacho.Speed, kinds...)
		return
	}
	laneChanges := a.laneChanges()
	junctions := a.marks(markJunction)

	// A bend looks like a turn, so turns count only near junctions unless the rules say so.
	turnsCount := a.rules.AllTurns || len(junctions) > 0
	turnsUnknown := turnsCount && len(heading) == 0
	switch {
	case !turnsCount && len(laneChanges) == 0:
		a.unavailable("there is no junction or lane_change mark", kinds...)
	case turnsUnknown && len(laneChanges) == 0:
		a.lacksChannel(directionChannels, kinds...)
	case turnsUnknown:
		// The lane changes can be checked, but a signal may have been on for a turn.
		a.lacksChannel(directionChannels, signalLeftOn)
	}

	manoeuvres := slices.DeleteFunc(laneChanges, func(m manoeuvre) bool { return !a.drivenSpeed.covers(m.span) })
	manoeuvres = append(manoeuvres, a.turns(heading, junctions)...)
	slices.SortStableFunc(manoeuvres, func(x, y manoeuvre) int { return cmp.Compare(x.from, y.from) })
	a.checkSignals(manoeuvres)
	a.checkHead(manoeuvres)
}

// laneChanges returns the lane_change marks whose label is a side.
func (a *analysis) laneChanges() []manoeuvre {
	var changes []manoeuvre
	for _, mark := range a.marks(markLaneChange) {
		if isSide(mark.Label) {
			changes = append(changes, manoeuvre{span: span{mark.T, mark.T}, side: mark.Label, verb: "changed lane to the"})
		}
	}
	return changes
}

// indication is a time for which the turn signal showed one side.
type indication struct {
	span
	side string
}

// indicationsOf returns the times for which the turn signal was on.
func indicationsOf(changes []tacho.Event) []indication {
	var indications []indication
	for i, change := range changes {
		if !isSide(change.Value) {
			continue
		}
		until := tacho.MaxDuration
		if i+1 < len(changes) {
			until = changes[i+1].T
		}
		indications = append(indications, indication{span: span{change.T, until}, side: change.Value})
	}
	return indications
}

// announces reports whether the signal showed a manoeuvre's side at any time of it.
func (on indication) announces(m manoeuvre) bool {
	return on.side == m.side && on.from <= m.to && on.to > m.from
}

func (a *analysis) checkSignals(manoeuvres []manoeuvre) {
	changes := events.Of(a.drive.Events, tacho.TurnSignal)
	if len(changes) == 0 {
		a.unavailable("there are no turn_signal events", noSignal, lateSignal, signalLeftOn)
		return
	}
	knownFrom := changes[0].T // before its first event, the signal may have shown anything
	indications := indicationsOf(changes)

	var missing, late []finding
	for _, m := range manoeuvres {
		i := slices.IndexFunc(indications, func(on indication) bool { return on.announces(m) })
		if i < 0 {
			if knownFrom <= m.from {
				missing = append(missing, finding{span: m.span, detail: fmt.Sprintf("You %s without signalling.", m)})
			}
			continue
		}
		lead := span{indications[i].from, m.from}
		switch {
		case lead.from > lead.to:
			detail := fmt.Sprintf("You %s and signalled only after you had begun.", m)
			late = append(late, finding{span: m.span, detail: detail})
		case a.leadIsTooShort(lead):
			detail := fmt.Sprintf("You signalled only %.1f s before you %s.", lead.seconds(), m)
			late = append(late, finding{span: m.span, detail: detail})
		}
	}
	a.reportCheck(noSignal, missing)
	a.reportCheck(lateSignal, late)
	a.reportCheck(signalLeftOn, a.signalsLeftOn(indications, manoeuvres))
}

// leadIsTooShort reports whether the stretch from a signal to its manoeuvre is
// known to be too short, both in time and in distance.
func (a *analysis) leadIsTooShort(lead span) bool {
	if lead.seconds() >= a.rules.SignalLeadTime {
		return false
	}
	// A signal that shows as the samples begin may have been on before, so the
	// samples must reach back a moment further.
	if !a.drivenSpeed.covers(span{lead.from - 1, lead.to}) {
		return false
	}
	metres := a.drivenSpeed.within(lead).area()
	return metres < a.rules.SignalLeadDistance
}

// signalsLeftOn finds the long stretches of moving with a signal on and no manoeuvre.
func (a *analysis) signalsLeftOn(indications []indication, manoeuvres []manoeuvre) []finding {
	var manoeuvring []span
	for _, m := range manoeuvres {
		manoeuvring = append(manoeuvring, m.span)
	}
	var found []finding
	for _, on := range indications {
		for _, speed := range a.drivenSpeed.within(on.span).without(manoeuvring) {
			moving := signal{speed}.secondsAbove(a.rules.StoppedSpeed)
			if moving >= a.rules.SignalLeftOn {
				detail := fmt.Sprintf("You drove for %.0f s with the %s signal on and did not turn.", moving, on.side)
				found = append(found, finding{span: speed.span(), size: moving, detail: detail})
			}
		}
	}
	return found
}

func (a *analysis) checkHead(manoeuvres []manoeuvre) {
	// This is not cropped to the window, because a look just before the start mark counts too.
	yaw := a.drive.Samples.signal(tacho.HeadYaw, a.clock)
	if len(yaw) == 0 {
		a.lacksChannel(tacho.HeadYaw, noHeadCheck)
		return
	}
	var found []finding
	for _, m := range manoeuvres {
		before := span{m.from - tacho.FromSeconds(a.rules.HeadCheckWithin), m.from}
		// The look may have been in a gap, and nobody can look ahead of a teleport.
		if !yaw.covers(before) || slices.ContainsFunc(a.teleports, before.overlaps) {
			continue
		}
		if !a.looked(yaw, before, m.side) {
			found = append(found, finding{span: m.span, detail: fmt.Sprintf("You %s without first looking that way.", m)})
		}
	}
	a.reportCheck(noHeadCheck, found)
}

// looked reports whether the head turned far enough to a side during a span, which
// yaw must cover.
func (a *analysis) looked(yaw signal, during span, side string) bool {
	const fullCircle = 360 // degrees
	r, _ := yaw.runAt(during.to)
	first, last := r.index(during.from), r.index(during.to)
	for _, degrees := range r.values[first : last+1] {
		if signOf(side)*math.Remainder(degrees, fullCircle) >= a.rules.HeadCheckAngle {
			return true
		}
	}
	return false
}
