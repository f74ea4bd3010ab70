package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// ErrQuery marks an error in a query. The error's text names the parameter.
var ErrQuery = errors.New("bad query")

type queryError struct{ error }

func (queryError) Is(target error) bool { return target == ErrQuery }

func badParam(name, format string, args ...any) error {
	return queryError{fmt.Errorf(name+": "+format, args...)}
}

// maxListed bounds each list of a Filter.
const maxListed = 200

// Filter chooses the sessions that meet all its conditions. An empty text is no
// condition, in a list too, since that is what a form sends for no choice. The
// zero value chooses every session that is not deleted.
//
// The tags give each field's name and description in a URL. See package params.
type Filter struct {
	Drivers    []string       `query:"driver" doc:"Any of these drivers"`
	NoDriver   *bool          `query:"no_driver,once" doc:"Only drives with no driver"`
	People     []string       `query:"person" doc:"Any of these people, by id"`
	Classes    []string       `query:"class" doc:"The people in any of these classes, by id"`
	Scenarios  []string       `query:"scenario" doc:"Any of these scenarios"`
	NoScenario *bool          `query:"no_scenario,once" doc:"Only drives with no scenario"`
	Rigs       []string       `query:"rig" doc:"Any of these rigs"`
	NoRig      *bool          `query:"no_rig,once" doc:"Only drives with no rig"`
	Tags       []string       `query:"tag" doc:"All of these tags, such as passed or failed"`
	Metadata   []string       `query:"meta" doc:"KEY=VALUE in the metadata. Every key must match, with any of the values given for it"`
	Statuses   []tacho.Status `query:"status" doc:"Any of recording, complete, interrupted and deleted; the default is all but deleted"`
	Fault      string         `query:"fault,once" doc:"Only drives with a fault of this kind"`
	From       string         `query:"from,once" doc:"Started on or after this day (2026-01-05) or RFC 3339 time"`
	To         string         `query:"to,once" doc:"Started on or before this day or RFC 3339 time"`
	Search     string         `query:"q,once" doc:"Text in the id, name, driver, scenario or rig, in any case"`
}

// AllStatuses returns every status that a session can have.
func AllStatuses() []tacho.Status {
	return []tacho.Status{tacho.Recording, tacho.Complete, tacho.Interrupted, tacho.Deleted}
}

// IsEmpty reports whether the filter was given nothing.
func (f Filter) IsEmpty() bool {
	f = f.withoutEmptyTexts()
	listed := len(f.Drivers) + len(f.People) + len(f.Classes) +
		len(f.Scenarios) + len(f.Rigs) + len(f.Tags) + len(f.Metadata) + len(f.Statuses)
	asksForNone := f.NoDriver != nil || f.NoScenario != nil || f.NoRig != nil
	return listed == 0 && !asksForNone && f.Fault+f.From+f.To+f.Search == ""
}

func (f Filter) withoutEmptyTexts() Filter {
	f.Search = cmp.Or(strings.TrimSpace(f.Search), f.Search) // Spaces alone still find spaces.
	f.Drivers = withoutEmpty(f.Drivers)
	f.People = withoutEmpty(f.People)
	f.Classes = withoutEmpty(f.Classes)
	f.Scenarios = withoutEmpty(f.Scenarios)
	f.Rigs = withoutEmpty(f.Rigs)
	f.Tags = withoutEmpty(f.Tags)
	f.Metadata = withoutEmpty(f.Metadata)
	f.Statuses = withoutEmpty(f.Statuses)
	return f
}

func withoutEmpty[T ~string](texts []T) []T {
	return slices.DeleteFunc(slices.Clone(texts), func(text T) bool { return text == "" })
}

