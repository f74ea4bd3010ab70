package export

import (
	"encoding/json"
	"io"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Document is the table Process: a whole session. Its times are in seconds.
type Document struct {
	Format  string         `json:"format"`
	Session *store.Session `json:"session"`
	Curves  []Curve        `json:"curves"`
	Moments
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

// Moments is a session's events and marks as JSON.
type Moments struct {
	Events []Event `json:"events"`
	Marks  []Mark  `json:"marks"`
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

// MomentsOf returns a session's events and marks, as far as r asks for them.
func MomentsOf(s *store.Result, r Request) Moments {
	out, w := Moments{[]Event{}, []Mark{}}, r.limits()
	for _, e := range s.Events {
		if w.holds(e.T) && r.wants(e.Channel) {
			out.Events = append(out.Events, Event{e.T.Seconds(), e.Channel, e.Value})
		}
	}
	for _, m := range s.Marks {
		if w.holds(m.T) {
			out.Marks = append(out.Marks, Mark{m.T.Seconds(), m.Kind, m.Label})
		}
	}
	return out
}

// DocumentOf returns a session as one document, as far as r asks for it.
func DocumentOf(source Source, id string, r Request) (*Document, error) {
	s, err := source.Load(id, store.Parts{Curves: true, Events: true, Channels: r.Channels})
	if err != nil {
		return nil, err
	}
	d := &Document{"tacho.process/1", s.Session, []Curve{}, MomentsOf(s, r)}
	for _, c := range s.Curves {
		d.Curves = append(d.Curves, CurveOf(c, r.limits().from, r.limits().to))
	}
	return d, nil
}

func (j *Job) writeProcess(w io.Writer) error {
	d, err := DocumentOf(j.source, j.Sessions[0].ID, j.request)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(d)
}
