package pages

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
)

// chartedDrives is how many of a driver's latest drives the page shows.
const chartedDrives = 100

type driver struct {
	Name, Scenario        string
	Scenarios             []catalog.Row
	Totals                catalog.Row
	Drives                []catalog.Row // newest first
	Trends                []trend
	Strengths, Weaknesses []habit
	// Rank is 0 if the driver has no score on the scenario.
	Rank, Ranked int
	Standing     []dot
	MixedRules   bool
}

type trend struct {
	Title, Class, Summary string
	Chart                 *chart
}

// habit is one kind of fault for one driver, beside all drivers.
type habit struct {
	Kind            string
	Drives, Checked int64
	Share, AllShare float64
}

func (s *server) driversPage(w http.ResponseWriter, r *http.Request) error {
	if name := r.URL.Query().Get("name"); name != "" {
		return s.driverPage(w, r, name)
	}
	table, err := s.Catalog.Aggregate(r.Context(), catalog.ByDriver, catalog.Filter{})
	if err != nil {
		return err
	}
	return s.render(w, r, "drivers", "Drivers", table.Items)
}

func (s *server) driverPage(w http.ResponseWriter, r *http.Request, name string) error {
	scenarios, err := s.Catalog.Aggregate(r.Context(), catalog.ByScenario, catalog.Filter{Drivers: []string{name}})
	if err != nil {
		return err
	}
	d := driver{Name: name, Scenarios: scenarios.Items}
	for _, row := range d.Scenarios { // the one asked for, or else the most driven
		if asked := r.URL.Query()["scenario"]; asked == nil && row.Int("sessions") > d.Totals.Int("sessions") || asked != nil && row["scenario"] == asked[0] {
			d.Totals, d.Scenario = row, fmt.Sprint(row["scenario"])
		}
	}
	if d.Totals == nil {
		return api.Problemf(http.StatusNotFound, "there is no such drive by the driver %.80q", name)
	}
	everyone := catalog.Filter{Scenarios: []string{d.Scenario}, NoScenario: new(d.Scenario == "")}
	own := everyone
	own.Drivers = []string{name}
	page, err1 := s.Catalog.List(r.Context(), catalog.Query{Filter: own, Limit: chartedDrives})
	ownFaults, err2 := s.Catalog.Aggregate(r.Context(), catalog.ByFault, own)
	allFaults, err3 := s.Catalog.Aggregate(r.Context(), catalog.ByFault, everyone)
	drivers, err4 := s.Catalog.Aggregate(r.Context(), catalog.ByDriver, everyone)
	totals, err5 := s.Catalog.Aggregate(r.Context(), catalog.All, everyone)
	if err := cmp.Or(err1, err2, err3, err4, err5); err != nil {
		return err
	}
	d.Drives, d.MixedRules = page.Items, totals.Items[0]["mixed_rules"] == true
	d.Trends = []trend{
		d.trend("Score", "score", "", 1, s.Catalog.Zone()),
		d.trend("Reaction time", "reaction_time_s", " s", -1, s.Catalog.Zone()),
		d.trend("Faults", "faults", "", -1, s.Catalog.Zone()),
	}
	d.compareFaults(ownFaults.Items, allFaults.Items)
	d.rank(drivers.Items)
	return s.render(w, r, "driver", name, d)
}

