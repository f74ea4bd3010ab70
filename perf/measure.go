package perf

import (
	"cmp"
	"math"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
)

// analysis is the state of one call of Measure. Each of its measure and check
// methods fills in a part of the report, or says why it cannot.
type analysis struct {
	report  *Report
	drive   *Drive
	rules   ruleSet  // those of the drive's scenario
	scratch *scratch // lends the lists that signals hold their values in

	// Measure works these out first, because most measures need them.
	marksByKind map[string][]tacho.Mark // all the marks of each kind that has a meaning or is a fault
	clock       clock                   // the times of a channel that has every sample
	window      span                    // what is measured: from the start to the finish, within any trim
	windowTimes [][]tacho.Micros        // the clock's runs within the window, once a channel has needed them
	speed       signal                  // the absolute speed in m/s, within the window
	teleports   []span                  // where the simulator moved the car, in order of time
	drivenSpeed signal                  // speed with the teleports cut out

	omissions map[string]omission // what sift has left out, by quantity
	shared    map[string]signal   // the channels that sharedChannel has read

	gears, turnSignals  []tacho.Event // the first value and the changes of each
	carLength, carWidth float64       // in metres

	// visits has an analysis of each visit to a region. Such a one has its visit set, a
	// window and a report of its own, and all else from the whole drive's.
	visits []*analysis
	visit  *Visit
}

// Measure returns the drive's report under the given rules, or under the
// default ones if rules is nil.
func Measure(d *Drive, rules *Rules) *Report {
	if rules == nil {
		rules = sharedDefaultRules()
	}
	a := startAnalysis(d, rules)
	defer a.scratch.release()

	a.speed = a.channel(tacho.Speed)
	a.speed.makeAbsolute()
	a.teleports = a.findTeleports()
	a.drivenSpeed = a.speed.without(a.teleports)
	steering := a.channel(tacho.Steering)
	heading := a.heading()

	a.measureWindow(steering, heading)
	a.findVisits()
	a.measureVisits()
	a.measureEntropy(steering)
	a.measureTraffic()
	a.measureDefined()
	a.checkManoeuvres(heading)
	a.checkDefinedFaults()
	a.checkMarks()
	a.describeOmissions()
	a.describeIdleMarks()

	a.applyRulings()
	a.roundMeasures()
	a.sortFaults()
	a.score()
	a.reportVisits()
	return a.report
}

// measureWindow takes the measures that a visit can take by itself, in a time that
// follows the length of its window. The others are taken for all the visits at once.
func (a *analysis) measureWindow(steering, heading signal) {
	a.measureSpeed()
	a.measureSteering(steering)
	a.countBrakePresses()
	a.measureLane()
	a.countGearChanges()
	a.countSignalUses()
	a.measureReactions(steering)
	a.checkSpeeding()
	a.checkHarshness(heading)
}

// startAnalysis returns an analysis that can read channels. The caller must release its scratch.
func startAnalysis(d *Drive, rules *Rules) *analysis {
	a := newAnalysis(d, rules)
	a.scratch = scratches.Get().(*scratch)
	a.shared = map[string]signal{}
	a.gears = events.Of(d.Events, tacho.Gear)
	a.turnSignals = events.Of(d.Events, tacho.TurnSignal)
	a.carLength, a.carWidth = a.vehicleSize(d.Session.Metadata)
	a.groupMarks()
	a.clock = a.fullClock()
	a.findWindow()
	return a
}

func newAnalysis(d *Drive, rules *Rules) *analysis {
	set := rules.forScenario(d.Session.Scenario)
	report := &Report{
		Format:    Format,
		SessionID: d.Session.ID,
		Driver:    d.Session.Driver,
		Scenario:  d.Session.Scenario,
		Date:      d.Session.StartedAt.UTC(),
		RulesID:   rules.ID(),
		PassMark:  set.PassMark,
		// These are empty and not nil, so that they are never null in JSON.
		Reactions:   []Reaction{},
		Faults:      []Fault{},
		Checked:     []string{},
		Unavailable: map[string]string{},
	}
	return &analysis{report: report, drive: d, rules: set, omissions: map[string]omission{}}
}

// findWindow sets the window and the completion time. The window runs from the
// first start mark to the last finish mark, and the samples' own ends stand in for
// a mark that is missing.
func (a *analysis) findWindow() {
	samples := &a.drive.Samples
	kept := a.kept()
	a.window = span{max(samples.first, kept.from), min(samples.last, kept.to)}
	hasStart, hasFinish := a.narrowToMarks(&a.window)
	hasStart = hasStart || samples.hasAny
	hasFinish = hasFinish || samples.hasAny

	if !hasStart || !hasFinish || a.window.from > a.window.to {
		a.unavailable("there are no samples between a start and a finish", nameCompletionTime)
		a.window.to = kept.to // marks still count, to the end of what is kept
		return
	}
	a.report.MeasuredFrom = new(a.window.from.Seconds())
	a.report.CompletionTime = new(a.window.seconds())
}

// kept returns what any trim keeps of the drive.
func (a *analysis) kept() span { return span{a.drive.From, cmp.Or(a.drive.To, tacho.MaxDuration)} }

// narrowToMarks moves a span's ends to the first start mark and the last finish mark
// that are kept, and reports which of the two it found.
func (a *analysis) narrowToMarks(window *span) (hasStart, hasFinish bool) {
	kept := a.kept()
	for _, mark := range a.drive.Marks {
		if mark.Kind == markStart && kept.holds(mark.T) {
			window.from = mark.T
			hasStart = true
			break
		}
	}
	for _, mark := range a.drive.Marks {
		if mark.Kind == markFinish && mark.T >= window.from && mark.T <= kept.to {
			window.to = mark.T
			hasFinish = true
		}
	}
	return hasStart, hasFinish
}

// unavailable records why the named measures or checks cannot be taken. Each keeps
// the first reason that it is given.
func (a *analysis) unavailable(reason string, names ...string) {
	for _, name := range names {
		if a.report.Unavailable[name] == "" {
			a.report.Unavailable[name] = reason
		}
	}
}

// lacksChannel records that the named measures or checks are unavailable because
// a channel has no samples.
func (a *analysis) lacksChannel(channel string, names ...string) {
	a.unavailable(a.whyNoSamples(channel), names...)
}

func (a *analysis) whyNoSamples(channel string) string {
	if a.drive.Samples.overflowed {
		return "the drive has too many samples to measure"
	}
	return "there are no " + channel + " samples"
}

// roundMeasures rounds every measure, and withdraws one that absurd samples have
// overflowed.
func (a *analysis) roundMeasures() {
	for _, measure := range builtInMeasures() {
		if !measure.Count {
			measure.setIn(a.report, a.rounded(measure.Name, measure.valueIn(a.report)))
		}
	}
	for name, value := range a.report.Measures {
		a.report.Measures[name] = a.rounded(name, value)
	}
}

func (a *analysis) rounded(name string, value *float64) *float64 {
	if value == nil {
		return nil
	}
	rounded := roundMeasure(*value)
	if !isFinite(rounded) {
		a.unavailable("the samples are too large to measure", name)
		return nil
	}
	return &rounded
}

// roundMeasure keeps six decimals.
func roundMeasure(v float64) float64 {
	const million = 1e6
	return math.Round(v*million) / million
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
