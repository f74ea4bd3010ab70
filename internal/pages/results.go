package pages

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/perf"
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
	Drivers, Scenarios, Rigs, Tags, Metadata []string
	// Measures are all that the table can be sorted by, and MeasureColumns those that it shows.
	Measures       []perf.Definition
	MeasureColumns []measureColumn
	// shared is the metadata that all the drives on this page have alike.
	shared map[string]string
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
	v.MeasureColumns = v.measureColumns()
	v.shared = sharedMetadata(v.Items)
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
	var err error
	v.Metadata, err = s.Catalog.MetadataChoices(ctx)
	if err != nil {
		return err
	}
	v.Measures, err = s.Catalog.Measures(ctx)
	return err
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
	for name, values := range query {
		query[name] = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 0 })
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

// MetadataFilters returns the filter's conditions on the metadata, each with a link that takes it away.
func (v resultsView) MetadataFilters() []metadataLink {
	var links []metadataLink
	for _, pair := range v.Query["meta"] {
		if key, value, ok := strings.Cut(pair, "="); ok {
			others := slices.DeleteFunc(slices.Clone(v.Query["meta"]), func(other string) bool { return other == pair })
			links = append(links, metadataLink{Key: key, Value: value, URL: v.withMetadata(others)})
		}
	}
	return links
}

// onlyMetadata returns the address of the drives shown that have one value for a key.
func (v resultsView) onlyMetadata(key, value string) string {
	others := slices.DeleteFunc(slices.Clone(v.Query["meta"]), func(pair string) bool { return strings.HasPrefix(pair, key+"=") })
	return v.withMetadata(append(others, key+"="+value))
}

func (v resultsView) withMetadata(pairs []string) string {
	v.Query = maps.Clone(v.Query)
	v.Query["meta"] = pairs
	return v.With()
}

// Statuses returns the choices of the form's menu.
func (resultsView) Statuses() []string {
	return []string{"complete", "interrupted", "recording", "deleted"}
}

// Carried returns the parameters that the form has no field for, and keeps.
func (resultsView) Carried() []string {
	return []string{"fault", "meta", "no_driver", "no_scenario", "no_rig", "sort", "limit"}
}
