package perf

import (
	"math"
	"slices"
	"sort"

	"github.com/tacho-telemetry/tacho"
)

// turns returns the changes of heading that count as manoeuvres.
func (a *analysis) turns(heading signal, junctions []tacho.Mark) []manoeuvre {
	var turns []manoeuvre
	for _, speed := range a.drivenSpeed {
		passed := marksWithin(junctions, speed.span())
		if len(passed) > 0 || a.rules.AllTurns {
			turns = append(turns, a.turnsInRun(speed, heading, passed)...)
		}
	}
	return turns
}

// turnsInRun returns the turns during one run of the speed, which holds the junctions.
func (a *analysis) turnsInRun(speed run, heading signal, junctions []tacho.Mark) []manoeuvre {
	defer a.scratch.takeBack(a.scratch.lent)
	odometer := speed.integral(a.scratch)
	var junctionMetres []float64
	for _, mark := range junctions {
		junctionMetres = append(junctionMetres, odometer.at(mark.T))
	}
	slices.Sort(junctionMetres) // rounding and overflow can leave them out of order

	var turns []manoeuvre
	for _, r := range heading.within(speed.span()) {
		turns = a.appendTurns(turns, r, odometer, junctionMetres)
	}
	return turns
}

// appendTurns appends the turns in one run of the heading. The odometer covers
// that run, and junctionMetres are its readings at the junctions, in order.
func (a *analysis) appendTurns(turns []manoeuvre, heading, odometer run, junctionMetres []float64) []manoeuvre {
	defer a.scratch.takeBack(a.scratch.lent)
	// This is the odometer at each of the heading's samples, and never infinite.
	metres := a.scratch.lend(len(heading.times))
	odometer.valuesAt(heading.times, metres)
	for i, m := range metres {
		if math.IsNaN(m) {
			return turns // the speeds are so absurd that the distance is not a number
		}
		if m > math.MaxFloat64 {
			metres[i] = math.MaxFloat64
		}
	}

	degrees := a.scratch.lend(len(heading.times))
	for _, side := range []string{tacho.SignalLeft, tacho.SignalRight} {
		sign := signOf(side)
		for i, radians := range heading.values {
			degrees[i] = sign * radians * 180 / math.Pi
		}
		finder := turnFinder{rules: &a.rules, times: heading.times, degrees: degrees, metres: metres}
		for _, turn := range finder.find() {
			from := odometer.at(turn.from) - a.rules.JunctionWithin
			to := odometer.at(turn.to) + a.rules.JunctionWithin
			next := sort.SearchFloat64s(junctionMetres, from)
			atJunction := next < len(junctionMetres) && junctionMetres[next] <= to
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
	// These are the input. The lists have an element for each of the heading's samples.
	rules   *ruleSet
	times   []tacho.Micros
	degrees []float64 // the heading, unwrapped, which a turn to the chosen side raises
	metres  []float64 // the odometer

	turning bool   // a turn is under way
	start   int    // the sample at which that turn began, which never goes back
	exit    int    // the sample at which it has gone furthest so far
	turns   []span // the turns that are over, in order of time
	end     int    // the sample at which the last of those ends
	// highs holds the samples from that turn's latest start to its end that no later one
	// is as high as. So its first is the highest.
	highs []int
}

func (f *turnFinder) find() []span {
	// lows[first:] gives the minimum of a sliding window. It holds the samples within
	// reach that no later one is as low as, so its first is the lowest.
	var lows []int
	first := 0
	for i, degrees := range f.degrees {
		for len(lows) > first && f.degrees[lows[len(lows)-1]] >= degrees {
			lows = lows[:len(lows)-1]
		}
		if len(lows) == cap(lows) && first > len(lows)/2 {
			lows = lows[:copy(lows, lows[first:])] // use the room again that the window has left
			first = 0
		}
		lows = append(lows, i)
		for lows[first] < i && f.metres[i]-f.metres[lows[first]] > f.rules.TurnWithin {
			first++
		}

		switch {
		case degrees-f.degrees[lows[first]] < f.rules.TurnAngle:
			if f.turning {
				f.endTurn()
			}
		case !f.turning:
			f.beginTurn(i, lows[first:])
		case degrees > f.degrees[f.exit]:
			f.exit = i
		}
	}
	if f.turning {
		f.endTurn()
	}
	return f.turns
}

// beginTurn starts a turn that was noticed at sample i, from where it really began. That
// is the last sample near the approach, so it is one of the lows.
func (f *turnFinder) beginTurn(i int, lows []int) {
	near := f.degrees[lows[0]] + f.rules.TurnStart
	firstBeyond := sort.Search(len(lows), func(n int) bool { return f.degrees[lows[n]] > near })
	f.turning = true
	f.start = lows[max(firstBeyond-1, 0)]
	f.exit = i
}

// endTurn adds the turn that is under way, or extends the last one if they overlap.
func (f *turnFinder) endTurn() {
	f.turning = false
	if len(f.turns) == 0 || f.start > f.end {
		f.turns = append(f.turns, span{from: f.times[f.start]})
		f.end = f.start
		f.highs = append(f.highs[:0], f.start)
	}
	for f.highs[0] < f.start {
		f.highs = f.highs[1:]
	}

	// The end moves on until some sample since the start is near the exit heading.
	near := f.degrees[f.exit] - f.rules.TurnStart
	for f.end < f.exit && f.degrees[f.highs[0]] < near {
		f.end++
		for len(f.highs) > 0 && f.degrees[f.highs[len(f.highs)-1]] <= f.degrees[f.end] {
			f.highs = f.highs[:len(f.highs)-1]
		}
		f.highs = append(f.highs, f.end)
	}
	f.turns[len(f.turns)-1].to = f.times[f.end]
}
