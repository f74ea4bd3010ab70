package journal

import (
	"cmp"

	"github.com/tacho-telemetry/tacho"
)

// Inherited returns the corrections that a fork from a moment starts with,
// numbered from 1. They do to the part before it what they did in the original.
func (s *State) Inherited(moment tacho.Micros) (out []Edit) {
	t, renumbered := moment.Seconds(), map[int]int{}
	var trim Entry
	for _, e := range s.corrections {
		c := e.before(t)
		if e.Trim != nil {
			trim = e
		} else if d := c.DismissFault; d != nil && d.Of != 0 {
			if d.Of = renumbered[d.Of]; d.Of == 0 {
				continue
			}
		}
		if !c.Empty() {
			out = append(out, Edit{At: e.At, Author: e.Author, Correction: c})
			renumbered[e.N] = len(out)
		}
	}
	if trim.Trim != nil && min(trim.Trim.Start, t) > 0 { // the end is the new drive's
		out = append(out, Edit{At: trim.At, Author: trim.Author, Correction: Correction{Trim: &Trim{Start: min(trim.Trim.Start, t)}}})
	}
	return out
}

// before returns what a correction other than a trim does before t, if anything.
func (c Correction) before(t float64) (out Correction) {
	switch {
	case c.Note != nil && c.Note.T < t:
		out.Note = new(*c.Note)
		out.Note.End = min(c.Note.End, t)
	case c.AddFault != nil && c.AddFault.T < t:
		out.AddFault = new(*c.AddFault)
		out.AddFault.End = min(c.AddFault.End, t)
	case c.DismissFault != nil && c.DismissFault.T < t: // which does not excuse the new drive
		out.DismissFault = new(*c.DismissFault)
		out.DismissFault.By = min(cmp.Or(c.DismissFault.By, t), t)
	case c.AddMark != nil && c.AddMark.T < t, c.RemoveMark != nil && c.RemoveMark.T < t:
		out = c
	case c.MoveMark != nil:
		out = c.MoveMark.before(t)
	case c.CorrectEvent != nil:
		out.CorrectEvent = c.CorrectEvent.before(t)
	}
	return out
}

func (m *MoveMark) before(t float64) (out Correction) {
	switch {
	case m.T < t && m.To < t:
		out.MoveMark = m
	case m.T < t:
		out.RemoveMark = &m.AddMark
	case m.To < t:
		out.AddMark = &AddMark{m.To, m.Kind, m.Label}
	}
	return out
}

func (e *CorrectEvent) before(t float64) *CorrectEvent {
	switch to := *cmp.Or(e.To, &e.T); {
	case e.T < t && to < t:
		return e
	case e.T < t:
		return &CorrectEvent{Channel: e.Channel, T: e.T, Remove: true}
	case to < t:
		return &CorrectEvent{Channel: e.Channel, T: to, Value: cmp.Or(e.Value, &e.Was)}
	}
	return nil
}
