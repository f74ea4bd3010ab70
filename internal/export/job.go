package export

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Source is where sessions are read.
type Source interface {
	Load(id string, parts session.Parts) (*session.Result, error)
	Batches(id string, visit func(*tacho.Batch) error) error
}

// Plan is what a job will write.
type Plan struct {
	Sessions []Planned `json:"sessions"`
	Warnings []string  `json:"warnings"`
	// Unreadable lists the sessions that are left out because they are damaged.
	Unreadable []string `json:"unreadable,omitempty"`
}

// Planned is one session of a plan.
type Planned struct {
	ID string `json:"id"`
	// Date is the day of its start, in UTC.
	Date string `json:"date"`
	// Version changes whenever its rows may have.
	Version string `json:"version"`
	started int64
}

// Job is a request that has been checked against the sessions that it is for.
type Job struct {
	Plan
	source  Source
	request Request

	channels map[string]*channelNote
	states   map[string]string // a session that has each
	kinds    map[string]bool   // of marks; only known for windows
	users    map[string]bool
	wide     []string // the channels' columns, and then the states'
}

// channelNote is what a file says of a channel: the worst over its sessions.
type channelNote struct {
	Unit      string  `json:"unit"`
	Tolerance float64 `json:"tolerance"`
	MaxError  float64 `json:"max_error"`
	Angle     bool    `json:"angle,omitempty"`
	session   string
}

// choice says how a job's sessions were chosen. Unless they were named, one that
// cannot be read is left out with a warning.
type choice int

const (
	byName choice = iota
	byFilter
	everything // so the deleted ones are still among them, and they are in no order
)

// prepare checks a request against its sessions, so that a mistake shows
// before anything is written.
func prepare(ctx context.Context, source Source, ids []string, r Request, how choice) (*Job, error) {
	j := &Job{
		Plan: Plan{Sessions: []Planned{}, Warnings: []string{}}, source: source, request: r,
		channels: map[string]*channelNote{}, states: map[string]string{}, kinds: map[string]bool{}, users: map[string]bool{},
	}
	windows := 0
	for _, id := range ids {
		s, err := source.Load(id, session.Parts{Events: r.Around != "", AsDriven: r.AsDriven})
		if how != byName && (errors.Is(err, session.ErrNotFound) || errors.Is(err, session.ErrPurged)) || how == everything && err == nil && s.Session.Status == tacho.Deleted {
			continue
		} else if how != byName && err != nil && ctx.Err() == nil {
			j.leaveOut(id, err)
			continue
		}
		if err = cmp.Or(ctx.Err(), err); err == nil {
			err = j.add(s)
		}
		if err != nil {
			return nil, err
		}
		windows += len(r.windows(s))
	}
	if how == everything {
		slices.SortStableFunc(j.Sessions, func(a, b Planned) int { return cmp.Compare(a.started, b.started) })
	}
	if r.Table == Process && len(j.Sessions) != 1 {
		return nil, badRequest("process is for one session, and %d are chosen: name one", len(j.Sessions))
	}
	return j, j.check(windows)
}

// check needs every session to have been added.
func (j *Job) check(windows int) error {
	r := j.request
	channels, states := slices.SortedFunc(maps.Keys(j.channels), tacho.CompareChannels), slices.Sorted(maps.Keys(j.states))
	j.wide = slices.DeleteFunc(slices.Concat(channels, states), func(name string) bool { return !r.wants(name) })
	if len(j.Sessions) == 0 {
		j.Warnings, j.wide = append(j.Warnings, "no session matches, so the table is empty"), slices.Compact(slices.Sorted(slices.Values(r.Channels)))
		return nil
	}
	if _, err := j.columns(tables[r.Table]); err != nil || r.Part {
		return err
	}
	if name, _, _ := strings.Cut(r.Around, ":"); windows == 0 && r.Around != "" {
		names := slices.Concat(slices.Sorted(maps.Keys(j.kinds)), states)
		j.Warnings = append(j.Warnings, fmt.Sprintf("no mark or change matches %.80q, so the table is empty%s", r.Around, hint.Nearest(name, names)))
	}
	return cmp.Or(r.CheckRoadUsers(slices.Sorted(maps.Keys(j.users))), j.checkNames(channels, states))
}

