package export

import (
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
	ch := c.Channel
	out := Curve{ch.Name, ch.Unit, ch.Tolerance, c.MaxError, c.Samples, ch.Angle, []Run{}}
	for _, run := range c.Runs {
		if run = run.Slice(from, to); len(run) > 0 {
			points := make([][2]float64, len(run))
			for i, p := range run {
				points[i] = [2]float64{p.T.Seconds(), p.V}
			}
			out.Runs = append(out.Runs, Run{points})
		}
	}
	return out
}

func (r Request) child(u tacho.RoadUser, t session.Track) ChildTrack {
	out, w := ChildTrack{u, []Curve{}, []Event{}, []Mark{}}, r.limits()
	for _, c := range t.Curves {
		out.Curves = append(out.Curves, CurveOf(c, w.from, w.to))
	}
	for _, e := range t.Events {
		if w.holds(e.T) && r.wants(e.Channel) {
			out.Events = append(out.Events, Event{e.T.Seconds(), e.Channel, e.Value})
		}
	}
	for _, m := range t.Marks {
		if w.holds(m.T) {
			out.Marks = append(out.Marks, Mark{m.T.Seconds(), m.Kind, m.Label})
		}
	}
	return out
}

// DocumentOf returns what was read of a session as one document, as far as r
// asks for it.
func DocumentOf(s *session.Result, r Request) *Document {
	own := r.child(tacho.RoadUser{}, s.Tracks()[0])
	d := &Document{"tacho.process/1", s.Session, own.Curves, Moments{Events: own.Events, Marks: own.Marks, Notes: []journal.SignedNote{}}}
	for _, n := range s.Notes {
		if r.limits().holds(tacho.FromSeconds(n.T)) {
			d.Notes = append(d.Notes, n)
		}
	}
	for _, t := range s.Children {
		d.Children = append(d.Children, r.child(s.Session.Child(t.ID).RoadUser, t))
	}
	return d
}

func (j *Job) writeProcess(w io.Writer) error {
	s, err := j.source.Load(j.Sessions[0].ID, j.request.Parts(session.Parts{Curves: true, Events: true}))
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(DocumentOf(s, j.request))
}