func (f Filter) checkLists() error {
	for _, list := range []struct {
		name   string
		length int
	}{
		{"driver", len(f.Drivers)},
		{"person", len(f.People)},
		{"class", len(f.Classes)},
		{"scenario", len(f.Scenarios)},
		{"rig", len(f.Rigs)},
		{"tag", len(f.Tags)},
		{"meta", len(f.Metadata)},
		{"status", len(f.Statuses)},
	} {
		if list.length > maxListed {
			return badParam(list.name, "is given %d times", list.length)
		}
	}
	for _, status := range f.Statuses {
		if !slices.Contains(AllStatuses(), status) {
			return badParam("status", "%.40q is not recording, complete, interrupted or deleted", status)
		}
	}
	return nil
}

// selection checks the filter and turns it into SQL. Days follow zone.
func (f Filter) selection(zone *time.Location, people *roster.Roster) (selection, error) {
	f = f.withoutEmptyTexts()
	if err := f.checkLists(); err != nil {
		return selection{}, err
	}
	var s selection
	s = s.wherePeople(f, people)
	s = s.whereIn("scenario", asArgs(f.Scenarios))
	s = s.whereIn("rig", asArgs(f.Rigs))
	if f.NoDriver != nil && *f.NoDriver {
		s = s.whereIndexed("driver", "= ''")
	}
	if f.NoScenario != nil && *f.NoScenario {
		s = s.whereIndexed("scenario", "= ''")
	}
	if f.NoRig != nil && *f.NoRig {
		s = s.whereIndexed("rig", "= ''")
	}
	for _, tag := range f.Tags {
		s = s.where("instr(labels, ?)", searchableList(tag))
		s = s.withShortcut("SELECT n FROM tags WHERE tag = ?", tag)
	}
	s, err := s.whereMetadata(f.Metadata)
	if err != nil {
		return selection{}, err
	}
	if f.Fault != "" {
		key := asJSON(f.Fault) + ":"
		s = s.where("(instr(found, ?) OR instr(found, ?))", "{"+key, ","+key)
		s.needsTable = true
	}
	if f.Search != "" {
		const byName = "driver IN (SELECT spelling FROM drivers WHERE person != '' AND instr(replace(shown_key, '-', ' '), ?))"
		s = s.where("(instr(search, ?) OR "+byName+")", strings.ToLower(f.Search), cmp.Or(roster.Searchable(f.Search), f.Search))
		s.needsTable = true
	}
	if len(f.Statuses) == 0 {
		s = s.where("status != 'deleted'")
	}
	s = s.whereIn("status", asArgs(f.Statuses))
	if f.From == "" && f.To == "" {
		return s, nil
	}
	from, to, err := f.startRange(zone)
	if err != nil {
		return selection{}, err
	}
	return s.whereIndexed("started_at", "BETWEEN ? AND ?", from, to), nil
}

func asArgs[T ~string](texts []T) []any {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = string(text)
	}
	return args
}

// startRange returns the earliest and the latest start that the filter takes, in microseconds since 1970.
func (f Filter) startRange(zone *time.Location) (from, to int64, err error) {
	from, to = math.MinInt64, math.MaxInt64
	if f.From != "" {
		first, _, err := parseDayOrTime("from", f.From, zone)
		if err != nil {
			return 0, 0, err
		}
		from = first.UnixMicro()
	}
	if f.To != "" {
		_, last, err := parseDayOrTime("to", f.To, zone)
		if err != nil {
			return 0, 0, err
		}
		to = last.UnixMicro()
	}
	if to < from {
		return 0, 0, badParam("to", "is before from")
	}
	return from, to, nil
}

// parseDayOrTime returns the first and the last microsecond of a day. For a time, both are that time.
func parseDayOrTime(name, text string, zone *time.Location) (first, last time.Time, err error) {
	day, err := time.ParseInLocation(time.DateOnly, text, zone)
	if err == nil {
		return day, day.AddDate(0, 0, 1).Add(-time.Microsecond), nil
	}
	// A + in a URL that was typed arrives as a space.
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	if err != nil {
		return t, t, badParam(name, "%.40q is not a day such as 2026-01-05 or a time such as 2026-01-05T09:00:00Z", text)
	}
	return t, t, nil
}
