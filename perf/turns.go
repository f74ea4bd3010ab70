package perf

import (
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// turns returns the changes of heading that count as manoeuvres.
func (a *analysis) turns(heading signal, junctions []tacho.Mark) []manoeuvre {
	var turns []manoeuvre
	for _, speed := range a.drivenSpeed {
		odometer := speed.integral()
		var junctionMetres []float64
		for _, mark := range junctions {
			if speed.span().holds(mark.T) {
				junctionMetres = append(junctionMetres, odometer.at(mark.T))
			}
		}
		if len(junctionMetres) == 0 && !a.rules.AllTurns {
			continue
		}
		for _, r := range heading.within(speed.span()) {
			turns = a.appendTurns(turns, r, odometer, junctionMetres)
		}
	}
	return turns
}

// appendTurns appends the turns in one run of the heading. The odometer covers
// that run, and junctionMetres are its readings at the junctions.
func (a *analysis) appendTurns(turns []manoeuvre, heading, odometer run, junctionMetres []float64) []manoeuvre {
	// This is the odometer at each of the heading's samples, and never infinite.
	metres := combine(signal{heading}, signal{odometer}, func(_, m float64) float64 { return min(m, math.MaxFloat64) })
	if len(metres) != 1 || len(metres[0].values) != len(heading.values) {
		return turns // the speeds are so absurd that the distance is not a number
	}
	for _, side := range []string{tacho.SignalLeft, tacho.SignalRight} {
		finder := turnFinder{rules: &a.rules, heading: heading, metres: metres[0].values, sign: signOf(side)}
		for _, turn := range finder.find() {
			from := odometer.at(turn.from) - a.rules.JunctionWithin
			to := odometer.at(turn.to) + a.rules.JunctionWithin
			atJunction := slices.ContainsFunc(junctionMetres, func(m float64) bool { return from <= m && m <= to })
			if atJunction || a.rules.AllTurns {
				turns = append(turns, manoeuvre{span: turn, side: side, verb: "turned"})
			}
		}
	}
	return turns
}

// turnFinder finds the turns to one side in one run of the heading. The car is
// turning while its heading is TurnAngle or more beyond its approach, which is the
// lowest heading of the last TurnWithin metres. A turn runs from the last sample
// near the approach heading to the first near the exit heading.
type turnFinder struct {
	// These are the input.
	rules   *ruleSet
	heading run       // in radians, unwrapped
	metres  []float64 // the odometer at each of the heading's samples
	sign    float64   // makes a turn to the chosen side a rise in heading

	turning bool   // a turn is under way
	start   int    // the sample at which that turn began
	exit    int    // the sample at which it has gone furthest so far
	turns   []span // the turns that are over, in order of time
}

// degrees returns the heading at sample i, towards the chosen side.
func (f *turnFinder) degrees(i int) float64 { return f.sign * f.heading.values[i] * 180 / math.Pi }

func (f *turnFinder) find() []span {
	// lows gives the minimum of a sliding window. It holds the samples within reach
	// that no later one is as low as, so its first is the lowest.
	var lows []int
	for i := range f.heading.values {
		degrees := f.degrees(i)
		for len(lows) > 0 && f.degrees(lows[len(lows)-1]) >= degrees {
			lows = lows[:len(lows)-1]
		}
		lows = append(lows, i)
		for f.metres[i]-f.metres[lows[0]] > f.rules.TurnWithin {
			lows = lows[1:]
		}

		approach := f.degrees(lows[0])
		switch {
		case degrees-approach < f.rules.TurnAngle:
			if f.turning {
				f.endTurn()
			}
		case !f.turning:
			f.beginTurn(i, approach)
		case degrees > f.degrees(f.exit):
			f.exit = i
		}
	}
	if f.turning {
		f.endTurn()
	}
	return f.turns
}

// beginTurn starts a turn that was noticed at sample i, from where it really began.
func (f *turnFinder) beginTurn(i int, approach float64) {
	f.turning = true
	f.exit = i
	f.start = i
	for f.degrees(f.start) > approach+f.rules.TurnStart {
		f.start--
	}
}

// endTurn adds the turn that is under way, or extends the last one if they overlap.
func (f *turnFinder) endTurn() {
	f.turning = false
	end := f.start
	for f.degrees(end) < f.degrees(f.exit)-f.rules.TurnStart {
		end++
	}
	turn := span{f.heading.times[f.start], f.heading.times[end]}

	last := len(f.turns) - 1
	if last >= 0 && turn.from <= f.turns[last].to {
		f.turns[last].to = max(f.turns[last].to, turn.to)
		return
	}
	f.turns = append(f.turns, turn)
}
