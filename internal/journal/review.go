package journal

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/perf"
)

// Skip says why an edit does not apply. It stays in the journal, and applies
// again when it can.
type Skip struct {
	N      int    `json:"n"`
	Reason string `json:"reason"`
}

// SignedNote is a note with where it came from.
type SignedNote struct {
	Edit int `json:"edit"`
	Note
	Author string    `json:"author"`
	At     time.Time `json:"at"`
}

// Review is a drive as its corrections leave it. Only the report is trimmed.
type Review struct {
	Events  []tacho.Event
	Marks   []tacho.Mark
	Notes   []SignedNote
	Trim    *Trim // with both its sides
	Report  *perf.Report
	Skipped []Skip
	// Moved says that the events or the marks may differ from those that were sent.
	Moved bool
}

// Review applies the corrections to a drive of some seconds, and measures it.
func (s *State) Review(driven perf.Drive, duration float64) Review {
	r := Review{Events: append([]tacho.Event{}, driven.Events...), Marks: append([]tacho.Mark{}, driven.Marks...), Skipped: slices.Clone(s.skipped)}
	var rulings []perf.Ruling
	for _, e := range s.corrections {
		if err := r.apply(e, duration); err != nil {
			r.Skipped = append(r.Skipped, Skip{e.N, err.Error()})
		} else if ruling, ok := e.ruling(); ok {
			rulings = append(rulings, ruling)
		}
	}
	slices.SortStableFunc(r.Notes, func(a, b SignedNote) int { return cmp.Compare(a.T, b.T) })
	edited := driven
	edited.Events, edited.Marks, edited.Rulings = r.Events, r.Marks, rulings
	if t := r.Trim; t != nil {
		edited.From, edited.To = tacho.FromSeconds(t.Start), tacho.FromSeconds(t.End)
		edited.Rulings = slices.DeleteFunc(rulings, func(f perf.Ruling) bool { return f.Reason == "" && (f.End < t.Start || f.T > t.End) })
		for i, f := range edited.Rulings {
			if f.Reason == "" {
				edited.Rulings[i].T, edited.Rulings[i].End = max(f.T, t.Start), min(f.End, t.End)
			}
		}
	}
	r.Report = perf.Measure(&edited, s.Rules)
	r.noteRulings(s.corrections, edited.Rulings)
	if r.Moved || r.Trim != nil || len(r.Report.Dismissed) > 0 || slices.ContainsFunc(r.Report.Faults, func(f perf.Fault) bool { return f.Edit > 0 }) {
		r.Report.AsDriven = perf.Measure(&driven, s.Rules)
	}
	slices.SortFunc(r.Skipped, func(a, b Skip) int { return cmp.Compare(a.N, b.N) })
	return r
}

// noteRulings lists those that changed nothing as skipped.
func (r *Review) noteRulings(corrections []Entry, given []perf.Ruling) {
	for _, e := range corrections {
		if e.DismissFault != nil && !slices.ContainsFunc(r.Report.Dismissed, func(d perf.Dismissal) bool { return d.Edit == e.N }) {
			r.Skipped = append(r.Skipped, Skip{e.N, e.DismissFault.missing().Error()})
		} else if e.AddFault != nil && !slices.ContainsFunc(given, func(f perf.Ruling) bool { return f.Edit == e.N }) {
			r.Skipped = append(r.Skipped, Skip{e.N, "its moment is trimmed off"})
		}
	}
}

func (e Entry) ruling() (perf.Ruling, bool) {
	if f := e.AddFault; f != nil {
		detail := cmp.Or(f.Detail, "Your instructor noted: "+words(f.Kind)+".")
		return perf.Ruling{Fault: perf.Fault{Kind: f.Kind, T: f.T, End: max(f.End, f.T), Severity: f.Severity, Detail: detail}, Edit: e.N}, true
	} else if d := e.DismissFault; d != nil {
		return perf.Ruling{Fault: perf.Fault{Kind: d.Kind, T: d.T, End: max(d.End, d.T), Edit: d.Of}, Reason: d.Reason, By: d.By, Edit: e.N}, true
	}
	return perf.Ruling{}, false
}

func (r *Review) apply(e Entry, duration float64) error {
	switch {
	case e.Note != nil:
		note := SignedNote{e.N, *e.Note, e.Author, e.At}
		note.End = max(note.End, note.T)
		r.Notes = append(r.Notes, note)
	case e.AddMark != nil:
		r.addMark(e.AddMark.at(e.AddMark.T))
	case e.MoveMark != nil:
		if err := r.removeMark(&e.MoveMark.AddMark); err != nil {
			return err
		}
		r.addMark(e.MoveMark.at(e.MoveMark.To))
	case e.RemoveMark != nil:
		return r.removeMark(e.RemoveMark)
	case e.Trim != nil && *e.Trim == Trim{}:
		r.Trim = nil
	case e.Trim != nil:
		r.Trim = &Trim{e.Trim.Start, cmp.Or(e.Trim.End, duration)}
	case e.CorrectEvent != nil:
		return r.correct(e.CorrectEvent)
	}
	return nil
}

func (m *AddMark) at(t float64) tacho.Mark {
	return tacho.Mark{T: tacho.FromSeconds(t), Kind: m.Kind, Label: m.Label}
}

func (r *Review) addMark(m tacho.Mark) {
	var log events.Log
	log.Add(nil, append(r.Marks, m))
	r.Marks, r.Moved = log.Marks(), true
}

func (r *Review) removeMark(m *AddMark) error {
	i := slices.Index(r.Marks, m.at(m.T))
	if i < 0 {
		return m.missing()
	}
	r.Marks, r.Moved = slices.Delete(r.Marks, i, i+1), true
	return nil
}

// correct leaves only real changes, so that the next correction works on the
// list that its author saw.
func (r *Review) correct(c *CorrectEvent) error {
	t, changes := tacho.FromSeconds(c.T), events.Of(r.Events, c.Channel)
	after := slices.IndexFunc(append(changes, tacho.Event{T: t + 1}), func(e tacho.Event) bool { return e.T > t })
	i := after - 1
	switch exists := i >= 0 && changes[i].T == t; {
	case !exists && (c.Remove || c.To != nil):
		return fmt.Errorf("%s does not change at %g s", c.Channel, c.T)
	case !exists:
		changes, i = slices.Insert(changes, after, tacho.Event{T: t, Channel: c.Channel}), after
	}
	set(&changes[i].Value, c.Value)
	if c.To != nil {
		to := tacho.FromSeconds(*c.To)
		if i > 0 && to <= changes[i-1].T || i+1 < len(changes) && to >= changes[i+1].T {
			return fmt.Errorf("the change of %s at %g s cannot move past the one before or after it", c.Channel, c.T)
		}
		changes[i].T = to
	} else if c.Remove {
		changes = slices.Delete(changes, i, i+1)
	}
	var log events.Log
	log.Add(slices.DeleteFunc(r.Events, func(e tacho.Event) bool { return e.Channel == c.Channel }), nil)
	log.Add(changes, nil)
	r.Events, r.Moved = append([]tacho.Event{}, log.Events()...), true
	return nil
}
