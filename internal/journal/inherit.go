package journal

import (
	"github.com/tacho-telemetry/tacho"
)

// Inherited returns the corrections that a fork from a moment starts with,
// numbered from 1. They do to the part before it what they did in the original.
func (s *State) Inherited(moment tacho.Micros) []Edit {
	t := moment.Seconds()
	var inherited []Edit
	renumbered := map[int]int{} // from an edit's number in the original to its number in the fork
	for _, e := range s.corrections {
		c := e.before(t)
		if c.Empty() {
			continue
		}
		if d := c.DismissFault; d != nil && d.Of != 0 {
			addedBy, ok := renumbered[d.Of]
			if !ok {
				continue // The fork does not have the fault that this dismisses.
			}
			d.Of = addedBy
		}
		inherited = append(inherited, Edit{At: e.At, Author: e.Author, Correction: c})
		renumbered[e.N] = len(inherited)
	}
	if trim, ok := s.inheritedTrim(t); ok {
		inherited = append(inherited, trim)
	}
	return inherited
}

// inheritedTrim returns the latest trim, if it cuts the start. It leaves out the
// trim's end, because a fork has an end of its own.
func (s *State) inheritedTrim(t float64) (Edit, bool) {
	var latest Entry
	for _, e := range s.corrections {
		if e.Trim != nil {
			latest = e
		}
	}
	if latest.Trim == nil {
		return Edit{}, false
	}
	start := min(latest.Trim.Start, t)
	if start <= 0 {
		return Edit{}, false
	}
	return Edit{At: latest.At, Author: latest.Author, Correction: Correction{Trim: &Trim{Start: start}}}, true
}

// before returns what a correction does before t. The result is empty if that is nothing, and for a trim.
func (c Correction) before(t float64) Correction {
	switch {
	case c.Note != nil && c.Note.T < t:
		note := *c.Note
		note.End = min(note.End, t)
		return Correction{Note: &note}
	case c.AddFault != nil && c.AddFault.T < t:
		fault := *c.AddFault
		fault.End = min(fault.End, t)
		return Correction{AddFault: &fault}
	case c.DismissFault != nil && c.DismissFault.T < t:
		// By keeps the dismissal from excusing a fault that goes on into the new drive.
		dismissal := *c.DismissFault
		if dismissal.By == 0 || dismissal.By > t {
			dismissal.By = t
		}
		return Correction{DismissFault: &dismissal}
	case c.AddMark != nil && c.AddMark.T < t:
		return c
	case c.RemoveMark != nil && c.RemoveMark.T < t:
		return c
	case c.MoveMark != nil:
		return c.MoveMark.before(t)
	case c.CorrectEvent != nil:
		return Correction{CorrectEvent: c.CorrectEvent.before(t)}
	}
	return Correction{}
}

// before turns a move across t into the removal or the addition of the mark.
func (m *MoveMark) before(t float64) Correction {
	switch {
	case m.T < t && m.To < t:
		return Correction{MoveMark: m}
	case m.T < t:
		return Correction{RemoveMark: &m.AddMark}
	case m.To < t:
		return Correction{AddMark: &AddMark{T: m.To, Kind: m.Kind, Label: m.Label}}
	}
	return Correction{}
}

// before turns a move across t into the removal or the addition of the event.
// It returns nil if the event is not before t at either end of the move.
func (e *CorrectEvent) before(t float64) *CorrectEvent {
	to := e.destination()
	switch {
	case e.T < t && to < t:
		return e
	case e.T < t:
		return &CorrectEvent{Channel: e.Channel, T: e.T, Remove: true}
	case to < t:
		value := e.Was
		setIfGiven(&value, e.Value)
		return &CorrectEvent{Channel: e.Channel, T: to, Value: &value}
	}
	return nil
}
