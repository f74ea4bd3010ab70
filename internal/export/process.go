package export

import (
	"context"
	"io"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Document is the table Process: a whole session. Its times are in seconds. It and
// the types below are for those who read the JSON, which a SceneWriter writes.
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

// ProcessFormat names the version of Document.
const ProcessFormat = "tacho.process/1"

func (j *Job) writeProcess(ctx context.Context, w io.Writer) error {
	r := j.request
	s, err := j.load(ctx, j.Sessions[0], session.Parts{Curves: true, Events: true})
	if err != nil {
		return err
	}
	limits := r.limits()
	notes := []journal.SignedNote{}
	for _, note := range s.Notes {
		if limits.holds(tacho.FromSeconds(note.T)) {
			notes = append(notes, note)
		}
	}
	out := NewSceneWriter(ctx, w, s.Result, r)
	out.Member("format", ProcessFormat)
	out.Member("session", s.Session)
	out.Curves(s.Trainee)
	out.EventsAndMarks(s.Trainee)
	out.Member("notes", notes)
	out.Children()
	return out.Close()
}
