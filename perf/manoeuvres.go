package perf

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
)

// manoeuvre is a turn, or a lane change, which is only a moment.
type manoeuvre struct {
	span
	side string // tacho.SignalLeft or tacho.SignalRight
	verb string
}

func (m manoeuvre) String() string { return m.verb + " " + m.side }

// sign makes angles to a side positive.
func sign(side string) float64 {
	if side == tacho.SignalLeft {
		return 1
	}
	return -1
}

func (a *analysis) checkManoeuvres(heading signal) {
	kinds := []string{noSignal, lateSignal, signalLeftOn, noHeadCheck}
	var all []manoeuvre
	for _, m := range a.marks(markLaneChange) {
		if isSide(m.Label) {
			all = append(all, manoeuvre{span{m.T, m.T}, m.Label, "changed lane to the"})
		}
	}
	junctions := a.marks(markJunction)
	switch turnsCount := a.rules.AllTurns || len(junctions) > 0; {
	case !a.needs(a.speed, tacho.Speed, kinds...):
		return
	case !turnsCount && len(all) == 0:
		a.cannot("there is no junction or lane_change mark", kinds...)
	case turnsCount && len(all) == 0:
		a.needs(heading, "direction", kinds...)
	case turnsCount:
		a.needs(heading, "direction", signalLeftOn) // it may have been on for a turn
	}
	all = slices.DeleteFunc(all, func(m manoeuvre) bool { return !a.steady.covers(m.span) })
	all = append(all, a.turns(heading, junctions)...)
	slices.SortStableFunc(all, func(x, y manoeuvre) int { return cmp.Compare(x.from, y.from) })
	a.checkSignals(all)
	a.checkHead(all)
}

// turns returns the changes of heading that count as manoeuvres.
func (a *analysis) turns(heading signal, junctions []tacho.Mark) []manoeuvre {
	var out []manoeuvre
	for _, speed := range a.steady {
		odometer := speed.integral()
		var places []float64
		for _, m := range junctions {
			if speed.span().holds(m.T) {
				places = append(places, odometer.at(m.T))
			}
		}
		if len(places) == 0 && !a.rules.AllTurns {
			continue
		}
		for _, r := range heading.within(speed.span()) {
			metres := join(signal{r}, signal{odometer}, func(_, m float64) float64 { return min(m, math.MaxFloat64) })
			if len(metres) != 1 || len(metres[0].v) != len(r.v) {
				continue // speeds so absurd that the distance is not a number
			}
			for _, side := range []string{tacho.SignalLeft, tacho.SignalRight} {
				for _, turn := range a.turnsTo(sign(side), r, metres[0].v) {
					from, to := odometer.at(turn.from)-a.rules.JunctionWithin, odometer.at(turn.to)+a.rules.JunctionWithin
					if a.rules.AllTurns || slices.ContainsFunc(places, func(m float64) bool { return from <= m && m <= to }) {
						out = append(out, manoeuvre{turn, side, "turned"})
					}
				}
			}
		}
	}
	return out
}

// turnsTo finds the turns to one side. Each runs from the last sample near the
// approach heading to the first near the exit heading.
func (a *analysis) turnsTo(sign float64, heading run, metres []float64) []span {
	deg := func(i int) float64 { return sign * heading.v[i] * 180 / math.Pi }
	var out []span
	var lows []int       // the samples within reach whose heading rises from each to the next
	start, exit := -1, 0 // of the turn that is under way
	finish := func() {
		end := start
		for deg(end) < deg(exit)-a.rules.TurnStart {
			end++
		}
		if n := len(out); n > 0 && heading.t[start] <= out[n-1].to {
			out[n-1].to = max(out[n-1].to, heading.t[end])
		} else {
			out = append(out, span{heading.t[start], heading.t[end]})
		}
		start = -1
	}
	for i := range heading.v {
		for len(lows) > 0 && deg(lows[len(lows)-1]) >= deg(i) {
			lows = lows[:len(lows)-1]
		}
		for lows = append(lows, i); metres[i]-metres[lows[0]] > a.rules.TurnWithin; {
			lows = lows[1:]
		}
		switch approach := deg(lows[0]); {
		case deg(i)-approach < a.rules.TurnAngle:
			if start >= 0 {
				finish()
			}
		case start < 0:
			for start, exit = i, i; deg(start) > approach+a.rules.TurnStart; {
				start--
			}
		case deg(i) > deg(exit):
			exit = i
		}
	}
	if start >= 0 {
		finish()
	}
	return out
}

