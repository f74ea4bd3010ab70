package export

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Source is where sessions are read.
type Source interface {
	Load(ctx context.Context, id string, parts session.Parts) (*session.Result, error)
	Batches(id string, visit func(*tacho.Batch) error) error
}

// Job is a request that has been checked against the sessions that it is for.
type Job struct {
	Plan
	source  Source
	request Request
	table   table // zero for Process

	// These hold the names that any of the sessions has.
	channels  map[string]*channelNote
	states    map[string]string // the id of a session that has the state
	markKinds map[string]bool   // known only if the request has windows
	roadUsers map[string]bool   // known only if the request asks for any

	// wideColumns names the columns that a wide table adds: the channels, and then the states.
	wideColumns []string
}

// channelNote is what a file says of a channel: the worst over its sessions.
type channelNote struct {
	Unit      string  `json:"unit"`
	Tolerance float64 `json:"tolerance"`
	MaxError  float64 `json:"max_error"`
	Angle     bool    `json:"angle,omitempty"`
	session   string  // the first that has the channel
}

func newJob(source Source, r Request) *Job {
	return &Job{
		Plan:      Plan{Sessions: []Planned{}, Warnings: []string{}},
		source:    source,
		request:   r,
		table:     tables[r.Table],
		channels:  map[string]*channelNote{},
		states:    map[string]string{},
		markKinds: map[string]bool{},
		roadUsers: map[string]bool{},
	}
}

// Write writes the table, and calls done after each session.
func (j *Job) Write(ctx context.Context, w io.Writer, done func()) error {
	r := j.request
	if r.Table == Process {
		return j.writeProcess(ctx, w)
	}
	columns, err := j.columns()
	if err != nil {
		return err
	}
	out := newRowWriter(ctx, columns, newSink(w, r.Format, columns, j.metadata()), r)
	defer out.wait() // Nothing may write to w once Write has returned.

	parts := r.Parts(j.table.parts)
	if r.Around != "" {
		parts.Events = true
	}
	for _, planned := range j.Sessions {
		s, err := j.source.Load(ctx, planned.ID, parts)
		if err != nil {
			return err
		}
		out.startSession(s.Session)
		if err := j.table.write(j, out, s, r.windows(s)); err != nil {
			return err
		}
		if out.err != nil {
			return out.err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		done()
	}
	return out.close()
}

// columns returns all the columns of the table, as the request shapes it.
func (j *Job) columns() ([]column, error) {
	columns := []column{required("session_id", text)}
	if j.table.timed {
		columns = append(columns, optional("road_user", text))
	}
	for _, c := range j.table.columns {
		if j.isFromFolder(c.name) {
			continue
		}
		columns = append(columns, c)
		if c == timestampColumn && j.request.Around != "" {
			columns = append(columns, required("window", integer), required("t_relative", number))
		}
	}
	if !j.table.wide {
		return columns, nil
	}
	for _, name := range j.wideColumns {
		taken := slices.ContainsFunc(columns, func(c column) bool { return c.name == name })
		if taken || j.isFromFolder(name) {
			return nil, badRequest("channel: %s has the name of another column here: choose channels without it", name)
		}
		if j.isState(name) {
			columns = append(columns, optional(name, text))
		} else {
			columns = append(columns, optional(name, number))
		}
	}
	return columns, nil
}

// isFromFolder reports whether readers get a column from the name of a dataset's folder, and not from the file.
func (j *Job) isFromFolder(name string) bool { return j.request.Part && name == dateColumn.name }

func (j *Job) isState(name string) bool {
	return j.states[name] != "" || name == tacho.Gear || name == tacho.TurnSignal
}

// metadata returns the keys and values by which a Parquet file says what it is.
func (j *Job) metadata() map[string]string {
	m := map[string]string{"tacho.format": "tacho.export/1", "tacho.table": j.request.Table}
	if j.request.Rate > 0 {
		m["tacho.rate_hz"] = fmt.Sprint(j.request.Rate)
	}
	if j.request.AsDriven {
		m["tacho.as_driven"] = "true"
	}
	if j.table.measured {
		data, _ := json.Marshal(j.channelNotes()) // Finite numbers and text cannot fail.
		m["tacho.channels"] = string(data)
	}
	return m
}

// channelNotes describes the channels that the table has.
func (j *Job) channelNotes() map[string]channelNote {
	notes := map[string]channelNote{}
	for name, note := range j.channels {
		if !j.request.wants(name) {
			continue
		}
		if j.table.parts.Curves {
			notes[name] = *note
		} else {
			notes[name] = channelNote{Unit: note.Unit, Angle: note.Angle} // The samples are exact.
		}
	}
	return notes
}
