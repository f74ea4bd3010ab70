package study

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

const (
	// MaxSurveyed is how many drives a survey takes. Of more, it takes the latest.
	MaxSurveyed = 5000
	// routesTried is how many drives, spread evenly over them all, may give the route.
	routesTried = 9
)

// Question says what a survey reads of each drive. What is left empty is not read.
type Question struct {
	// Faults asks for the place of each fault.
	Faults bool
	// Channel is read along the route.
	Channel string
	// Measure is taken in each visit to Region, or of the whole drive if that is empty.
	Measure, Region string
	// Route is the id of the drive whose path is the route. If it is empty, a typical one is chosen.
	Route string
}

// Survey is what the drives of one scenario did along its route.
type Survey struct {
	// Drives are oldest first.
	Drives []*Surveyed
	// Route is nil if no drive moved, or if the question needs none.
	Route *Route
	// Channel and Measure are those of the question. They have no name if no drive has them.
	Channel tacho.Channel
	Measure perf.Definition
	// Channels, Measures and Regions are all that the drives have, by name.
	Channels map[string]tacho.Channel
	Measures []perf.Definition
	Regions  []string
	// Checked counts, for each kind of fault, the drives on the map that were checked for it.
	Checked map[string]int
	// MixedRules says that the drives were not all measured by the same rules.
	MixedRules bool
	// Warnings tell of all that is left out.
	Warnings []string
}

// Surveyed is one drive of a survey.
type Surveyed struct {
	ID, Name, Driver, Rig string
	Tags                  []string
	Metadata              map[string]session.Scalar
	// Readings are the values of the measure. WhyNoReading is set if there is none.
	Readings     []Reading
	WhyNoReading string

	// values has the channel's value at each station, or NaN. It is nil with no such channel.
	values []float64
	faults []PlacedFault
}

// IsOnRoute reports whether the drive has a value of the channel at any station.
func (d *Surveyed) IsOnRoute() bool {
	return slices.ContainsFunc(d.values, func(value float64) bool { return !math.IsNaN(value) })
}

// Reading is a measure's value in a whole drive, or in one visit to a region.
type Reading struct {
	// Visit counts from 1.
	Visit int
	// Start is in seconds.
	Start, Value float64
}

// Survey reads some drives, which are oldest first. It holds only a few in memory at once.
func (m *Measurer) Survey(ctx context.Context, ids []string, q Question) (*Survey, error) {
	tally := surveyTally{
		Survey:   &Survey{Channels: map[string]tacho.Channel{}, Checked: map[string]int{}},
		question: q,
		leftOut:  map[string]int{},
	}
	if len(ids) > MaxSurveyed {
		tally.Warnings = append(tally.Warnings,
			fmt.Sprintf("only the latest %d of the %d drives are read: narrow the filter", MaxSurveyed, len(ids)))
		ids = ids[len(ids)-MaxSurveyed:]
	}
	ended, placed, err := tally.list(ctx, m, ids)
	if err != nil {
		return nil, err
	}
	if q.Faults || q.Channel != "" {
		if tally.Route, err = chooseRoute(ctx, m.Archive, q.Route, ended, placed); err != nil {
			return nil, err
		}
	}
	reader := surveyor{measurer: m, question: q, route: tally.Route}
	for outcome, err := range InOrder(ctx, ended, reader.read) {
		if err != nil {
			return nil, err
		}
		if outcome.Err != nil {
			tally.addFailure(outcome.ID, outcome.Err)
			continue
		}
		tally.add(outcome.Result)
	}
	return tally.finish(), nil
}

// surveyTally gathers what is read of each drive.
type surveyTally struct {
	*Survey
	question Question
	regions  nameSet
	rulesIDs nameSet
	// leftOut counts the drives for each remark on what is left out.
	leftOut    map[string]int
	unreadable int
}

// list returns the drives that have ended, and those of them that have positions. It
// also checks a study's names, before the long work of measuring.
func (t *surveyTally) list(ctx context.Context, m *Measurer, ids []string) (ended, placed []string, err error) {
	var names Names
	var twins Twins
	load := func(ctx context.Context, id string) (*session.Result, error) {
		return m.Archive.Load(ctx, id, session.Parts{Events: m.Study != nil})
	}
	for outcome, err := range InOrder(ctx, ids, load) {
		if err != nil {
			return nil, nil, err
		}
		if outcome.Err == nil && outcome.Result.Session.DriveStatus() == tacho.Recording {
			outcome.Err = archive.ErrRecording
		}
		if outcome.Err != nil {
			t.addFailure(outcome.ID, outcome.Err)
			continue
		}
		names.Add(outcome.Result)
		if twins.Add(outcome.Result.Session) {
			t.leftOut[TwinRemark]++
		}
		ended = append(ended, outcome.ID)
		if hasAll(outcome.Result.Session, []string{tacho.PositionX, tacho.PositionY}, nil) {
			placed = append(placed, outcome.ID)
		}
	}
	warnings, err := names.Check(m.Study)
	t.Warnings = append(t.Warnings, warnings...)
	return ended, placed, err
}

