package perf

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tacho-telemetry/tacho"
)

// These are the kinds of fault that are found in the samples.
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

// finding is one episode of a fault.
type finding struct {
	span
	// size says how bad it was, in any unit. Where several findings become one
	// fault, the largest describes it.
	size   float64
	detail string // a sentence for the trainee
}

// merge sorts findings by time, and makes one of those that are close together.
func (a *analysis) merge(found []finding) []finding {
	slices.SortStableFunc(found, func(x, y finding) int { return cmp.Compare(x.from, y.from) })
	var merged []finding
	for _, next := range found {
		if len(merged) == 0 {
			merged = append(merged, next)
			continue
		}
		last := &merged[len(merged)-1]
		if (next.from - last.to).Seconds() >= a.rules.MergeWithin {
			merged = append(merged, next)
			continue
		}
		last.to = max(last.to, next.to)
		if next.size > last.size {
			last.size = next.size
			last.detail = next.detail
		}
	}
	return merged
}

// reportCheck notes that a kind of fault was checked for, and adds what was found.
// It does neither if the check is off or has been found unavailable.
func (a *analysis) reportCheck(kind string, found []finding) {
	if a.rules.severityOf(kind) == severityOff {
		a.unavailable("the rules turn it off", kind)
	}
	if a.report.Unavailable[kind] != "" {
		return
	}
	a.report.Checked = append(a.report.Checked, kind)
	a.addFaults(kind, found)
}

func (a *analysis) addFaults(kind string, found []finding) {
	severity := a.rules.severityOf(kind)
	for _, f := range a.merge(found) {
		a.report.Faults = append(a.report.Faults, Fault{
			Kind:     kind,
			T:        f.from.Seconds(),
			End:      f.to.Seconds(),
			Severity: severity,
			Points:   a.rules.points(severity),
			Detail:   f.detail,
		})
	}
}

// sortFaults puts the faults in order of time, and the checked kinds in order of name.
func (a *analysis) sortFaults() {
	slices.Sort(a.report.Checked)
	slices.SortStableFunc(a.report.Faults, func(x, y Fault) int {
		return cmp.Or(cmp.Compare(x.T, y.T), cmp.Compare(x.Kind, y.Kind))
	})
}

// withLabel puts a mark's label, if it has one, in brackets after some text.
func withLabel(text, label string) string {
	if label == "" {
		return text
	}
	return text + " (" + label + ")"
}

// checkSpeeding measures the time over the speed limit, and reports each long
// stretch of it as a fault.
func (a *analysis) checkSpeeding() {
	defer a.scratch.takeBack(a.scratch.lent)
	names := []string{nameSpeeding, speeding}
	if len(a.speed) == 0 {
		a.lacksChannel(tacho.Speed, names...)
		return
	}
	limit := a.channel(tacho.SpeedLimit)
	if len(limit) == 0 {
		a.lacksChannel(tacho.SpeedLimit, names...)
		return
	}
	allowance := 1 + a.rules.SpeedingMargin/100
	excess := combine(a.scratch, a.speed, limit, func(speed, limit float64) float64 {
		if limit <= 0 {
			return math.NaN() // there is no limit here
		}
		return speed - float64(limit*allowance)
	})
	if excess.seconds() == 0 {
		a.unavailable("no speed limit above 0 is known while the speed is", names...)
		return
	}
	episodes := excess.above(0)
	a.report.Speeding = new(totalSeconds(episodes))
	if len(a.teleports) > 0 {
		episodes = excess.without(a.teleports).above(0)
	}

	var found []finding
	for _, e := range episodes {
		if e.seconds() >= a.rules.SpeedingTime {
			reached := formatSpeed(a.speed.at(e.peakAt))
			allowed := formatSpeed(limit.at(e.peakAt))
			detail := fmt.Sprintf("You reached %s where the limit was %s.", reached, allowed)
			found = append(found, finding{span: e.span, size: e.peak, detail: detail})
		}
	}
	a.reportCheck(speeding, found)
}

// formatSpeed writes a speed in m/s in the units of road signs.
func formatSpeed(mps float64) string {
	const (
		kmhPerMps = 3.6
		mpsPerMph = 0.44704
	)
	return fmt.Sprintf("%.0f km/h (%.0f mph)", mps*kmhPerMps, mps/mpsPerMph)
}

// formatNumber writes a threshold with no more digits than it has.
func formatNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
