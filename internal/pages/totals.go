package pages

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// totalsView is the list of drivers or of scenarios, with the totals of each.
type totalsView struct {
	*filterForm
	Rows []catalog.Row
	// FirstDrive is set when there is no session at all.
	FirstDrive *firstDrive
}

// totalsPage shows the template "drivers" or "scenarios".
func (s *server) totalsPage(w http.ResponseWriter, r *http.Request, form *filterForm, by catalog.Grouping, filter catalog.Filter) error {
	v := totalsView{filterForm: form}
	if !form.hasMistakes() {
		table, err := s.Catalog.Aggregate(r.Context(), by, filter)
		if err := form.note("filter", err); err != nil {
			return err
		}
		v.Rows = table.Items
		slices.SortStableFunc(v.Rows, func(a, b catalog.Row) int {
			return roster.CompareNames(fmt.Sprint(a[string(by)]), fmt.Sprint(b[string(by)]))
		})
	}
	if len(v.Rows) == 0 && filter.IsEmpty() && !form.hasMistakes() {
		v.FirstDrive = s.firstDriveFor(r)
	}
	if err := s.fillFilter(r.Context(), form); err != nil {
		return err
	}
	page := string(by) + "s"
	return s.renderStatus(w, r, form.status(), page, sentence(page), v)
}

// DriversCSV returns the address of the list of drivers as a file.
func (v totalsView) DriversCSV() string {
	return addressOf(api.Prefix+"/aggregates", v.changed("by", "driver", "format", "csv"))
}