// trend charts a field drive by drive. better is the sign of an improvement.
func (d *driver) trend(title, field, unit string, better float64, zone *time.Location) trend {
	var xs, ys []float64
	var drives []catalog.Row
	for _, row := range slices.Backward(d.Drives) {
		if v, ok := number(row[field]); ok && row["status"] == "complete" {
			xs, ys, drives = append(xs, float64(len(xs))), append(ys, v), append(drives, row)
		}
	}
	t := trend{Title: title, Summary: "Too few drives for a trend"}
	if len(xs) == 0 {
		t.Summary = "Not measured on these drives"
		return t
	}
	last, most := xs[len(xs)-1], floats.Max(ys)
	if field == "score" {
		most = 100
	}
	c := newChart(title+" on each drive", 360, 190, -0.4, last+0.4, most)
	t.Chart, c.Line = c, c.path(xs, ys)
	for i, row := range drives {
		started, _ := row["started_at"].(time.Time)
		day := started.In(zone).Format("2 Jan")
		c.Dots = append(c.Dots, dot{c.x(xs[i]), c.y(ys[i]), fmt.Sprint(row["verdict"]), day + ": " + fixed(2, ys[i]) + unit, fmt.Sprint("/sessions/", row["id"])})
		if i == 0 {
			c.XTicks = append(c.XTicks, tick{c.Left, day, "start"})
		} else if xs[i] == last {
			c.XTicks = append(c.XTicks, tick{c.Right, day, "end"})
		}
	}
	if len(xs) < 3 {
		return t
	}
	base, slope := stat.LinearRegression(xs, ys, nil, false)
	var fitted []float64
	for _, x := range xs {
		fitted = append(fitted, base+slope*x)
	}
	c.Trend, t.Summary = c.path(xs, fitted), "No clear trend"
	if significant(xs, ys) {
		t.Class, t.Summary = "failed", "Getting worse"
		if slope*better > 0 {
			t.Class, t.Summary = "passed", "Improving"
		}
		t.Summary += fmt.Sprintf(": %s%s%s a drive", map[bool]string{true: "+", false: "−"}[slope > 0], fixed(map[bool]int{true: 2, false: 1}[math.Abs(slope) < 1], math.Abs(slope)), unit)
	}
	return t
}

// significant reports whether chance would give such a slope less than one time in
// ten, by Student's t-test. Nobody should be told of a trend that is noise.
func significant(xs, ys []float64) bool {
	r, freedom := math.Abs(stat.Correlation(xs, ys, nil)), float64(len(xs)-2)
	return r*math.Sqrt(freedom/max(1-r*r, 1e-12)) > distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.95)
}

// compareFaults finds weaknesses, which are the driver's most frequent faults,
// and strengths, which are those that drivers at large make twice as often.
func (d *driver) compareFaults(own, all []catalog.Row) {
	for _, row := range own {
		h := habit{Kind: fmt.Sprint(row["fault"]), Drives: row.Int("sessions"), Checked: row.Int("checked")}
		h.Share, _ = number(row["share"])
		if i := slices.IndexFunc(all, func(other catalog.Row) bool { return other["fault"] == h.Kind }); i >= 0 {
			h.AllShare, _ = number(all[i]["share"])
		}
		if h.Share <= h.AllShare/2 {
			d.Strengths = append(d.Strengths, h)
		} else {
			d.Weaknesses = append(d.Weaknesses, h)
		}
	}
	slices.SortStableFunc(d.Strengths, func(a, b habit) int { return cmp.Compare(b.AllShare-b.Share, a.AllShare-a.Share) })
	slices.SortStableFunc(d.Weaknesses, func(a, b habit) int { return cmp.Compare(b.Share, a.Share) })
	d.Strengths, d.Weaknesses = d.Strengths[:min(len(d.Strengths), 5)], d.Weaknesses[:min(len(d.Weaknesses), 5)]
}

// rank places the driver by mean score. Equal scores share a place.
func (d *driver) rank(drivers []catalog.Row) {
	own, scored := number(d.Totals["mean_score"])
	if !scored {
		return
	}
	d.Rank = 1
	for _, row := range drivers {
		if score, ok := number(row["mean_score"]); ok && row["driver"] != "" {
			if d.Ranked++; score > own {
				d.Rank++
			}
			if row["driver"] != d.Name {
				d.Standing = append(d.Standing, dot{X: score})
			}
		}
	}
	d.Standing = append(d.Standing, dot{X: own, Class: "own"})
}
