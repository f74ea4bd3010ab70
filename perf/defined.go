package perf

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/expression"
)

// This file takes the measures, and checks for the faults, that the rules define.

// These are what a measure can take of a condition.
const (
	statTime  = "time"
	statCount = "count"
)

// statistic is what a measure can take of a number.
type statistic struct {
	of        func(signal) float64
	needsTime bool // the samples must span some time
}

var statistics = map[string]statistic{
	"mean":   {signal.mean, true},
	"sd":     {signal.deviation, true},
	"median": {signal.median, true},
	"min":    {of: signal.lowest},
	"max":    {of: signal.highest},
	"first":  {of: func(s signal) float64 { return s[0].values[0] }},
	"last":   {of: signal.last},
}

func (s signal) lowest() float64 {
	lowest := math.Inf(1)
	for _, r := range s {
		lowest = min(lowest, floats.Min(r.values))
	}
	return lowest
}

func (s signal) highest() float64 {
	highest := math.Inf(-1)
	for _, r := range s {
		highest = max(highest, floats.Max(r.values))
	}
	return highest
}

func (s signal) last() float64 {
	values := s[len(s)-1].values
	return values[len(values)-1]
}

// evaluated is an expression's values over the whole drive.
type evaluated struct {
	signal
	// stretches is set for a condition.
	stretches []expression.Stretch
	// whyNone is the reason to give for a window in which it has no value.
	whyNone string
}

// evaluate works on the samples as the built-in measures do, with no false reading.
func (a *analysis) evaluate(u use) evaluated {
	compiled, err := u.compile(a.rules.derived())
	if err != nil {
		return evaluated{whyNone: "its expression cannot be used: " + err.Error()}
	}
	if missing := a.missingInput(compiled); missing != "" {
		return evaluated{whyNone: missing}
	}

	inputs := expression.Drive{Channels: map[string]expression.Channel{}, Events: a.drive.Events}
	for _, name := range compiled.Channels() {
		channel := expression.Channel{Angle: a.drive.Samples.declaration(name).Angle}
		for _, r := range a.sharedChannel(name) {
			channel.Runs = append(channel.Runs, expression.Run{Times: r.times, Values: r.values})
		}
		inputs.Channels[name] = channel
	}
	start := 0
	for _, end := range a.clock.runEnds {
		inputs.Clock = append(inputs.Clock, expression.Run{Times: a.clock.times[start:end]})
		start = end
	}

	runs, _ := compiled.Evaluate(context.Background(), inputs, expression.AllTime) // That context never ends.
	result := evaluated{whyNone: u.text + " has no value there"}
	for _, r := range runs {
		result.signal = append(result.signal, run{times: r.Times, values: r.Values})
	}
	if u.isCondition {
		result.stretches = expression.Stretches(runs)
	}
	return result
}

// notePartial reports a measure or a fault that is taken from only a part of the drive, as when an eye tracker stops.
func (a *analysis) notePartial(name string, values evaluated) {
	const leastWholeShare = 0.9
	recorded := a.clock.secondsIn(a.window)
	if recorded == 0 {
		return
	}
	share := values.secondsIn(a.window) / recorded
	if share == 0 || share >= leastWholeShare {
		return
	}
	if a.report.Partial == nil {
		a.report.Partial = map[string]float64{}
	}
	a.report.Partial[name] = share
}

// missingInput says which of an expression's channels or states the drive lacks, if any.
func (a *analysis) missingInput(e *expression.Expression) string {
	samples := &a.drive.Samples
	for _, name := range e.Channels() {
		if samples.indexOf(name) < 0 {
			return "the " + name + " samples were not kept for these rules"
		}
		if !samples.has(name) {
			return a.whyNoSamples(name)
		}
	}
	for _, name := range e.States() {
		if !slices.ContainsFunc(a.drive.Events, func(e tacho.Event) bool { return e.Channel == name }) {
			return "there are no " + name + " events"
		}
	}
	return ""
}

func (e evaluated) hasValueIn(w span) bool { return len(e.overlapping(w)) > 0 }

// lasting returns the parts in w of the condition's stretches, if those parts last some seconds.
func (e evaluated) lasting(seconds float64, w span) []span {
	var spans []span
	for _, stretch := range itemsWithin(e.stretches, w, sampledSpan) {
		if part := sampledSpan(stretch).intersection(w); part.to-part.from >= tacho.FromSeconds(seconds) {
			spans = append(spans, part)
		}
	}
	return spans
}

func sampledSpan(s expression.Stretch) span { return span{s.From, s.To} }

// heldSpan counts each sample at which a condition holds until the next. So the time that
// it holds for does not shrink with the sampling rate.
func heldSpan(s expression.Stretch) span { return span{s.From, s.Until} }

// measureDefined takes each of the rules' measures, of the drive and of each visit.
func (a *analysis) measureDefined() {
	if len(a.rules.Measures) == 0 {
		return
	}
	for _, each := range a.withVisits() {
		each.report.Measures = map[string]*float64{}
	}
	for _, rule := range a.rules.Measures {
		a.report.Defined = append(a.report.Defined, a.rules.describe(rule, a.drive.Samples.declaration))
		values := a.evaluate(rule.use())
		a.notePartial(rule.Name, values)
		for _, each := range a.withVisits() {
			value, whyNone := values.take(rule.Stat, each.window)
			each.report.Measures[rule.Name] = value
			if value == nil {
				each.unavailable(whyNone, rule.Name)
			}
		}
	}
}

// take returns a statistic of the values in a window, or else why there is none.
func (e evaluated) take(stat string, w span) (value *float64, whyNone string) {
	if !e.hasValueIn(w) {
		return nil, e.whyNone
	}
	switch stat {
	case statCount:
		return new(float64(len(e.lasting(0, w)))), ""
	case statTime:
		var total tacho.Micros
		for _, stretch := range itemsWithin(e.stretches, w, heldSpan) {
			part := heldSpan(stretch).intersection(w)
			total += part.to - part.from
		}
		return new(total.Seconds()), ""
	}

	wanted, known := statistics[stat]
	part := e.within(w)
	switch {
	case !known:
		return nil, "this release has no statistic " + stat
	case wanted.needsTime && part.seconds() == 0:
		return nil, "the samples span no time"
	default:
		return new(wanted.of(part)), ""
	}
}

// checkDefinedFaults checks for each of the rules' own kinds of fault.
func (a *analysis) checkDefinedFaults() {
	for _, rule := range a.rules.Faults {
		if a.rules.severityOf(rule.Name) == severityOff {
			a.reportCheck(rule.Name, nil)
			continue
		}
		values := a.evaluate(rule.use())
		a.notePartial(rule.Name, values)
		if !values.hasValueIn(a.window) {
			a.unavailable(values.whyNone, rule.Name)
		}
		detail := cmp.Or(rule.Say, "You broke the rule against "+strings.ReplaceAll(rule.Name, "_", " ")+".")
		var found []finding
		for _, stretch := range values.lasting(rule.For, a.window) {
			found = append(found, finding{span: stretch, detail: detail})
		}
		a.reportCheck(rule.Name, found)
	}
}
