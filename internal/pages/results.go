package pages

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/params"
)

// shownFaults is how many of the commonest kinds of fault the results page lists.
const shownFaults = 5

// resultsView is a page of the list of sessions, with the totals of all that meet its filter.
type resultsView struct {
	Query    url.Values
	Filtered bool
	// Empty is set when there is no session at all.
	Empty bool
	catalog.Page
	Totals     catalog.Row
	Faults     []catalog.Row
	NoDriver   int64    // how many sessions have no driver, whatever the filter
	Unreadable []string // the ids of damaged sessions
	// These are the choices of the filter's menus.
	Drivers, Scenarios, Rigs, Tags []string
	// Import is nil for a user who may not send drives.
	Import *importView
}

func (s *server) resultsPage(w http.ResponseWriter, r *http.Request) error {
	if err := params.CheckNames[catalog.Query](r.URL.RawQuery); err != nil {
		return err
	}
	v := resultsView{Query: r.URL.Query(), Unreadable: slices.Sorted(maps.Keys(s.Catalog.Unreadable()))}

	// A form sends its empty fields too, and the address reads better without them.
	hasEmptyField := strings.Contains(r.URL.RawQuery+"&", "=&")
	tidy := v.With()
	if hasEmptyField && len(tidy) < len(r.URL.RequestURI()) {
		http.Redirect(w, r, tidy, http.StatusSeeOther)
		return nil
	}

	query, err := params.FromQuery[catalog.Query](v.Query)
	if err != nil {
		return err
	}
	v.Page, err = s.Catalog.List(r.Context(), query)
	if err != nil {
		return err
	}
	if err := s.fillTotals(r.Context(), &v, query.Filter); err != nil {
		return err
	}
	if err := s.fillMenus(r.Context(), &v); err != nil {
		return err
	}
	v.Import, err = importViewFor(api.UserOf(r.Context()).Role)
	if err != nil {
		return err
	}
	v.Filtered = !query.IsEmpty()
	v.Empty = !v.Filtered && v.Totals.Int("sessions") == 0
	return s.render(w, r, "results", "Results", v)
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

// fillMenus offers the values that sessions have, and any that the query already names.
func (s *server) fillMenus(ctx context.Context, v *resultsView) error {
	menus := []struct {
		field   string
		choices *[]string
	}{
		{"driver", &v.Drivers},
		{"scenario", &v.Scenarios},
		{"rig", &v.Rigs},
		{"tag", &v.Tags},
	}
	for _, menu := range menus {
		known, err := s.Catalog.Choices(ctx, menu.field)
		if err != nil {
			return err
		}
		choices := slices.Concat(known, v.Query[menu.field])
		slices.Sort(choices)
		*menu.choices = slices.Compact(choices)
	}
	return nil
}

// query returns the page's query with no cursor and with some parameters changed,
// which are given as names and values in turn. It is empty or starts with "?".
func (v resultsView) query(pairs ...string) string {
	query := url.Values{}
	maps.Copy(query, v.Query)
	query.Del("cursor")
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	if len(query) == 0 {
		return ""
	}
	return "?" + query.Encode()
}

// With returns the address of the first page with some parameters changed. An
// empty value removes one.
func (v resultsView) With(pairs ...string) string { return "/" + v.query(pairs...) }

// CSV returns the address of the table as a file.
func (v resultsView) CSV() string {
	return api.Prefix + "/sessions" + v.query("format", "csv", "limit", "")
}

// Downloads returns the exports of the sessions that are shown.
func (v resultsView) Downloads() []downloadRow { return downloads(v.query("sort", "", "limit", "")) }

type heading struct {
	Label, URL, Class string
	// Order is the value of aria-sort.
	Order string
}

// resultColumn is a column of the table of results.
type resultColumn struct {
	field, label, class string
	// descendingFirst says that the first click on its heading puts the largest at the top.
	descendingFirst bool
}

var resultColumns = []resultColumn{
	{field: "started_at", label: "Date"},
	{field: "name", label: "Drive"},
	{field: "driver", label: "Driver"},
	{field: "scenario", label: "Scenario"},
	{field: "rig", label: "Rig"},
	{field: "verdict", label: "Result"},
	{field: "score", label: "Score", class: "num", descendingFirst: true},
	{field: "faults", label: "Faults", class: "num", descendingFirst: true},
	{field: "reaction_time_s", label: "Reaction", class: "num", descendingFirst: true},
	{field: "max_speed_mps", label: "Top speed", class: "num wide", descendingFirst: true},
	{field: "completion_time_s", label: "Time", class: "num wide", descendingFirst: true},
}

// Headings returns the table's columns, each with a link that sorts by it, or that reverses the order if it is sorted so.
func (v resultsView) Headings() []heading {
	sort := cmp.Or(v.Query.Get("sort"), "-started_at")
	var headings []heading
	for _, c := range resultColumns {
		if c.field == "rig" && len(v.Rigs) == 0 {
			continue
		}
		ascending := c.field
		descending := "-" + c.field
		order := "none"
		next := ascending
		switch {
		case sort == descending:
			order = "descending"
		case sort == ascending:
			order = "ascending"
			next = descending
		case c.descendingFirst:
			next = descending
		}
		headings = append(headings, heading{Label: c.label, URL: v.With("sort", next), Class: c.class, Order: order})
	}
	return headings
}

// Statuses returns the choices of the form's menu.
func (resultsView) Statuses() []string {
	return []string{"complete", "interrupted", "recording", "deleted"}
}

// Carried returns the parameters that the form has no field for, and keeps.
func (resultsView) Carried() []string {
	return []string{"fault", "meta", "no_driver", "no_scenario", "no_rig", "sort", "limit"}
}
