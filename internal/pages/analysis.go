package pages

import (
	"context"
	"encoding/csv"
	"errors"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// This file has what the Scenario page and the Find page share: a form whose whole
// state is in the address, and tables as files.

// analysisForm is the filter and the study of a page, as they were typed.
type analysisForm struct {
	Path  string
	Query url.Values
	// Mistakes has what is wrong in the form, by the name of the field, or else under "filter".
	Mistakes map[string]string
	// Menus are the filter's menus, and Metadata the suggestions for its metadata.
	Menus    []filterMenu
	Metadata []string
	// Chips are the conditions of the filter that have no field.
	Chips []filterChip
}

type filterMenu struct {
	Name, Label string
	Options     []option
}

// option is a choice in a menu.
type option struct {
	Value, Label string
	Selected     bool
}

type filterChip struct {
	Name, Value string
	// Without is the address of the page without the condition.
	Without string
}

// optionsOf offers some values under their own names.
func optionsOf(values []string) []option {
	options := make([]option, len(values))
	for i, value := range values {
		options[i] = option{Value: value, Label: value}
	}
	return options
}

// selecting marks the chosen option. It adds one that is missing, so that a form keeps what it was sent.
func selecting(options []option, chosen string) []option {
	options = slices.Clone(options)
	if i := slices.IndexFunc(options, func(o option) bool { return o.Value == chosen }); i >= 0 {
		options[i].Selected = true
	} else if chosen != "" {
		options = append(options, option{Value: chosen, Label: chosen, Selected: true})
	}
	return options
}

// newAnalysisForm drops the empty fields that a form sends.
func newAnalysisForm(r *http.Request) *analysisForm {
	query := r.URL.Query()
	for name, values := range query {
		query[name] = slices.DeleteFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" })
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 0 })
	return &analysisForm{Path: r.URL.Path, Query: query, Mistakes: map[string]string{}}
}

// tidyAddress sends a browser to the address without its empty fields, and reports whether it had any.
func (f *analysisForm) tidyAddress(w http.ResponseWriter, r *http.Request) bool {
	isUntidy := wantsPage(r) && strings.Contains(r.URL.RawQuery+"&", "=&")
	if isUntidy {
		http.Redirect(w, r, f.With(), http.StatusSeeOther)
	}
	return isUntidy
}

// With returns the page's address with some parameters changed, which are given as
// names and values in turn. An empty value removes one. It starts from the first page of a list.
func (f *analysisForm) With(pairs ...string) string {
	query := maps.Clone(f.Query)
	query.Del("after")
	for pair := range slices.Chunk(pairs, 2) {
		query.Del(pair[0])
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return addressOf(f.Path, query)
}

func addressOf(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// fillFilter lays out the filter. fixed are the names that the page itself stands for.
func (s *server) fillFilter(ctx context.Context, f *analysisForm, fixed ...string) error {
	// fields has how many values of each name the form shows. The others become chips.
	fields := map[string]int{"from": 1, "to": 1, "q": 1}
	for _, name := range fixed {
		fields[name] = len(f.Query[name])
	}
	for _, menu := range []filterMenu{
		{Name: "scenario", Label: "Scenario"}, {Name: "driver", Label: "Driver"},
		{Name: "rig", Label: "Rig"}, {Name: "tag", Label: "Result or tag"},
	} {
		if slices.Contains(fixed, menu.Name) {
			continue
		}
		choices, err := s.Catalog.Choices(ctx, menu.Name)
		if err != nil {
			return err
		}
		if menu.Options = selecting(optionsOf(choices), f.Query.Get(menu.Name)); len(menu.Options) > 0 {
			f.Menus = append(f.Menus, menu)
			fields[menu.Name] = 1
		}
	}
	for _, param := range params.Of(reflect.TypeFor[catalog.Filter]()) {
		values := f.Query[param.Name]
		for i := fields[param.Name]; i < len(values); i++ {
			without := maps.Clone(f.Query)
			without.Del("after")
			without[param.Name] = slices.Delete(slices.Clone(values), i, i+1)
			f.Chips = append(f.Chips, filterChip{Name: param.Name, Value: values[i], Without: addressOf(f.Path, without)})
		}
	}
	var err error
	f.Metadata, err = s.Catalog.MetadataChoices(ctx)
	return err
}

// note keeps an error that the user can mend for the form to show beside a field, and
// returns any other. An error of the filter is shown beside that.
func (f *analysisForm) note(field string, err error) error {
	switch {
	case errors.Is(err, catalog.ErrQuery):
		f.Mistakes["filter"] = err.Error()
	case errors.Is(err, study.ErrMistake):
		f.Mistakes[field] = strings.TrimPrefix(err.Error(), field+": ")
	default:
		return err
	}
	return nil
}

// parseStudy undoes the line ends of a browser's form, so that a file's size is its own.
func parseStudy(text string) (*study.Study, error) {
	return study.Parse(strings.ReplaceAll(text, "\r\n", "\n"))
}

// status is that of the page which shows the form.
func (f *analysisForm) status() int {
	if len(f.Mistakes) > 0 {
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// unreadableWarnings tells of the sessions of which nobody can say whether they meet a filter.
func (s *server) unreadableWarnings() []string {
	const maxNamed = 10
	ids := slices.Sorted(maps.Keys(s.Catalog.Unreadable()))
	if len(ids) == 0 {
		return nil
	}
	named := strings.Join(ids[:min(len(ids), maxNamed)], ", ")
	return []string{"some sessions cannot be read, and are left out, among them " + named}
}

// setWarnings tells a program what a download leaves out, as the API does.
func setWarnings(w http.ResponseWriter, warnings []string) {
	for _, warning := range warnings {
		w.Header().Add(api.WarningHeader, url.QueryEscape(warning))
	}
}

func setDownload(w http.ResponseWriter, mediaType, fileName string) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName}))
}

// csvFile is an answer that is a table. A write fails only if the client has gone.
type csvFile struct{ out *csv.Writer }

// startCSV writes the header. The caller calls finish after the rows.
func startCSV(w http.ResponseWriter, name string, header ...any) csvFile {
	setDownload(w, "text/csv", name+".csv")
	file := csvFile{csv.NewWriter(w)}
	file.row(header...)
	return file
}

// row takes texts, numbers, and nil for an empty cell.
func (f csvFile) row(cells ...any) {
	record := make([]string, len(cells))
	for i, cell := range cells {
		if text, isText := cell.(string); isText {
			record[i] = export.CellText(text)
		} else if value, isNumber := number(cell); isNumber {
			record[i] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	_ = f.out.Write(record)
}

func (f csvFile) finish() { f.out.Flush() }
