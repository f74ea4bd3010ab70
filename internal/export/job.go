package export

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// Source is where sessions are read.
type Source interface {
	Load(ctx context.Context, id string, parts session.Parts) (*session.Result, error)
	Batches(id string, visit func(*tacho.Batch) error) error
}

// Job is a request that has been checked against the sessions that it is for.
type Job struct {
	Plan
	source   Source
	measurer *study.Measurer
	request  Request
	table    table
	choice   choice

	// These hold the names that any of the sessions has.
	channels  map[string]*channelNote
	states    map[string]string // the id of a session that has the state
	markKinds map[string]bool   // known only if the request has windows
	roadUsers map[string]bool   // known only if the request asks for any
	measures  map[string]*ownMeasure
	regions   []string
	metaKeys  metaKeys
	names     study.Names // known only if there is a study
	grouping  grouping

	// named and meta are the columns that depend on the sessions. named has the channels and
	// then the states of a wide table, or else the measures that the rules define.
	named []column
	meta  []metaColumn
}

// channelNote is what a file says of a channel: the worst over its sessions.
type channelNote struct {
	Unit      string  `json:"unit"`
	Tolerance float64 `json:"tolerance"`
	MaxError  float64 `json:"max_error"`
	Angle     bool    `json:"angle,omitempty"`
	session   string  // the first that has the channel
}

func newJob(source Source, measurer *study.Measurer, r Request) *Job {
	return &Job{
		Plan:      Plan{Sessions: []Planned{}, Warnings: []string{}},
		source:    source,
		measurer:  measurer,
		request:   r,
		table:     tables[r.Table],
		channels:  map[string]*channelNote{},
		states:    map[string]string{},
		markKinds: map[string]bool{},
		roadUsers: map[string]bool{},
		measures:  map[string]*ownMeasure{},
	}
}

// Write writes the table, and calls done after each session. If the request MeasuresDrives,
// the job may have more warnings afterwards.
func (j *Job) Write(ctx context.Context, w io.Writer, done func()) error {
	r := j.request
	if r.Table == Process {
		return j.writeProcess(ctx, w)
	}
	columns, err := j.columns()
	if err != nil {
		return err
	}
	out := newRowWriter(ctx, columns, newSink(w, r, columns, j.metadata()), r)
	defer out.wait() // Nothing may write to w once Write has returned.

	switch {
	case r.Table == Regions:
		err = j.writeRegions(ctx, out, done)
	case r.Table == Summary:
		err = j.writeSummary(ctx, out, done)
	case r.MeasuresDrives():
		err = j.writeMeasuredFaults(ctx, out, done)
	default:
		err = j.writeEach(ctx, out, done)
	}
	if err != nil {
		return err
	}
	return out.close()
}

// writeEach writes the rows of one session after another.
func (j *Job) writeEach(ctx context.Context, out *rowWriter, done func()) error {
	for _, planned := range j.Sessions {
		s, err := j.load(ctx, planned, j.table.parts)
		if err != nil {
			return err
		}
		out.startSession(s.Session)
		if err := j.table.write(j, out, s, j.request.windows(s.Result)); err != nil {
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
	return nil
}

// writeMeasuredFaults writes the faults that a study finds, in the place of the stored ones.
func (j *Job) writeMeasuredFaults(ctx context.Context, out *rowWriter, done func()) error {
	write := func(drive measuredDrive) error {
		measured := *drive.Result
		measured.Performance = drive.report
		out.startSession(measured.Session)
		if err := writeFaults(j, out, loaded{Result: &measured}, j.request.windows(&measured)); err != nil {
			return err
		}
		return out.err
	}
	return j.measureEach(ctx, write, done)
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
	if j.request.Study != "" {
		m["tacho.study"] = j.request.Study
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
