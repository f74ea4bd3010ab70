package export

import (
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho/perf"
)

// This file makes a column of each measure.

// lastReleasedMeasure ends the measures that the table performance first had. Those that
// perf declares after it came later, and so follow the table's other columns.
const lastReleasedMeasure = "min_ttc_s"

// releasedMeasures and laterMeasures are together the measures that every report has.
var releasedMeasures, laterMeasures = builtInMeasures()

func builtInMeasures() (released, later []column) {
	var all []column
	for _, scalar := range new(perf.Report).Scalars() {
		all = append(all, measureColumn(scalar.Name, scalar.Count))
	}
	end := 1 + slices.IndexFunc(all, func(c column) bool { return c.name == lastReleasedMeasure })
	return all[:end:end], all[end:]
}

func measureColumn(name string, isCount bool) column {
	if isCount {
		return optional(name, integer)
	}
	return optional(name, number)
}

// ownMeasure is what is known of a measure that some sessions' rules define.
type ownMeasure struct {
	column  int // its place in Job.named
	unit    string
	session string // the first that has it
	warned  bool
}

// addMeasures gives a column to each of a session's own measures that has none yet.
func (j *Job) addMeasures(id string, defined []perf.Definition) {
	for _, d := range defined {
		known := j.measures[d.Name]
		if known == nil {
			j.measures[d.Name] = &ownMeasure{column: len(j.named), unit: d.Unit, session: id}
			j.named = append(j.named, measureColumn(d.Name, d.Count))
			continue
		}
		if !d.Count {
			j.named[known.column].kind = number
		}
		if d.Unit != known.unit && !known.warned {
			known.warned = true
			j.warn(fmt.Sprintf("the measure %s is in %q in the session %s and in %q in %s, so its values do not compare",
				d.Name, known.unit, known.session, d.Unit, id))
		}
	}
}

// valuesOf returns a report's measures by name.
func valuesOf(report *perf.Report) map[string]*float64 {
	values := map[string]*float64{}
	for _, scalar := range report.Scalars() {
		values[scalar.Name] = scalar.Value
	}
	return values
}

// measures writes a cell for each column.
func (r *rowWriter) measures(columns []column, values map[string]*float64) {
	for _, c := range columns {
		value := values[c.name]
		switch {
		case value == nil || c.kind == number:
			r.numberOrNull(value)
		case c.kind != integer || *value != math.Trunc(*value):
			r.fail(changedError(r.sessionID, c.name))
			r.null()
		default:
			r.integer(int(*value))
		}
	}
}
