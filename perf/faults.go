package perf

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// The kinds of fault that are found in the samples.
const (
	harshBraking      = "harsh_braking"
	harshAcceleration = "harsh_acceleration"
	harshCornering    = "harsh_cornering"
	speeding          = "speeding"
	noSignal          = "no_signal"
	lateSignal        = "late_signal"
	signalLeftOn      = "signal_left_on"
	noHeadCheck       = "no_head_check"
	slowReaction      = "slow_reaction"
	tailgating        = "tailgating"
)

// finding is one episode of a fault. Where several become one fault, the one
// of the greatest size describes it.
type finding struct {
	span
	size   float64
	detail string
}

func (a *analysis) merged(found []finding) []finding {
	slices.SortStableFunc(found, func(x, y finding) int { return cmp.Compare(x.from, y.from) })
	var out []finding
	for _, f := range found {
		if len(out) == 0 || (f.from-out[len(out)-1].to).Seconds() >= a.rules.MergeWithin {
			out = append(out, f)
			continue
		}
		last := &out[len(out)-1]
		if last.to = max(last.to, f.to); f.size > last.size {
			last.size, last.detail = f.size, f.detail
		}
	}
	return out
}

// record notes that a kind was checked, with what was found, unless the check
// is unavailable.
func (a *analysis) record(kind string, found []finding) {
	severity := cmp.Or(a.rules.Severity[kind], a.rules.Marks[kind])
	if severity == ignored {
		a.cannot("the rules turn it off", kind)
	}
	if a.Unavailable[kind] != "" {
		return
	}
	a.Checked = append(a.Checked, kind)
	for _, f := range a.merged(found) {
		a.Faults = append(a.Faults, Fault{Kind: kind, T: f.from.Seconds(), End: f.to.Seconds(), Severity: severity, Points: a.rules.points(severity), Detail: f.detail})
	}
}

// applyRulings lets a dismissal follow a fault that new rules have moved a little.
func (a *analysis) applyRulings() {
	for _, r := range a.drive.Rulings {
		if r.Reason == "" {
			r.Fault.Edit, r.Points = r.Edit, a.rules.points(r.Severity)
			a.Faults = append(a.Faults, r.Fault)
			continue
		}
		nearest := -1
		for i, f := range a.Faults {
			named := f.Kind == r.Kind && f.Edit == r.Fault.Edit && f.T <= r.End && r.T <= f.End && (r.By == 0 || f.End <= r.By)
			if named && (nearest < 0 || math.Abs(f.T-r.T) < math.Abs(a.Faults[nearest].T-r.T)) {
				nearest = i
			}
		}
		if nearest >= 0 {
			a.Dismissed = append(a.Dismissed, Dismissal{a.Faults[nearest], r.Reason, r.Edit})
			a.Faults = slices.Delete(a.Faults, nearest, nearest+1)
		}
	}
}

var markSentences = map[string]string{
	"collision": "You had a collision",
	"red_light": "You went through a red light",
	"wrong_way": "You drove the wrong way",
	"stop_sign": "You did not stop at a stop sign",
	"off_road":  "You left the road",
}

func (a *analysis) checkMarks() {
	for _, kind := range slices.Sorted(maps.Keys(a.rules.Marks)) {
		var found []finding
		for _, m := range a.marks(kind) {
			detail := cmp.Or(markSentences[kind], "The simulator reported: "+strings.ReplaceAll(kind, "_", " "))
			if m.Label != "" {
				detail += " (" + m.Label + ")"
			}
			found = append(found, finding{span: span{m.T, m.T}, detail: detail + "."})
		}
		a.record(kind, found)
	}
}

func (a *analysis) checkSpeeding() {
	limit := a.channel(tacho.SpeedLimit)
	names := []string{"speeding_s", speeding}
	if !a.needs(a.speed, tacho.Speed, names...) || !a.needs(limit, tacho.SpeedLimit, names...) {
		return
	}
	excess := join(a.speed, limit, func(speed, limit float64) float64 {
		if limit <= 0 {
			return math.NaN()
		}
		return speed - limit*(1+a.rules.SpeedingMargin/100)
	})
	if excess.seconds() == 0 {
		a.cannot("no speed limit above 0 is known while the speed is", names...)
		return
	}
	a.Speeding = new(0.0)
	for _, e := range excess.above(0) {
		*a.Speeding += e.seconds()
	}
	var found []finding
	for _, e := range excess.without(a.jumps).above(0) {
		if e.seconds() >= a.rules.SpeedingTime {
			speed, _ := a.speed.runAt(e.peakAt)
			allowed, _ := limit.runAt(e.peakAt)
			found = append(found, finding{e.span, e.peak,
				fmt.Sprintf("You reached %s where the limit was %s.", roadSpeed(speed.at(e.peakAt)), roadSpeed(allowed.at(e.peakAt)))})
		}
	}
	a.record(speeding, found)
}

func roadSpeed(mps float64) string { return fmt.Sprintf("%.0f km/h (%.0f mph)", mps*3.6, mps/0.44704) }

// trim writes a threshold with no more digits than it has.
func trim(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
