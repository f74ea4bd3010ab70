package perf

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// The kinds of mark that have a meaning here.
const (
	markStart      = "start"
	markFinish     = "finish"
	markHazard     = "hazard"
	markJunction   = "junction"
	markLaneChange = "lane_change"
)

// analysis is the state of one call of Measure.
type analysis struct {
	*Report
	drive  *Drive
	rules  ruleSet
	window span // from the start to the finish

	clock  clock
	speed  signal // absolute, within the window
	steady signal // speed with the teleports cut out
	jumps  []span // the teleports
}

// Measure returns the drive's report under the given rules, or under the
// default ones if rules is nil.
func Measure(d *Drive, rules *Rules) *Report {
	if rules == nil {
		rules = DefaultRules()
	}
	a := &analysis{drive: d, rules: rules.forScenario(d.Session.Scenario)}
	a.Report = &Report{
		Format: Format, SessionID: d.Session.ID, Driver: d.Session.Driver, Scenario: d.Session.Scenario,
		Date: d.Session.StartedAt.UTC(), RulesID: rules.ID(), PassMark: a.rules.PassMark,
		Reactions: []Reaction{}, Faults: []Fault{}, Checked: []string{}, Unavailable: map[string]string{},
	}
	a.clock = d.Samples.clock(d.Session.Gap())
	a.findWindow()
	a.speed = a.channel(tacho.Speed).abs()
	a.jumps = a.teleports()
	a.steady = a.speed.without(a.jumps)

	steering, heading := a.channel(tacho.Steering), a.heading()
	a.measureSpeed()
	a.measureSteering(steering)
	a.measureLane()
	a.countEvents()
	a.measureReactions(steering)
	a.checkSpeeding()
	a.checkHarshness(heading)
	a.checkManoeuvres(heading)
	a.measureTraffic()
	a.checkMarks()
	a.applyRulings()
	a.roundMeasures()
	a.score()
	return a.Report
}

func (a *analysis) findWindow() {
	s := &a.drive.Samples
	kept := span{a.drive.From, cmp.Or(a.drive.To, tacho.MaxDuration)}
	a.window = span{max(s.first, kept.from), min(s.last, kept.to)}
	started, finished := s.any, s.any
	if i := slices.IndexFunc(a.drive.Marks, func(m tacho.Mark) bool { return m.Kind == markStart && kept.holds(m.T) }); i >= 0 {
		a.window.from, started = a.drive.Marks[i].T, true
	}
	for _, m := range a.drive.Marks {
		if m.Kind == markFinish && m.T >= a.window.from && m.T <= kept.to {
			a.window.to, finished = m.T, true
		}
	}
	if started && finished && a.window.from <= a.window.to {
		a.CompletionTime = new(a.window.seconds())
		return
	}
	a.cannot("there are no samples between a start and a finish", "completion_time_s")
	a.window.to = kept.to
}

// channel returns a channel's samples within the window.
func (a *analysis) channel(name string) signal {
	return a.drive.Samples.signal(name, a.clock).own(a.window)
}

// marks returns the marks of one kind within the window.
func (a *analysis) marks(kind string) []tacho.Mark {
	var out []tacho.Mark
	for _, m := range a.drive.Marks {
		if m.Kind == kind && a.window.holds(m.T) {
			out = append(out, m)
		}
	}
	return out
}

// cannot records why some measures or checks are unavailable.
func (a *analysis) cannot(reason string, names ...string) {
	for _, name := range names {
		a.Unavailable[name] = cmp.Or(a.Unavailable[name], reason)
	}
}

// needs reports whether there are samples in s. If there are none, the named
// measures and checks are unavailable for want of that channel.
func (a *analysis) needs(s signal, channel string, names ...string) bool {
	switch {
	case len(s) > 0:
		return true
	case a.drive.Samples.overflowed:
		a.cannot("the drive has too many samples to measure", names...)
	default:
		a.cannot("there are no "+channel+" samples", names...)
	}
	return false
}

// roundMeasures keeps six decimals, which hides the last bits in which
// processors differ, and withdraws a result that absurd samples overflowed.
func (a *analysis) roundMeasures() {
	for _, f := range a.fields() {
		if f.number == nil || *f.number == nil {
			continue
		}
		if v := math.Round(**f.number*1e6) / 1e6; math.IsNaN(v) || math.IsInf(v, 0) {
			*f.number = nil
			a.cannot("the samples are too large to measure", f.name)
		} else {
			*f.number = &v
		}
	}
}

func (a *analysis) score() {
	slices.Sort(a.Checked)
	slices.SortStableFunc(a.Faults, func(x, y Fault) int { return cmp.Or(cmp.Compare(x.T, y.T), strings.Compare(x.Kind, y.Kind)) })
	tags := append([]string{}, a.drive.Tags...)
	if reason := a.whyNoScore(); reason != "" {
		a.cannot(reason, "score")
	} else {
		score, critical := 100.0, false
		for _, f := range a.Faults {
			score, critical = score-f.Points, critical || f.Severity == Critical
		}
		a.Score = new(max(0, math.Round(score*1e6)/1e6))
		if tags = append(tags, Passed); critical || *a.Score < a.PassMark {
			tags = append(tags, Failed)
		}
	}
	if slices.Contains(tags, Failed) {
		tags = slices.DeleteFunc(tags, func(tag string) bool { return tag == Passed })
	}
	slices.Sort(tags)
	a.Tags = slices.Compact(tags)
}

func (a *analysis) whyNoScore() string {
	switch {
	case a.drive.Interrupted:
		return "the drive was interrupted"
	case a.Distance == nil:
		return a.Unavailable["distance_m"]
	case *a.Distance < a.rules.MinDistance:
		return "the drive is under " + trim(a.rules.MinDistance) + " m"
	}
	for _, kind := range a.rules.Require {
		if !slices.Contains(a.Checked, kind) {
			return "the rules require the check " + kind + ", and " + a.Unavailable[kind]
		}
	}
	return ""
}

// Verdict returns Passed, Failed, or "" where there is neither.
func (r *Report) Verdict() string {
	for _, verdict := range []string{Failed, Passed} {
		if slices.Contains(r.Tags, verdict) {
			return verdict
		}
	}
	return ""
}
