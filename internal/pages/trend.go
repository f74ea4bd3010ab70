package pages

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/perf"
)

// trend is how one measure has gone over a driver's drives.
type trend struct {
	Title, Class, Summary string
	Chart                 *chart // nil if no drive has the measure
}

// trendField is a field of the catalog that a driver's page charts.
type trendField struct {
	name, title    string
	unit           string // follows each value, with its space
	higherIsBetter bool
	top            float64 // of the chart's axis; 0 to fit the values
}

var trendFields = []trendField{
	measureTrend("score", trendField{higherIsBetter: true, top: 100}),
	measureTrend("reaction_time_s", trendField{}),
	{name: "faults", title: "Faults"},
}

// measureTrend completes a field with what a built-in measure declares.
func measureTrend(name string, field trendField) trendField {
	scalars := new(perf.Report).Scalars()
	declared := scalars[slices.IndexFunc(scalars, func(s perf.Scalar) bool { return s.Name == name })]
	field.name = name
	field.title = declared.Label
	if declared.Unit != "" {
		field.unit = " " + declared.Unit
	}
	return field
}

// minTrendDrives is the fewest drives whose slope can be tested.
const minTrendDrives = 3

// series is the complete drives that have a field, oldest first.
type series struct {
	drives []catalog.Row
	xs     []float64 // counts the drives from 0
	ys     []float64 // the field's values
}

func seriesOf(field string, newestFirst []catalog.Row) series {
	var s series
	for _, row := range slices.Backward(newestFirst) {
		value, ok := number(row[field])
		if !ok || row["status"] != "complete" {
			continue
		}
		s.xs = append(s.xs, float64(len(s.drives)))
		s.ys = append(s.ys, value)
		s.drives = append(s.drives, row)
	}
	return s
}

// trendOf charts a field drive by drive, and says which way it is going.
func trendOf(field trendField, newestFirst []catalog.Row, zone *time.Location) trend {
	s := seriesOf(field.name, newestFirst)
	t := trend{Title: field.title}
	if len(s.drives) == 0 {
		t.Summary = "Not measured on these drives"
		return t
	}
	t.Chart = s.chart(field, zone)
	if len(s.drives) < minTrendDrives {
		t.Summary = "Too few drives for a trend"
		return t
	}

	intercept, slope := stat.LinearRegression(s.xs, s.ys, nil, false)
	var fitted []float64
	for _, x := range s.xs {
		fitted = append(fitted, intercept+slope*x)
	}
	t.Chart.Trend = t.Chart.path(s.xs, fitted)

	isBetter := (slope > 0) == field.higherIsBetter
	change := signed(slope) + field.unit + " a drive"
	passing := s.passingSlope()
	switch {
	case !significant(s.xs, s.ys):
		t.Summary = "No clear trend"
	case isBetter && s.drives[len(s.drives)-1]["verdict"] == perf.Failed:
		t.Summary = change + ", but the latest drive failed"
	case isBetter && passing < 0:
		t.Summary = change + ", but more drives are failing"
	case isBetter:
		t.Class = "passed"
		t.Summary = "Improving: " + change
	case passing > 0:
		t.Summary = change + ", but more drives are passing"
	default:
		t.Class = "failed"
		t.Summary = "Getting worse: " + change
	}
	return t
}

// passingSlope is above 0 if the later drives pass more often, and below 0 if the earlier ones do.
// A critical fault costs no points, so the verdicts can go the other way than the scores.
func (s series) passingSlope() int {
	var passes []bool
	for _, row := range s.drives {
		if row["verdict"] == perf.Passed || row["verdict"] == perf.Failed {
			passes = append(passes, row["verdict"] == perf.Passed)
		}
	}
	// This sum has the sign of the least-squares slope, with no rounding.
	slope := 0
	for i, passed := range passes {
		if passed {
			slope += 2*i - (len(passes) - 1)
		}
	}
	return slope
}

// chart draws a dot for each drive, and labels the first and the last with their days.
func (s series) chart(field trendField, zone *time.Location) *chart {
	const (
		width, height = 360, 170
		padding       = 0.4 // of the step between drives, before the first and after the last
	)
	top := field.top
	if top == 0 {
		top = floats.Max(s.ys)
	}
	last := len(s.drives) - 1
	c := newChart(field.title+" on each drive", width, height, -padding, float64(last)+padding, top)
	c.Line = c.path(s.xs, s.ys)
	for i, row := range s.drives {
		started, _ := row["started_at"].(time.Time)
		day := started.In(zone).Format("2 Jan")
		c.Dots = append(c.Dots, dot{
			X:     c.x(s.xs[i]),
			Y:     c.y(s.ys[i]),
			Class: fmt.Sprint(row["verdict"]),
			Title: strings.TrimSuffix(fmt.Sprint(day, ": ", fixed(2, s.ys[i]), field.unit, ", ", row["verdict"]), ", "),
			URL:   fmt.Sprint("/sessions/", row["id"]),
		})
		switch i {
		case 0:
			c.XTicks = append(c.XTicks, tick{At: c.Left, Label: day, Anchor: "start"})
		case last:
			c.XTicks = append(c.XTicks, tick{At: c.Right, Label: day, Anchor: "end"})
		}
	}
	return c
}

// signed writes a change with its sign, and with one more decimal if it is small.
func signed(change float64) string {
	sign := "−"
	if change > 0 {
		sign = "+"
	}
	decimals := 1
	if math.Abs(change) < 1 {
		decimals = 2
	}
	return sign + fixed(decimals, math.Abs(change))
}

// significant reports whether chance would give such a slope less than one time in
// ten, by Student's t-test. Nobody should be told of a trend that is noise.
func significant(xs, ys []float64) bool {
	const (
		quantile       = 0.95  // leaves one in twenty on each side
		minUnexplained = 1e-12 // keeps a perfect fit from dividing by zero
	)
	r := math.Abs(stat.Correlation(xs, ys, nil))
	freedom := float64(len(xs) - 2)
	t := r * math.Sqrt(freedom/max(1-r*r, minUnexplained))
	return t > distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(quantile)
}
