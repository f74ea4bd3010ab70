package session

import (
	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/perf"
)

// Result is a session with all that is derived from it. As it is derived and
// stored, only its performance is trimmed. View trims the rest.
type Result struct {
	Session *Info
	// Trainee has its events and marks as the instructors' corrections leave them.
	Trainee Track
	// Children are the other road users, in order of id.
	Children    []Track
	Notes       []journal.SignedNote
	Performance *perf.Report
	// Driven has the trainee's events and marks as they were sent. It is nil
	// unless a correction changed them.
	Driven *Track
}

// Track is what is derived of one road user. The trainee's has an empty ID.
// Its JSON form is a part of the stored file events.json.
type Track struct {
	ID     string         `json:"id,omitempty"`
	Curves []curves.Curve `json:"-"`
	Events []tacho.Event  `json:"events,omitempty"`
	Marks  []tacho.Mark   `json:"marks,omitempty"`
}

// Tracks returns the trainee's track and then the children's.
func (r *Result) Tracks() []Track {
	return append([]Track{r.Trainee}, r.Children...)
}
