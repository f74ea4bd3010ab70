package catalog

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/perf"
)

// ErrQuery marks an error in a query's parameters. Its text names the one.
var ErrQuery = errors.New("bad query")

type queryError struct{ error }

func (queryError) Is(target error) bool { return target == ErrQuery }

func badParam(name, format string, args ...any) error {
	return queryError{fmt.Errorf(name+": "+format, args...)}
}

// Param describes one URL parameter.
type Param struct{ Name, Type, Doc string }

// FilterParams lists what ParseFilter reads.
var FilterParams = []Param{
	{"driver", "array", "Any of these drivers"},
	{"no_driver", "boolean", "Only drives with no driver"},
	{"scenario", "array", "Any of these scenarios"},
	{"no_scenario", "boolean", "Only drives with no scenario"},
	{"tag", "array", "All of these tags, such as passed or failed"},
	{"status", "array", "Any of recording, complete, interrupted and deleted; the default is all but deleted"},
	{"fault", "string", "Only drives with a fault of this kind"},
	{"from", "string", "Started on or after this day (2026-01-05) or RFC 3339 time"},
	{"to", "string", "Started on or before this day or RFC 3339 time"},
	{"q", "string", "Text in the id, name, driver or scenario, in any case"},
}

// given returns a parameter's values. Forms send an empty one for no choice.
func given(v url.Values, name string) []string {
	return slices.DeleteFunc(slices.Clone(v[name]), func(s string) bool { return s == "" })
}

// HasFilter reports whether v has any of the FilterParams.
func HasFilter(v url.Values) bool {
	return slices.ContainsFunc(FilterParams, func(p Param) bool { return len(given(v, p.Name)) > 0 })
}

// Filter chooses sessions. Users' text reaches SQL only as its arguments.
type Filter struct {
	conditions []string
	args       []any
}

func (f Filter) and(condition string, args ...any) Filter {
	return Filter{append(slices.Clip(f.conditions), condition), append(slices.Clip(f.args), args...)}
}

func (f Filter) in(column string, values []string) Filter {
	if len(values) == 0 {
		return f
	}
	var args []any
	for _, v := range values {
		args = append(args, v)
	}
	return f.and(column+" IN (?"+strings.Repeat(", ?", len(values)-1)+")", args...)
}

func (f Filter) where() string {
	return " WHERE " + strings.Join(append([]string{"1"}, f.conditions...), " AND ")
}

// ParseFilter reads a filter from URL parameters.
func (c *Catalog) ParseFilter(v url.Values) (f Filter, err error) {
	for _, p := range FilterParams {
		if n := len(given(v, p.Name)); n > 1 && p.Type != "array" || n > 200 {
			return f, badParam(p.Name, "is given %d times", n)
		}
	}
	f = f.in("driver", given(v, "driver")).in("scenario", given(v, "scenario"))
	for _, column := range []string{"driver", "scenario"} {
		for _, text := range given(v, "no_"+column) {
			if only, err := strconv.ParseBool(text); err != nil {
				return f, badParam("no_"+column, "%.40q is not true or false", text)
			} else if only {
				f = f.and(column + " = ''")
			}
		}
	}
	for _, tag := range given(v, "tag") {
		if tag == perf.Passed || tag == perf.Failed {
			f = f.and("+verdict = ?", tag) // too common for its index to help
		} else {
			f = f.and("EXISTS (SELECT 1 FROM tags WHERE tag = ? AND tags.n = sessions.n)", tag)
		}
	}
	for _, kind := range given(v, "fault") {
		f = f.and("(instr(found, ?) OR instr(found, ?))", "{"+asJSON(kind)+":", ","+asJSON(kind)+":")
	}
	for _, text := range given(v, "q") {
		f = f.and("instr(search, ?)", strings.ToLower(text))
	}
	if f, err = f.status(given(v, "status")); err != nil {
		return f, err
	}
	return f.dates(v, c.zone)
}

func (f Filter) status(statuses []string) (Filter, error) {
	for _, s := range statuses {
		if !slices.Contains([]tacho.Status{tacho.Recording, tacho.Complete, tacho.Interrupted, tacho.Deleted}, tacho.Status(s)) {
			return f, badParam("status", "%.40q is not recording, complete, interrupted or deleted", s)
		}
	}
	if len(statuses) == 0 {
		return f.and("status != 'deleted'"), nil
	} else if slices.Contains(statuses, string(tacho.Complete)) {
		return f.in("+status", statuses), nil // too common for its index to help
	}
	return f.in("status", statuses), nil
}

func (f Filter) dates(v url.Values, zone *time.Location) (Filter, error) {
	var from time.Time
	for _, name := range []string{"from", "to"} {
		for _, text := range given(v, name) {
			t, err := time.ParseInLocation(time.DateOnly, text, zone)
			if err == nil && name == "to" {
				t = t.AddDate(0, 0, 1).Add(-time.Microsecond)
			} else if err != nil { // a + in a URL that was typed arrives as a space
				t, err = time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
			}
			switch {
			case err != nil:
				return f, badParam(name, "%.40q is not a day such as 2026-01-05 or a time such as 2026-01-05T09:00:00Z", text)
			case name == "from":
				f, from = f.and("started_at >= ?", t.UnixMicro()), t
			case t.Before(from):
				return f, badParam("to", "is before from")
			default:
				f = f.and("started_at <= ?", t.UnixMicro())
			}
		}
	}
	return f, nil
}
