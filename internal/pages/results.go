package pages

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/perf"
)

// shownFaults is how many of the commonest kinds of fault the results page lists.
const shownFaults = 5

// resultsView is a page of the list of sessions, with the totals of all that meet its filter.
type resultsView struct {
	*filterForm
	// FirstDrive is set when there is no session at all.
	FirstDrive *firstDrive
	catalog.Page
	Totals     catalog.Row
	Faults     []catalog.Row
	NoDriver   int64    // how many sessions have no driver, whatever the filter
	Unreadable []string // the ids of damaged sessions
	// Courses are those of the one person whom a token is limited to.
	Courses []courseSummary
	// Measures are all that the table can be sorted by, and MeasureColumns those that it shows.
	Measures       []perf.Definition
	MeasureColumns []measureColumn
	// HasDrivers and HasRigs say that the table has those columns.
	HasDrivers, HasRigs bool
	// shared is the metadata that all the drives on this page have alike.
	shared map[string]string
	// Import is nil for a user who may not send drives. Its fields suggest the knownNames.
	Import *importView
	knownNames
}

func (s *server) resultsPage(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	form, query := readFilter[catalog.Query](r)
	if form.tidyAddress(w, r) {
		return nil
	}
	v := resultsView{filterForm: form, Unreadable: s.unreadableIDs(ctx)}
	if !form.hasMistakes() {
		if err := form.note("filter", s.fillResults(ctx, &v, query)); err != nil {
			return err
		}
	}
	if query.IsEmpty() && !form.hasMistakes() && v.Totals.Int("sessions") == 0 {
		v.FirstDrive = s.firstDriveFor(r)
	}
	if err := s.fillControls(ctx, &v); err != nil {
		return err
	}
	a := s.audienceOf(ctx)
	person := a.OnlyPerson()
	v.HasDrivers = person == nil
	if person != nil {
		var err error
		if v.Courses, err = s.courseSummaries(ctx, a.people, *person); err != nil {
			return err
		}
	}
	return s.renderStatus(w, r, form.status(), "results", "Results", v)
}

func (s *server) fillResults(ctx context.Context, v *resultsView, query catalog.Query) (err error) {
	v.Page, err = s.Catalog.List(ctx, query)
	if err != nil {
		return err
	}
	v.Measures, err = s.Catalog.Measures(ctx)
	if err != nil {
		return err
	}
	v.MeasureColumns = v.measureColumns()
	v.shared = sharedMetadata(v.Items)
	return s.fillTotals(ctx, v, query.Filter)
}

func (s *server) fillTotals(ctx context.Context, v *resultsView, filter catalog.Filter) error {
	totals, err := s.Catalog.Aggregate(ctx, catalog.All, filter)
	if err != nil {
		return err
	}
	v.Totals = totals.Items[0]

	noDriver, err := s.Catalog.Aggregate(ctx, catalog.All, catalog.Filter{NoDriver: new(true)})
	if err != nil {
		return err
	}
	v.NoDriver = noDriver.Items[0].Int("sessions")

	faults, err := s.Catalog.Aggregate(ctx, catalog.ByFault, filter)
	if err != nil {
		return err
	}
	made := slices.DeleteFunc(faults.Items, func(row catalog.Row) bool { return row.Int("faults") == 0 })
	v.Faults = made[:min(len(made), shownFaults)]
	return nil
}

// fillControls lays out the filter and the import.
func (s *server) fillControls(ctx context.Context, v *resultsView) (err error) {
	statuses := filterMenu{Name: "status", Label: "Status"}
	for _, status := range []string{"complete", "interrupted", "recording", "deleted"} {
		statuses.Options = append(statuses.Options, option{Value: status, Label: sentence(status)})
	}
	v.Menus = []filterMenu{statuses}
	if err := s.fillFilter(ctx, v.filterForm); err != nil {
		return err
	}
	v.HasRigs = slices.ContainsFunc(v.Menus, func(menu filterMenu) bool { return menu.Name == "rig" })

	v.Import, err = importViewFor(api.UserOf(ctx).Role)
	if err != nil || v.Import == nil {
		return err
	}
	v.knownNames, err = s.knownNames(ctx)
	return err
}

// courseSummary is how far a person is with one course.
type courseSummary struct {
	Name          string
	Done, Lessons int
	// Next is the scenario of the first lesson that is not done.
	Next string
}

func (s *server) courseSummaries(ctx context.Context, people *roster.Roster, person roster.Person) ([]courseSummary, error) {
	attempts, err := s.Catalog.Attempts(ctx, catalog.Filter{People: []string{person.ID}})
	if err != nil {
		return nil, err
	}
	var summaries []courseSummary
	for _, id := range person.Classes {
		class, _ := people.Class(id)
		course, found := people.Course(class.Course)
		if !found {
			continue
		}
		summary := courseSummary{Name: course.Name, Lessons: len(course.Lessons)}
		for _, lesson := range course.Progress(attempts[person.ID]).Lessons {
			if lesson.DoneBy != nil {
				summary.Done++
			} else if summary.Next == "" {
				summary.Next = lesson.Scenario
			}
		}
		if !slices.Contains(summaries, summary) {
			summaries = append(summaries, summary)
		}
	}
	return summaries, nil
}

// CSV returns the address of the table as a file.
func (v resultsView) CSV() string {
	return addressOf(api.Prefix+"/sessions", v.changed("format", "csv", "limit", ""))
}

// Downloads returns the exports of the sessions that are shown.
func (v resultsView) Downloads() []downloadRow {
	return downloads(addressOf("", v.changed("sort", "", "limit", "")))
}

// onlyMetadata returns the address of the drives shown that have one value for a key.
func (v resultsView) onlyMetadata(key, value string) string {
	query := v.changed()
	others := slices.DeleteFunc(slices.Clone(query["meta"]), func(pair string) bool { return strings.HasPrefix(pair, key+"=") })
	query["meta"] = append(others, key+"="+value)
	return addressOf(v.Path, query)
}