func (t *surveyTally) addFailure(id string, err error) {
	switch {
	case errors.Is(err, session.ErrNotFound), errors.Is(err, session.ErrPurged):
	case errors.Is(err, archive.ErrRecording):
		t.leftOut["still being recorded, and left out"]++
	case t.unreadable < maxUnreadableWarnings:
		t.unreadable++
		t.Warnings = append(t.Warnings, fmt.Sprintf("the session %s cannot be read, and is left out: %v", id, err))
	default:
		t.leftOut["unreadable too, and left out"]++
	}
}

func (t *surveyTally) add(d surveyedDrive) {
	t.Drives = append(t.Drives, d.Surveyed)
	for _, remark := range d.remarks {
		t.leftOut[remark]++
	}
	for _, kind := range d.checked {
		t.Checked[kind]++
	}
	for _, channel := range d.channels {
		if _, known := t.Channels[channel.Name]; !known {
			t.Channels[channel.Name] = channel
		}
		if channel.Name == t.question.Channel && channel.Unit != t.Channels[channel.Name].Unit {
			d.values = nil
			t.leftOut[fmt.Sprintf("%s is in another unit, %q, and is left out", channel.Name, channel.Unit)]++
		}
	}
	if d.report != nil {
		t.addReport(d.Surveyed, d.report)
	}
}

func (t *surveyTally) addReport(drive *Surveyed, report *perf.Report) {
	t.rulesIDs.add(report.RulesID)
	if _, isPartial := report.Partial[t.question.Measure]; isPartial {
		t.leftOut[PartialRemark(t.question.Measure)]++
	}
	for _, visit := range report.Regions {
		t.regions.add(visit.Region)
	}
	for region := range report.UnavailableRegions {
		t.regions.add(region)
	}
	for _, scalar := range report.Scalars() {
		measure := perf.Definition{Name: scalar.Name, Unit: scalar.Unit, Label: scalar.Label, Count: scalar.Count}
		if !slices.ContainsFunc(t.Measures, func(known perf.Definition) bool { return known.Name == measure.Name }) {
			t.Measures = append(t.Measures, measure)
			if measure.Name == t.question.Measure {
				t.Measure = measure
			}
		}
		if measure.Name == t.question.Measure && measure.Unit != t.Measure.Unit {
			drive.Readings = nil
			drive.WhyNoReading = fmt.Sprintf("its rules give the measure another unit, %q", measure.Unit)
		}
	}
}

func (t *surveyTally) finish() *Survey {
	t.Channel = t.Channels[t.question.Channel]
	t.Regions = t.regions.sorted()
	t.MixedRules = len(t.rulesIDs) > 1
	for _, remark := range slices.Sorted(maps.Keys(t.leftOut)) {
		t.Warnings = append(t.Warnings, hint.Count(t.leftOut[remark], "drive", "drives")+": "+remark)
	}
	return t.Survey
}

// chooseRoute compares drives by place if at least half of them have positions. It returns
// nil if none of those that it tries has moved.
func chooseRoute(ctx context.Context, a *archive.Archive, asked string, all, placed []string) (*Route, error) {
	if asked != "" {
		route, err := routeOf(ctx, a, asked, true)
		if route == nil && err == nil {
			return routeOf(ctx, a, asked, false)
		}
		return route, err
	}
	if 2*len(placed) >= len(all) {
		if route, err := routeAmong(ctx, a, placed, true); route != nil || err != nil {
			return route, err
		}
	}
	return routeAmong(ctx, a, all, false)
}

func routeAmong(ctx context.Context, a *archive.Archive, ids []string, byPlace bool) (*Route, error) {
	var routes []*Route
	tried := min(len(ids), routesTried)
	for i := range tried {
		// A drive that cannot be read gets its warning when it is surveyed.
		if route, _ := routeOf(ctx, a, ids[i*len(ids)/tried], byPlace); route != nil {
			routes = append(routes, route)
		}
	}
	if len(routes) == 0 {
		return nil, ctx.Err()
	}
	return typicalRoute(ctx, routes)
}

// routeOf returns the path of one drive, or nil if it went nowhere.
func routeOf(ctx context.Context, a *archive.Archive, id string, byPlace bool) (*Route, error) {
	const leastMetres = 2 * rejoinMetres
	s, err := a.Load(ctx, id, session.Parts{Curves: true, Channels: tracedChannels(byPlace)})
	if err != nil {
		return nil, err
	}
	tr := traceOf(s, byPlace)
	route := newStraightRoute(id, tr.length())
	if byPlace {
		route = newRoute(id, tr.vertices())
	}
	if route.Length < leastMetres {
		return nil, nil
	}
	return route, nil
}
