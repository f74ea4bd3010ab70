package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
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
	// leads are queries that each give, from an index, a superset of the rows.
	leads []lead
	// wide is set if it reads a column that the aggregates' indexes lack.
	wide bool
}

type lead struct {
	query string
	args  []any
}

func (f Filter) and(condition string, args ...any) Filter {
	f.conditions, f.args = append(slices.Clip(f.conditions), condition), append(slices.Clip(f.args), args...)
	return f
}

// indexed is and, for a condition that a column's index can find the rows of.
func (f Filter) indexed(column, condition string, args ...any) Filter {
	f.leads = append(slices.Clip(f.leads), lead{fmt.Sprintf("SELECT n FROM sessions INDEXED BY by_%s WHERE %[1]s %s", column, condition), args})
	return f.and(column+" "+condition, args...)
}

func (f Filter) in(column string, values []string) Filter {
	if len(values) == 0 {
		return f
	}
	var args []any
	for _, v := range values {
		args = append(args, v)
	}
	return f.indexed(column, "IN (?"+strings.Repeat(", ?", len(values)-1)+")", args...)
}

// fewRows is how many rows are quicker to fetch and sort than to find along
// another index.
const fewRows = 2000

// from returns the FROM and WHERE of a query that reads along index, or reads
// just the rows of a condition that few sessions meet. The plan is not left to
// SQLite, whose statistics cannot tell a rare driver or tag from a common one.
func (f Filter) from(ctx context.Context, db *sql.DB, index string) (clauses string, args []any, err error) {
	table := "INDEXED BY " + index
	if index == "" {
		table = "NOT INDEXED"
	}
	for _, l := range f.leads {
		var n int
		if err = db.QueryRowContext(ctx, fmt.Sprintf("SELECT count(*) FROM (%s LIMIT %d)", l.query, fewRows), l.args...).Scan(&n); err != nil || n < fewRows {
			f, table = f.and("n IN ("+l.query+")", l.args...), "NOT INDEXED"
			break
		}
	}
	return " FROM sessions " + table + " WHERE " + strings.Join(append([]string{"1"}, f.conditions...), " AND "), f.args, err
}

// scan runs SELECT columns FROM ... WHERE ... rest.
func (f Filter) scan(ctx context.Context, db *sql.DB, columns, index, rest string, visit func([]any)) error {
	clauses, args, err := f.from(ctx, db, index)
	if err != nil {
		return err
	}
	return scan(ctx, db, "SELECT "+columns+clauses+" "+rest, args, visit)
}

// sumIndex returns the index for an aggregate by a column.
func (f Filter) sumIndex(column string) string {
	if f.wide {
		return ""
	}
	return "sum_" + column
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
				f = f.indexed(column, "= ''")
			}
		}
	}
	for _, tag := range given(v, "tag") {
		f = f.and("instr(labels, ?)", labels(tag))
		f.leads = append(f.leads, lead{"SELECT n FROM tags WHERE tag = ?", []any{tag}})
	}
	for _, kind := range given(v, "fault") {
		f = f.and("(instr(found, ?) OR instr(found, ?))", "{"+asJSON(kind)+":", ","+asJSON(kind)+":")
	}
	for _, text := range given(v, "q") {
		f = f.and("instr(search, ?)", strings.ToLower(text))
	}
	f.wide = len(given(v, "fault"))+len(given(v, "q")) > 0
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
	}
	return f.in("status", statuses), nil
}

func (f Filter) dates(v url.Values, zone *time.Location) (Filter, error) {
	bounds := [2]int64{math.MinInt64, math.MaxInt64}
	for i, name := range []string{"from", "to"} {
		for _, text := range given(v, name) {
			t, err := time.ParseInLocation(time.DateOnly, text, zone)
			if err == nil && name == "to" {
				t = t.AddDate(0, 0, 1).Add(-time.Microsecond)
			} else if err != nil { // a + in a URL that was typed arrives as a space
				t, err = time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
			}
			if bounds[i] = t.UnixMicro(); err != nil {
				return f, badParam(name, "%.40q is not a day such as 2026-01-05 or a time such as 2026-01-05T09:00:00Z", text)
			}
		}
	}
	if bounds[1] < bounds[0] {
		return f, badParam("to", "is before from")
	} else if bounds == [2]int64{math.MinInt64, math.MaxInt64} {
		return f, nil
	}
	return f.indexed("started_at", "BETWEEN ? AND ?", bounds[0], bounds[1]), nil
}