// indication is a time for which the signal showed one side.
type indication struct {
	span
	side string
}

func (a *analysis) checkSignals(all []manoeuvre) {
	changes := events.Of(a.drive.Events, tacho.TurnSignal)
	if len(changes) == 0 {
		a.cannot("there are no turn_signal events", noSignal, lateSignal, signalLeftOn)
		return
	}
	var shown []indication
	for i, e := range changes {
		if on := (indication{span{e.T, tacho.MaxDuration}, e.Value}); isSide(e.Value) {
			if i+1 < len(changes) {
				on.to = changes[i+1].T
			}
			shown = append(shown, on)
		}
	}
	var none, late []finding
	for _, m := range all {
		i := slices.IndexFunc(shown, func(on indication) bool { return on.side == m.side && on.from <= m.to && on.to > m.from })
		if i < 0 {
			if changes[0].T <= m.from {
				none = append(none, finding{span: m.span, detail: fmt.Sprintf("You %s without signalling.", m)})
			}
		} else if lead := (span{shown[i].from, m.from}); lead.from > lead.to {
			late = append(late, finding{span: m.span, detail: fmt.Sprintf("You %s and signalled only after you had begun.", m)})
		} else if a.tooShort(lead) {
			late = append(late, finding{span: m.span, detail: fmt.Sprintf("You signalled only %.1f s before you %s.", lead.seconds(), m)})
		}
	}
	a.record(noSignal, none)
	a.record(lateSignal, late)
	a.record(signalLeftOn, a.leftOn(shown, all))
}

// tooShort reports whether a signal is known to have come on late. One that
// shows as the samples begin may have been on before.
func (a *analysis) tooShort(lead span) bool {
	return lead.seconds() < a.rules.SignalLeadTime && a.steady.covers(span{lead.from - 1, lead.to}) &&
		a.steady.within(lead).area() < a.rules.SignalLeadDistance
}

func (a *analysis) leftOn(shown []indication, all []manoeuvre) []finding {
	var cuts []span
	for _, m := range all {
		cuts = append(cuts, m.span)
	}
	var found []finding
	for _, on := range shown {
		for _, r := range a.steady.within(on.span).without(cuts) {
			moving := 0.0
			for _, e := range (signal{r}).above(a.rules.StoppedSpeed) {
				moving += e.seconds()
			}
			if moving >= a.rules.SignalLeftOn {
				found = append(found, finding{r.span(), moving, fmt.Sprintf("You drove for %.0f s with the %s signal on and did not turn.", moving, on.side)})
			}
		}
	}
	return found
}

func (a *analysis) checkHead(all []manoeuvre) {
	// A look just before the start mark counts too.
	yaw := a.drive.Samples.signal(tacho.HeadYaw, a.clock)
	if !a.needs(yaw, tacho.HeadYaw, noHeadCheck) {
		return
	}
	var found []finding
	for _, m := range all {
		before := span{m.from - tacho.FromSeconds(a.rules.HeadCheckWithin), m.from}
		if !yaw.covers(before) || !a.noJumpIn(before) {
			continue
		}
		r, _ := yaw.runAt(m.from)
		looked := slices.ContainsFunc(r.v[r.index(before.from):r.index(before.to)+1], func(v float64) bool {
			return sign(m.side)*math.Remainder(v, 360) >= a.rules.HeadCheckAngle
		})
		if !looked {
			found = append(found, finding{span: m.span, detail: fmt.Sprintf("You %s without first looking that way.", m)})
		}
	}
	a.record(noHeadCheck, found)
}

func (a *analysis) noJumpIn(w span) bool {
	return !slices.ContainsFunc(a.jumps, func(jump span) bool { return jump.from <= w.to && w.from <= jump.to })
}
