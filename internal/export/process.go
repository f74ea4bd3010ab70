package export

import (
	"context"
	"encoding/json"
	"io"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Document is the table Process: a whole session. Its times are in seconds.
type Document struct {
	Format  string        `json:"format"`
	Session *session.Info `json:"session"`
	Curves  []Curve       `json:"curves"`
	Moments
}

// ChildTrack is another road user as JSON.
type ChildTrack struct {
	tacho.RoadUser
	Curves []Curve `json:"curves"`
	Events []Event `json:"events"`
	Marks  []Mark  `json:"marks"`
}

// Curve is a curve as JSON.
type Curve struct {
	Channel   string  `json:"channel"`
	Unit      string  `json:"unit"`
	Tolerance float64 `json:"tolerance"`
	MaxError  float64 `json:"max_error"`
	Samples   int     `json:"samples"`
	Angle     bool    `json:"angle,omitempty" doc:"The values are unwrapped"`
	Runs      []Run   `json:"runs"`
}

// Run is a stretch of a curve with no gap.
type Run struct {
	ControlPoints [][2]float64 `json:"control_points" doc:"Pairs of time and value"`
}

// Moments is a session's events, marks and notes as JSON.
type Moments struct {
	Events   []Event              `json:"events"`
	Marks    []Mark               `json:"marks"`
	Notes    []journal.SignedNote `json:"notes"`
	Children []ChildTrack         `json:"children,omitempty" doc:"The road users that were asked for"`
}

// Event is an event as JSON.
type Event struct {
	T       float64 `json:"t"`
	Channel string  `json:"channel"`
	Value   string  `json:"value"`
}

// Mark is a mark as JSON.
type Mark struct {
	T     float64 `json:"t"`
	Kind  string  `json:"kind"`
	Label string  `json:"label"`
}

// CurveOf returns the part of a curve from one time to another.
func CurveOf(c curves.Curve, from, to tacho.Micros) Curve {
	out := Curve{
		Channel:   c.Channel.Name,
		Unit:      c.Channel.Unit,
		Tolerance: c.Channel.Tolerance,
		MaxError:  c.MaxError,
		Samples:   c.Samples,
		Angle:     c.Channel.Angle,
		Runs:      []Run{},
	}
	for _, run := range c.Runs {
		part := run.Slice(from, to)
		if len(part) == 0 {
			continue
		}
		points := make([][2]float64, len(part))
		for i, p := range part {
			points[i] = [2]float64{p.T.Seconds(), p.V}
		}
		out.Runs = append(out.Runs, Run{ControlPoints: points})
	}
	return out
}

// trackJSON returns as much of a track as the request asks for, with no RoadUser. Its lists are never nil.
func (r Request) trackJSON(t session.Track) ChildTrack {
	limits := r.limits()
	out := ChildTrack{Curves: []Curve{}, Events: []Event{}, Marks: []Mark{}}
	for _, c := range t.Curves {
		out.Curves = append(out.Curves, CurveOf(c, limits.from, limits.to))
	}
	for _, e := range t.Events {
		if limits.holds(e.T) && r.wants(e.Channel) {
			out.Events = append(out.Events, Event{T: e.T.Seconds(), Channel: e.Channel, Value: e.Value})
		}
	}
	for _, m := range t.Marks {
		if limits.holds(m.T) {
			out.Marks = append(out.Marks, Mark{T: m.T.Seconds(), Kind: m.Kind, Label: m.Label})
		}
	}
	return out
}

// DocumentOf returns what was read of a session as one document, as far as r
// asks for it.
func DocumentOf(s *session.Result, r Request) *Document {
	trainee := r.trackJSON(s.Trainee)
	d := &Document{
		Format:  "tacho.process/1",
		Session: s.Session,
		Curves:  trainee.Curves,
		Moments: Moments{Events: trainee.Events, Marks: trainee.Marks, Notes: []journal.SignedNote{}},
	}
	limits := r.limits()
	for _, note := range s.Notes {
		if limits.holds(tacho.FromSeconds(note.T)) {
			d.Notes = append(d.Notes, note)
		}
	}
	for _, track := range s.Children {
		child := r.trackJSON(track)
		child.RoadUser = s.Session.Child(track.ID).RoadUser
		d.Children = append(d.Children, child)
	}
	return d
}

func (j *Job) writeProcess(ctx context.Context, w io.Writer) error {
	parts := j.request.Parts(session.Parts{Curves: true, Events: true})
	s, err := j.source.Load(ctx, j.Sessions[0].ID, parts)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(DocumentOf(s, j.request))
}
