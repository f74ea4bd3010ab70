// Package export writes stored sessions as tables, in Parquet, CSV or JSON
// Lines. It holds one session in memory at a time, or a few while it measures them.
package export

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// The formats.
const (
	Parquet = "parquet"
	CSV     = "csv"
	JSON    = "json" // JSON Lines, but for the table Process
)

// Process is the one table that is a document: a whole session as JSON.
const Process = "process"

// These tables measure each drive from its samples when they are asked for.
const (
	Regions = "regions"
	Summary = "summary"
)

// faults is the table that is measured so only if there is a study.
const faults = "faults"

// ErrRequest marks an error that the request has to mend.
var ErrRequest = errors.New("bad request")

type requestError struct{ error }

func (requestError) Is(target error) bool { return target == ErrRequest }

func badRequest(format string, args ...any) error { return requestError{fmt.Errorf(format, args...)} }

// Tables returns the names of all the tables.
func Tables() []string { return append(slices.Sorted(maps.Keys(tables)), Process) }

// Request says what to write of each session. Query.Request makes one. Its JSON
// form is stored in the marker of a dataset, so its fields keep their names and order.
type Request struct {
	Table, Format string
	// Channels limits the channels and states, if it has names.
	Channels []string
	// Start and End limit the session time, in seconds, where they are set.
	Start, End *float64
	// Around takes a window from Before to After, in seconds, around each mark
	// of a kind or each change of a state. "name:text" also matches the label or
	// the value.
	Around        string
	Before, After float64
	// Rate is that of the resampled table, in hertz.
	Rate float64
	// RoadUsers names the children to write beside the trainee, or has "all".
	RoadUsers []string `json:",omitempty"`
	// AsDriven leaves out the instructors' corrections.
	AsDriven bool `json:",omitempty"`
	// Part is set for one file of a dataset. It has no date column, which its
	// folder gives, and may lack channels that other sessions have.
	Part bool
	// Columns are those of the dataset's plan. Like Study, they may change from one run of a
	// dataset to the next, so they are no part of its marker.
	Columns []string `json:"-"`
	// Study is the text of a study, or empty for each session's own rules.
	Study string `json:"-"`
	// By has the keys that a summary groups by.
	By []string `json:"-"`
}

// MeasuresDrives reports whether the table measures each drive as it is written.
func (r Request) MeasuresDrives() bool { return r.hasVisits() || (r.Table == faults && r.Study != "") }

// hasVisits reports whether the table is made of the drives' visits to regions.
func (r Request) hasVisits() bool { return r.Table == Regions || r.Table == Summary }

// hasChannelValues reports whether the table can have derived channels.
func (r Request) hasChannelValues() bool { return tables[r.Table].measured || r.Table == Process }

// CheckDataset refuses a table that cannot be kept as a file for each session.
func (r Request) CheckDataset() error {
	switch r.Table {
	case Process:
		return badRequest("process is one JSON document, and no dataset")
	case Regions, Summary:
		return badRequest("%s cannot be a dataset, since its rows can depend on several drives: write it as one file", r.Table)
	}
	return nil
}

// Parts returns what to read for some parts under the request. The curves come
// uncut, so that no export holds a copy of a whole scene.
func (r Request) Parts(p session.Parts) session.Parts {
	p.Channels = r.Channels
	p.RoadUsers = r.RoadUsers
	p.AsDriven = r.AsDriven
	p.Uncut = true
	return p
}

// CheckRoadUsers reports a road user that the request names and that is not among ids.
func (r Request) CheckRoadUsers(ids []string) error {
	for _, id := range r.RoadUsers {
		if id != session.AllRoadUsers && !slices.Contains(ids, id) {
			return badRequest("road_user: there is no road user %.80q%s", id, hint.Nearest(id, ids))
		}
	}
	return nil
}

// minRate, in hertz, keeps the time between two rows within what a time can hold.
const minRate = 1e-6

func (r Request) check() error {
	switch {
	case !slices.Contains(Tables(), r.Table):
		return badRequest("there is no table %.40q%s", r.Table, hint.Nearest(r.Table, Tables()))
	case r.Format != Parquet && r.Format != CSV && r.Format != JSON:
		return badRequest("format: %.40q is not parquet, csv or json", r.Format)
	case r.Table == Process && (r.Format != JSON || r.Around != "" || r.Part):
		return badRequest("process is one JSON document, with no other format, windows or dataset")
	case (r.Table == "resampled") != (r.Rate > 0):
		return badRequest("rate: the table resampled needs one above 0, and no other takes it")
	case r.Rate > 0 && r.Rate < minRate:
		return badRequest("rate: must be at least 0.000001")
	}
	if err := r.checkOptions(); err != nil {
		return err
	}
	if err := r.checkStudy(); err != nil {
		return err
	}
	if limits := r.limits(); limits.from > limits.to {
		return badRequest("start: is after end")
	}
	return nil
}

// checkOptions refuses the options that the table has no use for.
func (r Request) checkOptions() error {
	t := tables[r.Table]
	switch {
	case len(r.Columns) > 0 && !r.Part:
		return badRequest("column: it goes with part, and channel chooses among the channels")
	case r.Table == Process:
		return nil
	case !t.timed && (r.Start != nil || r.End != nil || r.Around != ""):
		return badRequest("the table %s has no times, so it takes no start, end or around", r.Table)
	case !t.byChannel && len(r.Channels) > 0:
		return badRequest("channel: the table %s has no channels", r.Table)
	case !t.byRoadUser && len(r.RoadUsers) > 0:
		return badRequest("road_user: the table %s is not by road user", r.Table)
	}
	return nil
}

// checkStudy refuses a study and groups where the table has no use for them.
func (r Request) checkStudy() error {
	switch {
	case r.Study != "" && !r.MeasuresDrives() && !r.hasChannelValues():
		return badRequest("study: the table %s takes none; the tables regions and faults are measured under a study", r.Table)
	case !utf8.ValidString(r.Study):
		return badRequest("study: it is not text in UTF-8")
	case len(r.By) > 0 && r.Table != Summary:
		return badRequest("by: only the table summary has groups")
	case r.Part:
		return r.CheckDataset()
	}
	return checkGroupKeys(r.By)
}

// MediaType returns the type and the file extension of the request's format.
func (r Request) MediaType() (mediaType, extension string) {
	switch {
	case r.Table == Process:
		return "application/json", ".json"
	case r.Format == JSON:
		return "application/jsonl", ".jsonl"
	case r.Format == CSV:
		return "text/csv; charset=utf-8", ".csv"
	}
	return "application/vnd.apache.parquet", ".parquet"
}

// wants reports whether the request takes a channel or a state.
func (r Request) wants(name string) bool {
	return len(r.Channels) == 0 || slices.Contains(r.Channels, name)
}
