package pages

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/perf"
)

const (
	// chartedDrives is how many of a driver's latest drives the page shows.
	chartedDrives = 100
	// shownHabits is how many strengths it shows, and how many weaknesses.
	shownHabits = 5
)

// driverView is one driver's record on one scenario.
type driverView struct {
	namedDriver
	Scenario              string
	Scenarios             []catalog.Row // the totals of each scenario that the driver has driven
	Totals                catalog.Row   // those of this scenario
	Drives                []catalog.Row // newest first
	Trends                []trend
	Strengths, Weaknesses []habit
	// Rank is the driver's place among the Ranked drivers, or 0 if the driver has no score on the scenario.
	Rank, Ranked int
	// Standing has a dot at each ranked driver's pass rate, in percent. This driver's is the last.
	Standing []dot
	// MixedRules says that the scenario's drives were not all scored by the same rules.
	MixedRules bool
}

// habit is one kind of fault for one driver, beside all drivers.
type habit struct {
	Kind            string
	Drives, Checked int64
	// Failed counts the driver's failed drives that had it.
	Failed          int64
	Share, AllShare float64
	// Peers says whose AllShare is. It is "" where they are only the driver.
	Peers string
}

func (s *server) driversPage(w http.ResponseWriter, r *http.Request) error {
	if name := r.URL.Query().Get("name"); name != "" {
		return s.driverPage(w, r, name)
	}
	if person := s.audienceOf(r.Context()).OnlyPerson(); person != nil {
		return s.driverPage(w, r, person.ID) // There is nobody else to list.
	}
	form, filter := readFilter[catalog.Filter](r)
	if form.tidyAddress(w, r) {
		return nil
	}
	return s.totalsPage(w, r, form, catalog.ByDriver, filter)
}

func (s *server) driverPage(w http.ResponseWriter, r *http.Request, name string) error {
	scenarios, err := s.Catalog.Aggregate(r.Context(), catalog.ByScenario, catalog.Filter{Drivers: []string{name}})
	if err != nil {
		return err
	}
	driver := s.audienceOf(r.Context()).NameDriver(name)
	if len(scenarios.Items) == 0 && driver.IsPerson {
		return s.render(w, r, "driver", driver.Name, driverView{namedDriver: driver})
	}
	totals := chooseScenario(scenarios.Items, r.URL.Query()["scenario"])
	if totals == nil {
		return api.Problemf(http.StatusNotFound, "there is no such drive by the driver %.80q", name)
	}
	v := driverView{namedDriver: driver, Scenario: fmt.Sprint(totals["scenario"]), Scenarios: scenarios.Items, Totals: totals}
	if err := s.fillDriverView(r.Context(), &v); err != nil {
		return err
	}
	return s.render(w, r, "driver", v.Name, v)
}

// chooseScenario returns the row of the scenario asked for, or of the most driven if
// none is asked for. It returns nil if there is no such row.
func chooseScenario(rows []catalog.Row, asked []string) catalog.Row {
	if len(asked) > 0 {
		return findRow(rows, "scenario", asked[0])
	}
	var mostDriven catalog.Row
	for _, row := range rows {
		if row.Int("sessions") > mostDriven.Int("sessions") {
			mostDriven = row
		}
	}
	return mostDriven
}

// findRow returns the first row whose field has a value, or nil.
func findRow(rows []catalog.Row, field, value string) catalog.Row {
	for _, row := range rows {
		if row[field] == value {
			return row
		}
	}
	return nil
}

// fillDriverView adds the driver's drives on the view's scenario, and how they compare with everyone's.
func (s *server) fillDriverView(ctx context.Context, v *driverView) error {
	everyone := catalog.Filter{Scenarios: []string{v.Scenario}, NoScenario: new(v.Scenario == "")}
	own := everyone
	own.Drivers = []string{v.Name}

	drives, err := s.Catalog.List(ctx, catalog.Query{Filter: own, Limit: chartedDrives})
	if err != nil {
		return err
	}
	v.Drives = drives.Items
	for _, field := range trendFields {
		v.Trends = append(v.Trends, trendOf(field, v.Drives, s.Catalog.Zone()))
	}

	ownFaults, err := s.Catalog.Aggregate(ctx, catalog.ByFault, own)
	if err != nil {
		return err
	}
	allFaults, err := s.Catalog.Aggregate(ctx, catalog.ByFault, everyone)
	if err != nil {
		return err
	}
	failed := own
	failed.Tags = []string{perf.Failed}
	failedFaults, err := s.Catalog.Aggregate(ctx, catalog.ByFault, failed)
	if err != nil {
		return err
	}
	a := s.audienceOf(ctx)
	v.compareFaults(ownFaults.Items, failedFaults.Items, allFaults.Items, a.Peers())

	drivers, err := s.Catalog.Aggregate(ctx, catalog.ByDriver, everyone)
	if err != nil {
		return err
	}
	v.rank(drivers.Items, a.people)

	totals, err := s.Catalog.Aggregate(ctx, catalog.All, everyone)
	if err != nil {
		return err
	}
	v.MixedRules = totals.Items[0]["mixed_rules"] == true
	return nil
}

// compareFaults finds strengths, which are the faults that drivers at large make twice as often,
// and weaknesses, which are the rest. A fault in a drive that failed is always a weakness.
func (v *driverView) compareFaults(own, inFailed, all []catalog.Row, peers string) {
	var strengths, weaknesses []habit
	for _, row := range own {
		h := habit{Kind: fmt.Sprint(row["fault"]), Drives: row.Int("sessions"), Checked: row.Int("checked"), Peers: peers}
		h.Failed = findRow(inFailed, "fault", h.Kind).Int("sessions")
		// A share that is not known counts as 0.
		h.Share, _ = number(row["share"])
		h.AllShare, _ = number(findRow(all, "fault", h.Kind)["share"])
		if h.Failed == 0 && h.Share <= h.AllShare/2 {
			strengths = append(strengths, h)
		} else {
			weaknesses = append(weaknesses, h)
		}
	}
	slices.SortStableFunc(strengths, func(a, b habit) int { return cmp.Compare(b.AllShare-b.Share, a.AllShare-a.Share) })
	slices.SortStableFunc(weaknesses, func(a, b habit) int {
		return cmp.Or(cmp.Compare(b.Failed, a.Failed), cmp.Compare(b.Share, a.Share))
	})
	v.Strengths = strengths[:min(len(strengths), shownHabits)]
	v.Weaknesses = weaknesses[:min(len(weaknesses), shownHabits)]
}

// rank places the driver by pass rate, and then by mean score. The score alone would put
// first somebody who fails every drive on a critical fault. Equals share a place.
func (v *driverView) rank(drivers []catalog.Row, people *roster.Roster) {
	ownScore, scored := number(v.Totals["mean_score"])
	if !scored {
		return
	}
	ownRate, _ := number(v.Totals["pass_rate"])
	v.Rank = 1
	for _, row := range drivers {
		score, scored := number(row["mean_score"])
		if !scored || row["driver"] == "" {
			continue
		}
		rate, _ := number(row["pass_rate"])
		v.Ranked++
		if rate > ownRate || rate == ownRate && score > ownScore {
			v.Rank++
		}
		if people.Identity(fmt.Sprint(row["driver"])) != people.Identity(v.Name) {
			v.Standing = append(v.Standing, dot{X: 100 * rate})
		}
	}
	v.Standing = append(v.Standing, dot{X: 100 * ownRate, Class: "own"})
}