func (j *Job) add(s *session.Result) error {
	info := s.Session
	version := sha256.Sum256(fmt.Append(nil, info.Drive, info.Revision, info.Status, info.Files))
	j.Sessions = append(j.Sessions, Planned{info.ID, info.StartedAt.UTC().Format(time.DateOnly), fmt.Sprintf("%x", version[:6]), info.StartedAt.UnixMicro()})
	for _, m := range s.Trainee.Marks {
		j.kinds[m.Kind] = true
	}
	channels, states := info.Channels, info.States
	if len(j.request.RoadUsers) > 0 {
		channels, states = slices.Concat(channels, info.ChildChannels), slices.Concat(states, info.ChildStates)
		for _, c := range info.Children {
			j.users[c.ID] = true
		}
	}
	for _, name := range states {
		j.states[name] = info.ID
	}
	matters := func(name string) bool {
		return tables[j.request.Table].measured && j.request.wants(name)
	}
	for _, c := range channels {
		note := j.channels[c.Name]
		if note == nil {
			note = &channelNote{Unit: c.Unit, Angle: c.Angle, session: info.ID}
			j.channels[c.Name] = note
		} else if note.Unit != c.Unit && matters(c.Name) {
			return badRequest("the channel %s is in %q in the session %s and in %q in %s: export them apart, or leave it out", c.Name, note.Unit, note.session, c.Unit, info.ID)
		}
		note.Tolerance, note.MaxError = max(note.Tolerance, c.Tolerance), max(note.MaxError, c.MaxError)
	}
	for name, id := range j.states {
		if note := j.channels[name]; note != nil && matters(name) && tables[j.request.Table].wide {
			return badRequest("%s is a channel in the session %s and a state in %s: export them apart, or leave it out", name, note.session, id)
		}
	}
	return nil
}

func (j *Job) checkNames(channels, states []string) error {
	valid := map[string][]string{"curves": channels, "events": states}
	names, only := valid[j.request.Table]
	if !only {
		names = slices.Concat(channels, states)
	}
	for _, name := range j.request.Channels {
		if !slices.Contains(names, name) {
			return badRequest("channel: the %s of the chosen sessions have no %.80q%s", j.request.Table, name, hint.Nearest(name, names))
		}
	}
	return nil
}

// Write writes the table, and calls done after each session.
func (j *Job) Write(ctx context.Context, w io.Writer, done func()) error {
	r := j.request
	if r.Table == Process {
		return j.writeProcess(w)
	}
	t := tables[r.Table]
	columns, err := j.columns(t)
	if err != nil {
		return err
	}
	out := newRows(ctx, columns, newSink(w, r.Format, columns, j.metadata(t)), r)
	defer out.wait()
	parts := r.Parts(t.parts)
	parts.Events = parts.Events || r.Around != ""
	for _, planned := range j.Sessions {
		s, err := j.source.Load(planned.ID, parts)
		if err != nil {
			return err
		}
		out.session(s.Session)
		err = t.write(j, out, s, r.windows(s))
		if err = cmp.Or(err, out.err, ctx.Err()); err != nil {
			return err
		}
		done()
	}
	return out.close()
}

func (j *Job) columns(t table) ([]column, error) {
	columns := []column{{name: "session_id", kind: text}}
	if t.timed {
		columns = append(columns, column{"road_user", text, true})
	}
	for _, c := range t.columns {
		switch {
		case c.name == "date" && j.request.Part:
		case c.name == "timestamp" && j.request.Around != "":
			columns = append(columns, c, column{name: "window", kind: integer}, column{name: "t_relative", kind: number})
		default:
			columns = append(columns, c)
		}
	}
	if !t.wide {
		return columns, nil
	}
	for _, name := range j.wide {
		if slices.ContainsFunc(columns, func(c column) bool { return c.name == name }) || name == "date" && j.request.Part {
			return nil, badRequest("channel: %s has the name of another column here: choose channels without it", name)
		}
		c := column{name, number, true}
		if j.isState(name) {
			c.kind = text
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (j *Job) isState(name string) bool {
	return j.states[name] != "" || name == tacho.Gear || name == tacho.TurnSignal
}

// metadata is how a Parquet file says what it is.
func (j *Job) metadata(t table) map[string]string {
	m := map[string]string{"tacho.format": "tacho.export/1", "tacho.table": j.request.Table}
	if j.request.Rate > 0 {
		m["tacho.rate_hz"] = fmt.Sprint(j.request.Rate)
	}
	if j.request.AsDriven {
		m["tacho.as_driven"] = "true"
	}
	if t.measured {
		notes := map[string]channelNote{}
		for name, note := range j.channels {
			if j.request.wants(name) && t.parts.Curves {
				notes[name] = *note
			} else if j.request.wants(name) {
				notes[name] = channelNote{Unit: note.Unit, Angle: note.Angle} // the samples are exact
			}
		}
		data, _ := json.Marshal(notes) // finite numbers and text cannot fail
		m["tacho.channels"] = string(data)
	}
	return m
}
