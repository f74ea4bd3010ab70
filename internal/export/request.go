// Package export writes stored sessions as tables, in Parquet, CSV or JSON
// Lines. It holds one session in memory at a time.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/catalog"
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

// ErrRequest marks an error that the request has to mend.
var ErrRequest = errors.New("bad request")

type requestError struct{ error }

func (requestError) Is(target error) bool { return target == ErrRequest }

func badRequest(format string, args ...any) error { return requestError{fmt.Errorf(format, args...)} }

// Tables returns the names of all the tables.
func Tables() []string { return append(slices.Sorted(maps.Keys(tables)), Process) }

// Request says what to write of each session.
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
}

// Params lists what Choose reads beside the catalog's filter.
var Params = []catalog.Param{
	{Name: "session", Type: "array", Doc: "Only these sessions"},
	{Name: "format", Type: "string", Doc: "parquet (the default), csv or json"},
	{Name: "channel", Type: "array", Doc: "Only these channels and states"},
	{Name: "start", Type: "number", Doc: "From this session time, in seconds"},
	{Name: "end", Type: "number", Doc: "Up to this session time, in seconds"},
	{Name: "around", Type: "string", Doc: "Windows around each mark of this kind or change of this state; name:text also matches the label or value"},
	{Name: "before", Type: "number", Doc: "Seconds before each moment of around"},
	{Name: "after", Type: "number", Doc: "Seconds after each moment of around"},
	{Name: "rate", Type: "number", Doc: "The rate of the resampled table, in hertz"},
	RoadUserParam, AsDrivenParam,
	{Name: "part", Type: "boolean", Doc: "One file of a dataset: no date column, and absent channels are no error"},
}

// The parameters that ParseView reads.
var (
	RoadUserParam = catalog.Param{Name: "road_user", Type: "array", Doc: "Other road users to give beside the trainee, by id, or all"}
	AsDrivenParam = catalog.Param{Name: "as_driven", Type: "boolean", Doc: "Leave out the instructors' corrections, the trim included"}
)

// ParseView reads the parameters that say what of a session to show.
func ParseView(v url.Values) (r Request, err error) {
	names := func(param string) []string {
		return strings.FieldsFunc(strings.Join(v[param], ","), func(c rune) bool { return c == ',' || c == ' ' })
	}
	if r.Channels, r.RoadUsers = names("channel"), names("road_user"); len(r.Channels) == 0 {
		r.Channels = nil
	}
	if r.AsDriven, err = strconv.ParseBool(cmp.Or(v.Get("as_driven"), strconv.FormatBool(v.Has("as_driven")))); err != nil {
		return r, badRequest("as_driven: is not true or false")
	}
	return r, nil
}

// Parts returns what to read for some parts under the request.
func (r Request) Parts(p session.Parts) session.Parts {
	p.Channels, p.RoadUsers, p.AsDriven = r.Channels, r.RoadUsers, r.AsDriven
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

// ParseRequest reads and checks a request from URL parameters.
func ParseRequest(table string, v url.Values) (r Request, err error) {
	r, err = ParseView(v)
	r.Table, r.Format, r.Around, r.Part = table, v.Get("format"), v.Get("around"), v.Get("part") == "true"
	r.AsDriven = r.AsDriven || table == "raw"
	number := func(name string, fallback *float64) *float64 {
		if v.Get(name) == "" {
			return fallback
		}
		f, parseErr := strconv.ParseFloat(v.Get(name), 64)
		if parseErr != nil || !(f >= 0 && f <= 1e6) {
			err = badRequest("%s: %.40q must be a number from 0 to 1000000", name, v.Get(name))
		}
		return &f
	}
	r.Start, r.End = number("start", nil), number("end", nil)
	r.Before, r.After, r.Rate = *number("before", new(2.0)), *number("after", new(5.0)), *number("rate", new(0.0))
	if r.Format == "" {
		r.Format = map[bool]string{true: JSON, false: Parquet}[table == Process]
	}
	if err == nil && r.Around == "" && v.Get("before")+v.Get("after") != "" {
		err = badRequest("before and after need around")
	}
	return r, errors.Join(err, r.check())
}

func (r Request) check() error {
	t, known := tables[r.Table]
	switch {
	case !known && r.Table != Process:
		return badRequest("there is no table %.40q%s", r.Table, hint.Nearest(r.Table, Tables()))
	case r.Format != Parquet && r.Format != CSV && r.Format != JSON:
		return badRequest("format: %.40q is not parquet, csv or json", r.Format)
	case r.Table == Process && (r.Format != JSON || r.Around != "" || r.Part):
		return badRequest("process is one JSON document, with no other format, windows or dataset")
	case (r.Table == "resampled") != (r.Rate > 0):
		return badRequest("rate: the table resampled needs one above 0, and no other takes it")
	case r.Rate > 0 && r.Rate < 1e-6:
		return badRequest("rate: must be at least 0.000001")
	case known && !t.timed && (r.Start != nil || r.End != nil || r.Around != ""):
		return badRequest("the table %s has no times, so it takes no start, end or around", r.Table)
	case known && !t.byChannel && len(r.Channels) > 0:
		return badRequest("channel: the table %s has no channels", r.Table)
	case known && !t.byRoadUser && len(r.RoadUsers) > 0:
		return badRequest("road_user: the table %s is not by road user", r.Table)
	case r.limits().from > r.limits().to:
		return badRequest("start: is after end")
	}
	return nil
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

func (r Request) wants(name string) bool {
	return len(r.Channels) == 0 || slices.Contains(r.Channels, name)
}

// window is a stretch of a session to write, both ends included.
type window struct {
	from, to tacho.Micros
	number   int
	anchor   tacho.Micros
}

func (w window) holds(t tacho.Micros) bool { return w.from <= t && t <= w.to }

func (r Request) limits() window {
	w := window{to: math.MaxInt64}
	if r.Start != nil {
		w.from = tacho.FromSeconds(*r.Start)
	}
	if r.End != nil {
		w.to = tacho.FromSeconds(*r.End)
	}
	return w
}

// windows returns the stretches to write of a session. They follow the trainee's
// events and marks, whoever is written.
func (r Request) windows(s *session.Result) []window {
	limits := r.limits()
	if trim := s.Session.Trim; trim != nil && r.Table != "notes" {
		limits.from, limits.to = max(limits.from, tacho.FromSeconds(trim.Start)), min(limits.to, tacho.FromSeconds(trim.End))
	}
	if r.Around == "" {
		return []window{limits}
	}
	name, text, hasText := strings.Cut(r.Around, ":")
	var anchors []tacho.Micros
	started := false // a state's first value is no change
	for _, e := range s.Trainee.Events {
		if e.Channel == name && started && (!hasText || e.Value == text) {
			anchors = append(anchors, e.T)
		}
		started = started || e.Channel == name
	}
	for _, m := range s.Trainee.Marks {
		if m.Kind == name && (!hasText || m.Label == text) {
			anchors = append(anchors, m.T)
		}
	}
	slices.Sort(anchors)
	var out []window
	for i, t := range anchors {
		w := window{max(t-tacho.FromSeconds(r.Before), limits.from), min(t+tacho.FromSeconds(r.After), limits.to), i, t}
		if w.from <= w.to {
			out = append(out, w)
		}
	}
	return out
}
