package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file lays out a report's measures. Their labels and units all come from the
// report's Scalars. Names appear here only to choose which measures are shown first.

// headlineMeasures are always shown, in this order, with a reason for each that is missing.
var headlineMeasures = []string{
	"completion_time_s", "distance_m", "mean_speed_mps", "max_speed_mps", "reaction_time_s", "speeding_s",
	"sdlp_m", "large_reversals_per_min", "start_count", "steering_count", "gear_changes", "signal_uses",
}

// encounterMeasures follow those where there are other road users.
var encounterMeasures = []string{"min_headway_s", "min_ttc_s"}

// visitMeasures are the built-in measures in the table of regions.
var visitMeasures = []string{"mean_speed_mps", "max_speed_mps", "sdlp_m", "reaction_time_s", "min_headway_s"}

// maxShownVisits keeps the page of a drive with very many visits quick.
const maxShownVisits = 200

// measure is one figure of a report, as a page shows it.
type measure struct {
	Name, Label, Value, Note string
	// URL leads to the moment that the note names.
	URL string
}

// measuresView has each measure of a report but the score.
type measuresView struct {
	Headline []measure
	// Own are the measures that the rules define, and More the other built-in ones, that could be taken.
	Own, More []measure
	// Missing has the labels of all the rest, by the reason that they could not be taken.
	Missing map[string][]string
}

func measuresOf(info *session.Info, r *perf.Report, p preferences) measuresView {
	headline := headlineMeasures
	if len(info.Children) > 0 {
		headline = slices.Concat(headline, encounterMeasures)
	}
	v := measuresView{Headline: make([]measure, len(headline)), Missing: map[string][]string{}}
	for _, scalar := range r.Scalars() {
		m := measure{Name: scalar.Name, Label: scalar.Label, Value: p.measure(scalar.Name, scalar.Unit, scalar.Value)}
		reason := r.Unavailable[scalar.Name]
		place := slices.Index(headline, scalar.Name)
		switch {
		case scalar.Name == "score":
			// It has a card of its own.
		case place >= 0:
			m.Note = sentence(reason)
			m.annotate(info, r)
			v.Headline[place] = m
		case scalar.Value == nil:
			v.Missing[reason] = append(v.Missing[reason], scalar.Label)
		case isOwnMeasure(r, scalar.Name):
			v.Own = append(v.Own, m)
		default:
			v.More = append(v.More, m)
		}
	}
	return v
}

func isOwnMeasure(r *perf.Report, name string) bool {
	return slices.ContainsFunc(r.Defined, func(d perf.Definition) bool { return d.Name == name })
}

// annotate gives a headline measure a note of whatever else the report knows of it.
func (m *measure) annotate(info *session.Info, r *perf.Report) {
	switch {
	case m.Name == "reaction_time_s" && r.Hazards != nil && r.HazardsMissed != nil:
		m.Note = fmt.Sprintf("Hazards: %d; missed: %d", *r.Hazards, *r.HazardsMissed)
	case m.Name == "large_reversals_per_min" && r.SmallReversals != nil:
		m.Note = withUnit(1, 1, " small ones a minute", r.SmallReversals)
	case m.Name == "min_headway_s":
		m.pointTo(info, r.MinHeadwayAt)
	case m.Name == "min_ttc_s":
		m.pointTo(info, r.MinTTCAt)
	}
}

// pointTo makes the note name an encounter and lead to it, if there is one.
func (m *measure) pointTo(info *session.Info, at *perf.Encounter) {
	if at == nil {
		return
	}
	m.Note = roadUserName(info, at.RoadUser) + ", at " + clock(at.T)
	m.URL = replayURL(info.ID, at.T)
}

// visitsView is the table of a drive's visits to its rules' regions.
type visitsView struct {
	// Labels are those of the measures that any of the visits has.
	Labels []string
	// Rows are in order of time. There may be fewer than Total.
	Rows  []visitRow
	Total int
}

type visitRow struct {
	perf.Visit
	URL, Duration string
	// Cells has a measure for each label. Its note says why it is missing, if it is.
	Cells []measure
}

// visitsOf returns nil for a report that has no visit.
func visitsOf(id string, r *perf.Report, p preferences) *visitsView {
	if len(r.Regions) == 0 {
		return nil
	}
	visits := slices.Clone(r.Regions)
	slices.SortStableFunc(visits, func(a, b perf.Visit) int { return cmp.Compare(a.Start, b.Start) })
	visits = visits[:min(len(visits), maxShownVisits)]
	columns := slices.DeleteFunc(r.Scalars(), func(s perf.Scalar) bool {
		isWanted := slices.Contains(visitMeasures, s.Name) || isOwnMeasure(r, s.Name)
		return !isWanted || !slices.ContainsFunc(visits, func(v perf.Visit) bool { return v.Measures[s.Name] != nil })
	})

	v := &visitsView{Total: len(r.Regions)}
	for _, column := range columns {
		v.Labels = append(v.Labels, column.Label)
	}
	for _, visit := range visits {
		row := visitRow{Visit: visit, URL: replayURL(id, visit.Start), Duration: withUnit(1, 1, " s", visit.End-visit.Start)}
		for _, column := range columns {
			row.Cells = append(row.Cells, measure{
				Value: p.measure(column.Name, column.Unit, visit.Measures[column.Name]),
				Note:  sentence(visit.Unavailable[column.Name]),
			})
		}
		v.Rows = append(v.Rows, row)
	}
	return v
}

// measure writes the value of any measure in the reader's units.
func (p preferences) measure(name, unit string, v any) string {
	value, ok := number(v)
	switch {
	case !ok:
		return none
	case name == "completion_time_s":
		return clock(value)
	case name == "distance_m":
		return p.Distance(value)
	}
	switch unit {
	case "":
		return threeDigits(value)
	case "s":
		return withUnit(decimalsFor(value, 2), 1, " s", value)
	case "1/min":
		return threeDigits(value) + " a min"
	case "m/s":
		scale, speedUnit := p.speedUnit()
		return withUnit(decimalsFor(value*scale, 1), scale, " "+speedUnit, value)
	case "m":
		return p.length(value, "")
	case "m/s²", "m/s2", "m/s^2":
		return p.length(value, "/s²")
	}
	return threeDigits(value) + " " + unit
}

// length writes metres, or metres for each of something, in the reader's unit.
func (p preferences) length(metres float64, per string) string {
	if p.Imperial {
		return withUnit(1, 1/metresPerFoot, " ft"+per, metres)
	}
	return withUnit(decimalsFor(metres, 2), 1, " m"+per, metres)
}

// decimalsFor returns so many decimals for a value under 10, and one fewer for any other.
func decimalsFor(value float64, decimals int) int {
	if math.Abs(value) < 10 {
		return decimals
	}
	return decimals - 1
}

// threeDigits writes a number of any size with three digits, or all of its whole part.
func threeDigits(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
