package pages

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/params"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// This file has the filter that the lists of drives share: a form whose whole state is in the address.

// filterForm is the filter of a page, and its other fields, as they were typed.
type filterForm struct {
	Path  string
	Query url.Values
	// Mistakes has what is wrong in the form, by the name of the field, or else under "filter".
	Mistakes map[string]string
	// Menus are the filter's menus, and Metadata the suggestions for its metadata.
	Menus    []filterMenu
	Metadata []string
	// Chips are the conditions of the filter that have no field.
	Chips []filterChip
	// Conditions has every condition in words.
	Conditions []string
	// Cleared is the address of the page with no filter.
	Cleared string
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
	Name, Value, Label string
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

// readFilter reads a page's address as a T. It ignores the parameters that T lacks, and the empty
// fields that a form sends. If any other cannot be read, the form has that as a mistake.
func readFilter[T any](r *http.Request) (*filterForm, T) {
	query, err := params.Known[T](r.URL.RawQuery)
	for name, values := range query {
		query[name] = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	}
	for _, typed := range []string{"q", "from", "to", "when", "for", "study"} {
		query[typed] = slices.DeleteFunc(query[typed], func(value string) bool { return strings.TrimSpace(value) == "" })
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 0 })

	f := &filterForm{Path: r.URL.Path, Query: query, Mistakes: map[string]string{}}
	var asked T
	if err == nil {
		asked, err = params.FromQuery[T](query)
	}
	if err != nil {
		f.noteInFilter(err)
	}
	return f, asked
}

// checkDownload refuses the address of a file if any of it was not understood. A file has no
// form to show which filter it has, so a mistyped one must not be ignored.
func checkDownload[T any](r *http.Request) error {
	query := r.URL.Query()
	if query.Get("download") == "" {
		return nil
	}
	if err := params.CheckNames[T](r.URL.RawQuery); err != nil {
		return err
	}
	_, err := params.FromQuery[T](query)
	return err
}

// tidyAddress sends a browser to the address without its empty fields, and reports whether it had any.
func (f *filterForm) tidyAddress(w http.ResponseWriter, r *http.Request) bool {
	hasEmptyField := strings.Contains(r.URL.RawQuery+"&", "=&")
	if !wantsPage(r) || !hasEmptyField || f.hasMistakes() {
		return false
	}
	http.Redirect(w, r, f.With(), http.StatusSeeOther)
	return true
}

// changed returns the query of a list's first page, with some parameters changed. They
// are given as names and values in turn. An empty value removes one.
func (f *filterForm) changed(pairs ...string) url.Values {
	query := maps.Clone(f.Query)
	query.Del("after")
	query.Del("cursor")
	for pair := range slices.Chunk(pairs, 2) {
		query.Del(pair[0])
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return query
}

// With returns the page's address with some parameters changed, as changed takes them.
func (f *filterForm) With(pairs ...string) string { return addressOf(f.Path, f.changed(pairs...)) }

func addressOf(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// note keeps an error that the user can mend for the form to show beside a field, and
// returns any other. An error of the filter is shown beside that.
func (f *filterForm) note(field string, err error) error {
	switch {
	case errors.Is(err, catalog.ErrQuery):
		f.noteInFilter(err)
	case errors.Is(err, study.ErrMistake):
		f.Mistakes[field] = strings.TrimPrefix(err.Error(), field+": ")
	default:
		return err
	}
	return nil
}

// noteInFilter takes an error whose text starts with the name of its parameter.
func (f *filterForm) noteInFilter(err error) {
	name, reason, _ := strings.Cut(err.Error(), ": ")
	switch name {
	case "from", "to":
		reason = strings.Replace(reason, "is before from", "is before “From”", 1)
		if strings.HasPrefix(reason, "is ") {
			reason = "“" + sentence(name) + "” " + reason
		}
		f.Mistakes[name] = reason + "."
	case "sort", "limit", "cursor":
		// These have no field, so the form would otherwise send the same mistake again.
		f.Query.Del(name)
		f.Mistakes["filter"] = err.Error()
	default:
		f.Mistakes["filter"] = err.Error()
	}
}

func (f *filterForm) hasMistakes() bool { return len(f.Mistakes) > 0 }

// status is that of the page which shows the form.
func (f *filterForm) status() int {
	if f.hasMistakes() {
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// Carried returns the parameters beside the filter's that the form keeps.
func (*filterForm) Carried() []string { return []string{"sort", "limit"} }

// dayField is the field From or To.
type dayField struct{ Name, Type, Value, Mistake string }

// Days returns both fields. One that holds more than a day is a field for text, since a
// browser would empty a field for a date.
func (f *filterForm) Days() []dayField {
	var fields []dayField
	for _, name := range []string{"from", "to"} {
		field := dayField{Name: name, Type: "date", Value: f.Query.Get(name), Mistake: f.Mistakes[name]}
		if _, err := time.Parse(time.DateOnly, field.Value); err != nil && field.Value != "" {
			field.Type = "text"
		}
		fields = append(fields, field)
	}
	return fields
}

// fillFilter lays out the filter, with any menus that the page has added. fixed are the names that the page itself stands for.
func (s *server) fillFilter(ctx context.Context, f *filterForm, fixed ...string) error {
	a := s.audienceOf(ctx)
	menus, err := s.filterMenus(ctx, a)
	if err != nil {
		return err
	}
	// fields has how many values of each name the form shows. The others become chips.
	fields := map[string]int{"from": 1, "to": 1, "q": 1}
	var shown []filterMenu
	for _, menu := range append(menus, f.Menus...) {
		chosen := f.Query.Get(menu.Name)
		if menu.Name == "driver" {
			chosen = a.NameDriver(chosen).Name
		}
		if len(menu.Options) > 0 && !slices.Contains(fixed, menu.Name) {
			menu.Options = selecting(menu.Options, chosen)
			fields[menu.Name] = 1
			shown = append(shown, menu)
		}
	}
	f.Menus = shown

	cleared := f.changed()
	for _, param := range params.Of(reflect.TypeFor[catalog.Filter]()) {
		if !slices.Contains(fixed, param.Name) {
			f.addConditions(a, param.Name, fields[param.Name])
			cleared.Del(param.Name)
		}
	}
	f.Cleared = addressOf(f.Path, cleared)
	f.Metadata, err = s.Catalog.MetadataChoices(ctx)
	return err
}

// addConditions puts a parameter's values into words, and makes a chip of each that has no field.
func (f *filterForm) addConditions(a audience, name string, fields int) {
	values := f.Query[name]
	for i, value := range values {
		label := a.conditionLabel(name, value)
		f.Conditions = append(f.Conditions, label)
		if i >= fields {
			without := f.changed()
			without[name] = slices.Delete(slices.Clone(values), i, i+1)
			f.Chips = append(f.Chips, filterChip{Name: name, Value: value, Label: label, Without: addressOf(f.Path, without)})
		}
	}
}
