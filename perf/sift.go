package perf

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// This file keeps from the measures those samples that are no reading of the drive: one
// that its sender doubts, a wild one (wild.go), and a slow sensor's repeats (held.go).
// It changes only the analysis's own copy of them.

// headingName stands for the angle of direction_x and direction_y.
const headingName = "direction"

// sensor says how a quantity can be wrong. Its values are in the quantity's unit.
type sensor struct {
	// rounding is the largest step that a rounded value takes as it changes smoothly.
	// With a rounding of 0, repeats are never taken for a slow sensor's.
	rounding float64
	// A lone reading is wild if it is over leastJump from those on both sides, and would take
	// a change of more than fastestChange a second. With a leastJump of 0, none is.
	leastJump, fastestChange float64
	// A reading whose size is over largest is wild, unless largest is 0.
	largest float64
}

// sensors has the quantities whose changes can spoil a measure or make a fault. A wild
// position is left to findTeleports.
var sensors = map[string]sensor{
	tacho.Speed:      {rounding: 0.5, leastJump: 2, fastestChange: 10, largest: 200},
	headingName:      {rounding: 0.02, leastJump: 0.3, fastestChange: 2},
	tacho.Steering:   {leastJump: 1100, fastestChange: 1000},
	tacho.LaneOffset: {leastJump: 10, fastestChange: 10},
	tacho.PositionX:  {rounding: 1},
	tacho.PositionY:  {rounding: 1},
}

// omission is what was kept from the measures of one quantity.
type omission struct {
	wild   []tacho.Micros // when each wild reading came
	period tacho.Micros   // the time between a slow sensor's readings, or 0
}

// sift returns a quantity as the measures are to take it, and reports whether it still has
// every sample. It may write over the values.
func (a *analysis) sift(name string, s signal) (sifted signal, hasEvery bool) {
	if a.drive.Lenient {
		return s, true
	}
	gap := a.drive.Session.Gap()
	hasEvery = true
	if a.blankDoubtful(name, s) {
		s = s.withoutBlanks(gap)
		hasEvery = false
	}
	kind, known := sensors[name]
	if !known {
		return s, hasEvery
	}

	left := omission{period: kind.slowPeriod(s)}
	left.wild = kind.blankWild(s, left.period)
	if len(left.wild) > 0 {
		s = s.withoutBlanks(gap + left.period)
		hasEvery = false
	}
	if left.period > 0 {
		joinReadings(s, left.period)
	}
	a.omissions[name] = left
	return s, hasEvery
}

// blankDoubtful sets to NaN each sample that has a mark of doubt, and reports whether any has.
func (a *analysis) blankDoubtful(name string, s signal) bool {
	found := false
	next := tacho.Micros(math.MinInt64) // Earlier marks have been dealt with.
	for _, mark := range a.marksByKind[tacho.MarkDoubtful] {
		if mark.Label != name || mark.T < next {
			continue
		}
		r, ok := s.runAt(mark.T)
		if !ok {
			continue
		}
		i, isSampled := slices.BinarySearch(r.times, mark.T)
		if !isSampled {
			continue
		}
		// Samples that were sent with one time are a microsecond apart, and the mark follows the last.
		for i+1 < len(r.times) && r.times[i+1] == r.times[i]+1 {
			i++
		}
		r.values[i] = math.NaN()
		next = r.times[i] + 1
		found = true
	}
	return found
}

// withoutBlanks drops the samples that are NaN. Where that leaves a silence of more than
// maxGap, there is a gap. It writes over the values.
func (s signal) withoutBlanks(maxGap tacho.Micros) signal {
	var kept signal
	for _, r := range s {
		rest := run{times: make([]tacho.Micros, 0, len(r.times)), values: r.values[:0]}
		start := 0 // where the latest run begins in rest
		for i, v := range r.values {
			if math.IsNaN(v) {
				continue
			}
			count := len(rest.times)
			if count > start && r.times[i]-rest.times[count-1] > maxGap {
				kept = append(kept, rest.slice(start, count))
				start = count
			}
			rest.times = append(rest.times, r.times[i])
			rest.values = append(rest.values, v)
		}
		if start < len(rest.times) {
			kept = append(kept, rest.slice(start, len(rest.times)))
		}
	}
	return kept
}

// maxWildSentences is how many wild readings of one quantity get a sentence each.
const maxWildSentences = 10

// describeOmissions says in the report what sift found.
func (a *analysis) describeOmissions() {
	say := func(format string, args ...any) {
		a.report.LeftOut = append(a.report.LeftOut, fmt.Sprintf(format, args...))
	}
	for _, name := range slices.Sorted(maps.Keys(a.omissions)) {
		left := a.omissions[name]
		if left.period > 0 {
			say("The %s is read only about every %.2g s, and repeated in between. The repeats are left out of the measures.",
				name, left.period.Seconds())
		}
		for _, t := range left.wild[:min(len(left.wild), maxWildSentences)] {
			say("At %s: An impossible %s is left out of the measures.", hint.Clock(t.Seconds()), name)
		}
		if more := len(left.wild) - maxWildSentences; more > 0 {
			say("The measures leave out %s of the %s.", hint.Count(more, "more impossible value", "more impossible values"), name)
		}
	}
}
