package perf

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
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
		a.lacksChannel(headingName, kinds...)
	case turnsUnknown:
		// The lane changes can be checked, but a signal may have been on for a turn.
		a.lacksChannel(headingName, signalLeftOn)
	}

	manoeuvres := slices.DeleteFunc(laneChanges, func(m manoeuvre) bool { return !a.drivenSpeed.covers(m.span) })
	manoeuvres = append(manoeuvres, a.turns(heading, junctions)...)
	slices.SortStableFunc(manoeuvres, func(x, y manoeuvre) int { return cmp.Compare(x.from, y.from) })
	a.checkSignals(manoeuvres)
	a.checkHead(manoeuvres)
}

// laneChanges returns the lane_change marks whose label is a side.
func (a *analysis) laneChanges() []manoeuvre {
	marks := a.marks(markLaneChange)
	changes := make([]manoeuvre, 0, len(marks))
	for _, mark := range marks {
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
	indications := make([]indication, 0, len(changes)/2+1) // most often it goes on and off in turn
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

func (a *analysis) checkSignals(manoeuvres []manoeuvre) {
	changes := a.turnSignals
	if len(changes) == 0 {
		a.unavailable("there are no turn_signal events", noSignal, lateSignal, signalLeftOn)
		return
	}
	knownFrom := changes[0].T // before its first event, the signal may have shown anything
	indications := indicationsOf(changes)

	shown := map[string][]span{} // by side
	for _, on := range indications {
		shown[on.side] = append(shown[on.side], on.span)
	}

	var missing, late []finding
	var sinceSignal tripMeter
	for _, m := range manoeuvres {
		// A signal that goes off just as the manoeuvre begins does not announce it.
		announcing := spansOverlapping(shown[m.side], span{m.from + 1, m.to})
		if len(announcing) == 0 {
			if knownFrom <= m.from {
				missing = append(missing, finding{span: m.span, detail: fmt.Sprintf("You %s without signalling.", m)})
			}
			continue
		}
		lead := span{announcing[0].from, m.from}
		switch {
		case lead.from > lead.to:
			detail := fmt.Sprintf("You %s and signalled only after you had begun.", m)
			late = append(late, finding{span: m.span, detail: detail})
		case a.leadIsTooShort(lead, &sinceSignal):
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
func (a *analysis) leadIsTooShort(lead span, meter *tripMeter) bool {
	if lead.seconds() >= a.rules.SignalLeadTime {
		return false
	}
	// A signal that shows as the samples begin may have been on before, so the
	// samples must reach back a moment further.
	if !a.drivenSpeed.covers(span{lead.from - 1, lead.to}) {
		return false
	}
	speed, _ := a.drivenSpeed.runAt(lead.from)
	return meter.metres(&speed, lead) < a.rules.SignalLeadDistance
}

// tripMeter gives the distance that is driven in a span. For a span that starts where the
// last one did, it goes on from where it stopped.
type tripMeter struct {
	started bool
	from    tacho.Micros // the start of the last span
	t       tacho.Micros // how far it has counted: to that start, or to a later sample
	speed   float64      // the speed at t
	i       int          // the last sample at or before t
	total   float64      // the metres up to t
}

// metres returns the distance in w, which the run must hold.
func (m *tripMeter) metres(speed *run, w span) float64 {
	if !m.started || m.from != w.from || m.t > w.to {
		*m = tripMeter{started: true, from: w.from, t: w.from, speed: speed.at(w.from), i: speed.index(w.from)}
	}
	for m.i+1 < len(speed.times) && speed.times[m.i+1] <= w.to {
		m.i++
		m.total += trapezoid(m.speed, speed.values[m.i], speed.times[m.i]-m.t)
		m.t = speed.times[m.i]
		m.speed = speed.values[m.i]
	}
	if m.t == w.to {
		return m.total
	}
	return m.total + trapezoid(m.speed, speed.interpolate(m.i, w.to), w.to-m.t)
}

// signalsLeftOn finds the long stretches of moving with a signal on and no manoeuvre.
func (a *analysis) signalsLeftOn(indications []indication, manoeuvres []manoeuvre) []finding {
	var manoeuvring []span
	for _, m := range manoeuvres {
		manoeuvring = append(manoeuvring, m.span)
	}
	notManoeuvring := outside(manoeuvring)
	var found []finding
	for _, on := range indications {
		if on.seconds() < a.rules.SignalLeftOn/2 {
			continue // it is far too short, as nearly all are
		}
		for _, speed := range a.drivenSpeed.within(on.span).withinEach(notManoeuvring) {
			moving := totalSeconds(signal{speed}.above(a.rules.StoppedSpeed))
			if moving >= a.rules.SignalLeftOn {
				detail := fmt.Sprintf("You drove for %.0f s with the %s signal on and did not turn.", moving, on.side)
				found = append(found, finding{span: speed.span(), size: moving, detail: detail})
			}
		}
	}
	return found
}

func (a *analysis) checkHead(manoeuvres []manoeuvre) {
	defer a.scratch.takeBack(a.scratch.lent)
	// This is not cropped to the window, because a look just before the start mark counts too.
	yaw, _ := a.wholeChannel(tacho.HeadYaw)
	if len(yaw) == 0 {
		a.lacksChannel(tacho.HeadYaw, noHeadCheck)
		return
	}
	looks := map[string]*lookFinder{}
	for _, side := range []string{tacho.SignalLeft, tacho.SignalRight} {
		looks[side] = &lookFinder{sign: signOf(side), angle: a.rules.HeadCheckAngle, searched: -1, latest: -1}
	}
	var found []finding
	for _, m := range manoeuvres {
		before := span{m.from - tacho.FromSeconds(a.rules.HeadCheckWithin), m.from}
		// The look may have been in a gap, and nobody can look ahead of a teleport.
		if !yaw.covers(before) || len(spansOverlapping(a.teleports, before)) > 0 {
			continue
		}
		if !looks[m.side].looked(yaw, before) {
			found = append(found, finding{span: m.span, detail: fmt.Sprintf("You %s without first looking that way.", m)})
		}
	}
	a.reportCheck(noHeadCheck, found)
}

// lookFinder finds the looks to one side. It reads each sample at most once.
type lookFinder struct {
	sign     float64      // makes a look to that side positive
	angle    float64      // the degrees that make a look
	searched tacho.Micros // the time of the last sample that it has read, or -1
	latest   tacho.Micros // the time of the last of those that was a look, or -1
}

// looked reports whether the head turned far enough during a span, which yaw must cover.
// Neither end of the span may be before that of the last call.
func (f *lookFinder) looked(yaw signal, during span) bool {
	const fullCircle = 360 // degrees
	r, _ := yaw.runAt(during.from)
	first := r.index(during.from)
	for i := max(first, r.index(f.searched)+1); i < len(r.times) && r.times[i] <= during.to; i++ {
		f.searched = r.times[i]
		if f.sign*math.Remainder(r.values[i], fullCircle) >= f.angle {
			f.latest = r.times[i]
		}
	}
	return f.latest >= r.times[first]
}
