package api

import (
	"encoding/json"

	"github.com/tacho-telemetry/tacho/internal/journal"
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

// AddMark is a mark to add or to remove.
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

// checkJSON refuses a correction that says nothing, or that leaves out a time,
// which would be taken for 0.
func (c *Correction) checkJSON(data []byte) error {
	if *c == (Correction{}) {
		return badRequest("the body: needs one of note, add_mark, move_mark, remove_mark, add_fault, " +
			"dismiss_fault, trim and correct_event")
	}
	if c.Trim != nil {
		return nil // Either side of a trim may be left out.
	}
	var timesByKind map[string]*struct{ T, To *float64 }
	_ = json.Unmarshal(data, &timesByKind) // It has been decoded once already.
	for kind, times := range timesByKind {
		if times == nil {
			continue
		}
		if times.T == nil {
			return badRequest("%s.t: is missing", kind)
		}
		if times.To == nil && c.MoveMark != nil {
			return badRequest("%s.to: is missing", kind)
		}
	}
	return nil
}

// stored converts a request's correction to the journal's.
func (c Correction) stored() journal.Correction {
	stored := journal.Correction{
		Note:         (*journal.Note)(c.Note),
		AddMark:      (*journal.AddMark)(c.AddMark),
		RemoveMark:   (*journal.AddMark)(c.RemoveMark),
		AddFault:     (*journal.AddFault)(c.AddFault),
		DismissFault: (*journal.DismissFault)(c.DismissFault),
		Trim:         (*journal.Trim)(c.Trim),
		CorrectEvent: (*journal.CorrectEvent)(c.CorrectEvent),
	}
	if c.MoveMark != nil {
		stored.MoveMark = &journal.MoveMark{AddMark: journal.AddMark(c.MoveMark.AddMark), To: c.MoveMark.To}
	}
	return stored
}

// correctionOf converts the journal's correction to an answer's.
func correctionOf(stored journal.Correction) Correction {
	c := Correction{
		Note:         (*Note)(stored.Note),
		AddMark:      (*AddMark)(stored.AddMark),
		RemoveMark:   (*AddMark)(stored.RemoveMark),
		AddFault:     (*AddFault)(stored.AddFault),
		DismissFault: (*DismissFault)(stored.DismissFault),
		Trim:         (*Trim)(stored.Trim),
		CorrectEvent: (*CorrectEvent)(stored.CorrectEvent),
	}
	if stored.MoveMark != nil {
		c.MoveMark = &MoveMark{AddMark: AddMark(stored.MoveMark.AddMark), To: stored.MoveMark.To}
	}
	return c
}
