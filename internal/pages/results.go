package pages

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/params"
)

type results struct {
	Query    url.Values
	Filtered bool
	// Empty is set when there is no session at all.
	Empty bool
	catalog.Page
	Totals                   catalog.Row
	Faults                   []catalog.Row
	NoDriver                 int64
	Unreadable               []string
	Drivers, Scenarios, Tags []string
}

func (s *server) resultsPage(w http.ResponseWriter, r *http.Request) (err error) {
	if err := params.CheckNames[catalog.Query](r.URL.RawQuery); err != nil {
		return err
	}
	p := results{Query: r.URL.Query(), Unreadable: slices.Sorted(maps.Keys(s.Catalog.Unreadable()))}
	if tidy := p.With(); len(tidy) < len(r.URL.RequestURI()) && strings.Contains(r.URL.RawQuery+"&", "=&") {
		http.Redirect(w, r, tidy, http.StatusSeeOther) // a form sends its empty fields too
		return nil
	}
	query, err := params.FromQuery[catalog.Query](p.Query)
	if err != nil {
		return err
	}
	if p.Page, err = s.Catalog.List(r.Context(), query); err != nil {
		return err
	}
	sum := func(by catalog.Grouping, filter catalog.Filter) []catalog.Row {
		table, sumErr := s.Catalog.Aggregate(r.Context(), by, filter)
		err = cmp.Or(err, sumErr)
		return table.Items
	}
	choices := func(field string) []string {
		values, choicesErr := s.Catalog.Choices(r.Context(), field)
		err = cmp.Or(err, choicesErr)
		return slices.Compact(slices.Sorted(slices.Values(append(values, p.Query[field]...))))
	}
	totals, noDriver := sum(catalog.All, query.Filter), sum(catalog.All, catalog.Filter{NoDriver: new(true)})
	p.Faults = slices.DeleteFunc(sum(catalog.ByFault, query.Filter), func(row catalog.Row) bool { return row.Int("faults") == 0 })
	if p.Drivers, p.Scenarios, p.Tags = choices("driver"), choices("scenario"), choices("tag"); err != nil {
		return err
	}
	p.Totals, p.NoDriver, p.Faults = totals[0], noDriver[0].Int("sessions"), p.Faults[:min(len(p.Faults), 5)]
	p.Filtered = !query.IsEmpty()
	p.Empty = !p.Filtered && p.Totals.Int("sessions") == 0
	return s.render(w, r, "results", "Results", p)
}

func (p results) query(pairs ...string) string {
	v := url.Values{}
	for name, values := range p.Query {
		v[name] = values
	}
	v.Del("cursor")
	for i := 0; i < len(pairs); i += 2 {
		v.Set(pairs[i], pairs[i+1])
	}
	maps.DeleteFunc(v, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return strings.TrimSuffix("?"+v.Encode(), "?")
}

// With returns the address of the first page with some parameters changed. An
// empty value removes one.
func (p results) With(pairs ...string) string { return "/" + p.query(pairs...) }

// CSV returns the address of the table as a file.
func (p results) CSV() string {
	return api.Prefix + "/sessions" + p.query("format", "csv", "limit", "")
}

// Downloads returns the exports of the sessions that are shown.
func (p results) Downloads() []downloadRow { return downloads(p.query("sort", "", "limit", "")) }

type heading struct {
	Label, URL, Class string
	// Order is the value of aria-sort.
	Order string
}

// Headings returns the table's columns, each with a link that sorts by it.
func (p results) Headings() (out []heading) {
	sort := cmp.Or(p.Query.Get("sort"), "-started_at")
	for _, c := range [][3]string{
		{"started_at", "Date", ""}, {"name", "Drive", ""}, {"driver", "Driver", ""}, {"scenario", "Scenario", ""}, {"verdict", "Result", ""},
		{"score", "Score", "num"}, {"faults", "Faults", "num"}, {"reaction_time_s", "Reaction", "num"},
		{"max_speed_mps", "Top speed", "num wide"}, {"completion_time_s", "Time", "num wide"},
	} {
		h := heading{Label: c[1], URL: p.With("sort", c[0]), Class: c[2], Order: "none"}
		switch {
		case sort == "-"+c[0]:
			h.Order = "descending"
		case sort == c[0]:
			h.Order, h.URL = "ascending", p.With("sort", "-"+c[0])
		case c[2] != "":
			h.URL = p.With("sort", "-"+c[0])
		}
		out = append(out, h)
	}
	return out
}

type downloadRow struct {
	Table string
	Links [][2]string // label and address
}

// downloads lists every table for a query that is empty or starts with "?".
func downloads(query string) (rows []downloadRow) {
	if query = cmp.Or(query, "?"); query != "?" {
		query += "&"
	}
	for _, table := range export.Tables() {
		row, address := downloadRow{Table: table}, api.Prefix+"/export/"+table+query
		if table == export.Process {
			continue
		} else if table == "resampled" {
			row.Table, address = "resampled, 10 Hz", address+"rate=10&"
		}
		for _, format := range [][2]string{{"Parquet", export.Parquet}, {"CSV", export.CSV}, {"JSON Lines", export.JSON}} {
			row.Links = append(row.Links, [2]string{format[0], address + "format=" + format[1]})
		}
		rows = append(rows, row)
	}
	return rows
}

// Statuses returns the choices of the form's menu.
func (results) Statuses() []string {
	return []string{"complete", "interrupted", "recording", "deleted"}
}

// Carried returns the parameters that the form has no field for, and keeps.
func (results) Carried() []string {
	return []string{"fault", "no_driver", "no_scenario", "sort", "limit"}
}
