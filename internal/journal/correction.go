package journal

import (
	"cmp"

	"github.com/tacho-telemetry/tacho/perf"
)

// Correction is what an instructor says about the drive itself. One field is
// set. Times are in seconds of session time.
type Correction struct {
	Note         *Note         `json:"note,omitempty"`
	AddMark      *AddMark      `json:"add_mark,omitempty"`
	MoveMark     *MoveMark     `json:"move_mark,omitempty"`
	RemoveMark   *AddMark      `json:"remove_mark,omitempty"`
	AddFault     *AddFault     `json:"add_fault,omitempty"`
	DismissFault *DismissFault `json:"dismiss_fault,omitempty"`
	Trim         *Trim         `json:"trim,omitempty"`
	CorrectEvent *CorrectEvent `json:"correct_event,omitempty"`
}

// Note is a remark on a moment or a range.
type Note struct {
	T    float64 `json:"t"`
	End  float64 `json:"end,omitempty"`
	Text string  `json:"text"`
}

// AddMark adds a mark, which counts as the simulator's own do.
type AddMark struct {
	T     float64 `json:"t"`
	Kind  string  `json:"kind"`
	Label string  `json:"label,omitempty"`
}

// MoveMark moves the mark at T.
type MoveMark struct {
	AddMark
	To float64 `json:"to"`
}

// AddFault adds a fault, whose points follow the session's rules.
type AddFault struct {
	Kind     string        `json:"kind"`
	T        float64       `json:"t"`
	End      float64       `json:"end,omitempty"`
	Severity perf.Severity `json:"severity" enum:"minor,serious,critical"`
	Detail   string        `json:"detail,omitempty"`
}

// DismissFault rules out the fault of a kind at T.
type DismissFault struct {
	Kind   string  `json:"kind"`
	T      float64 `json:"t"`
	Reason string  `json:"reason"`
	End    float64 `json:"end,omitempty" doc:"Filled in from the fault"`
	Of     int     `json:"of,omitempty" doc:"The edit that added the fault, if one did"`
	By     float64 `json:"by,omitempty" doc:"In a fork, its moment: the fault must have ended by then"`
}

// Trim cuts the start and the end, in place of any earlier trim. A side that is
// absent or 0 is the drive's own.
type Trim struct {
	Start float64 `json:"start" required:"false"`
	End   float64 `json:"end" required:"false"`
}

// CorrectEvent changes a state's event at T. With only a Value, it adds one if
// there is none.
type CorrectEvent struct {
	Channel string   `json:"channel"`
	T       float64  `json:"t"`
	Value   *string  `json:"value,omitempty"`
	To      *float64 `json:"to,omitempty" doc:"Move it to this time"`
	Remove  bool     `json:"remove,omitempty"`
	Was     string   `json:"was,omitempty" doc:"Filled in from the event"`
}

// Empty reports whether no field is set.
func (c Correction) Empty() bool { return c == Correction{} }

// times returns every time that the correction names.
func (c Correction) times() []float64 {
	switch {
	case c.Note != nil:
		return []float64{c.Note.T, cmp.Or(c.Note.End, c.Note.T)}
	case c.AddMark != nil:
		return []float64{c.AddMark.T}
	case c.MoveMark != nil:
		return []float64{c.MoveMark.T, c.MoveMark.To}
	case c.RemoveMark != nil:
		return []float64{c.RemoveMark.T}
	case c.AddFault != nil:
		return []float64{c.AddFault.T, cmp.Or(c.AddFault.End, c.AddFault.T)}
	case c.DismissFault != nil:
		return []float64{c.DismissFault.T}
	case c.Trim != nil:
		return []float64{c.Trim.Start, c.Trim.End}
	case c.CorrectEvent != nil:
		return []float64{c.CorrectEvent.T, c.CorrectEvent.destination()}
	}
	return nil
}

// destination returns the time of the event once it is corrected.
func (e *CorrectEvent) destination() float64 {
	if e.To != nil {
		return *e.To
	}
	return e.T
}

// keepsAll reports whether the trim cuts nothing, which is how an earlier trim is removed.
func (t *Trim) keepsAll() bool { return t.Start == 0 && t.End == 0 }
