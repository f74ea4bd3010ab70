package journal

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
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

// Measure returns a drive's report under the session's rules.
type Measure func(*perf.Drive) (*perf.Report, error)

// Review applies the corrections to a drive that lasts duration seconds, and measures it.
func (s *State) Review(driven perf.Drive, duration float64, measure Measure) (Review, error) {
	r, edited := s.correct(driven, duration)
	var err error
	r.Report, err = measure(&edited)
	if err != nil {
		return Review{}, err
	}
	if r.differsFromDriven() {
		r.Report.AsDriven, err = measure(&driven)
		if err != nil {
			return Review{}, err
		}
	}

	r.skipUnusedDismissals(s.corrections)
	slices.SortFunc(r.Skipped, func(a, b Skip) int { return cmp.Compare(a.N, b.N) })
	return r, nil
}

// Corrected returns the drive that Review measures.
func (s *State) Corrected(driven perf.Drive, duration float64) perf.Drive {
	_, edited := s.correct(driven, duration)
	return edited
}

// HasDismissals reports whether any correction dismisses a fault. Only measuring
// can say whether such a correction applies.
func (s *State) HasDismissals() bool {
	return slices.ContainsFunc(s.corrections, func(e Entry) bool { return e.DismissFault != nil })
}

// correct returns a review that lacks its report, and the drive to measure for that.
func (s *State) correct(driven perf.Drive, duration float64) (Review, perf.Drive) {
	r := Review{
		Events:  append([]tacho.Event{}, driven.Events...),
		Marks:   append([]tacho.Mark{}, driven.Marks...),
		Skipped: slices.Clone(s.skipped),
	}
	for _, e := range s.corrections {
		if err := r.apply(e, duration); err != nil {
			r.skip(e, err.Error())
		}
	}
	slices.SortStableFunc(r.Notes, func(a, b SignedNote) int { return cmp.Compare(a.T, b.T) })

	edited := driven
	edited.Events = r.Events
	edited.Marks = r.Marks
	edited.Rulings = r.collectRulings(s.corrections)
	if r.Trim != nil {
		edited.From = tacho.FromSeconds(r.Trim.Start)
		edited.To = tacho.FromSeconds(r.Trim.End)
	}
	return r, edited
}

func (r *Review) skip(e Entry, reason string) {
	r.Skipped = append(r.Skipped, Skip{N: e.N, Reason: reason})
}

// differsFromDriven reports whether any correction has changed what the report measures or lists.
func (r *Review) differsFromDriven() bool {
	hasAddedFault := slices.ContainsFunc(r.Report.Faults, func(f perf.Fault) bool { return f.Edit > 0 })
	return r.Moved || r.Trim != nil || len(r.Report.Dismissed) > 0 || hasAddedFault
}

// collectRulings returns the faults that the corrections add or dismiss. An
// added fault is cut to the trim, and skipped if it lies wholly outside it.
func (r *Review) collectRulings(corrections []Entry) []perf.Ruling {
	var rulings []perf.Ruling
	for _, e := range corrections {
		switch {
		case e.AddFault != nil:
			fault, ok := trimFault(e.AddFault.fault(), r.Trim)
			if !ok {
				r.skip(e, "its moment is trimmed off")
				continue
			}
			rulings = append(rulings, perf.Ruling{Fault: fault, Edit: e.N})
		case e.DismissFault != nil:
			d := e.DismissFault
			fault := perf.Fault{Kind: d.Kind, T: d.T, End: max(d.End, d.T), Edit: d.Of}
			rulings = append(rulings, perf.Ruling{Fault: fault, Reason: d.Reason, By: d.By, Edit: e.N})
		}
	}
	return rulings
}

func (f *AddFault) fault() perf.Fault {
	return perf.Fault{
		Kind:     f.Kind,
		T:        f.T,
		End:      max(f.End, f.T),
		Severity: f.Severity,
		Detail:   cmp.Or(f.Detail, "Your instructor noted: "+words(f.Kind)+"."),
	}
}

// trimFault returns the part of a fault that a trim keeps, and whether there is any. The trim may be nil.
func trimFault(f perf.Fault, trim *Trim) (perf.Fault, bool) {
	if trim == nil {
		return f, true
	}
	if f.End < trim.Start || f.T > trim.End {
		return perf.Fault{}, false
	}
	f.T = max(f.T, trim.Start)
	f.End = min(f.End, trim.End)
	return f, true
}

// skipUnusedDismissals lists as skipped each dismissal whose fault the report did not find.
func (r *Review) skipUnusedDismissals(corrections []Entry) {
	used := map[int]bool{}
	for _, dismissal := range r.Report.Dismissed {
		used[dismissal.Edit] = true
	}
	for _, e := range corrections {
		if e.DismissFault != nil && !used[e.N] {
			r.skip(e, e.DismissFault.notFound().Error())
		}
	}
}

// apply makes a correction to the notes, the marks, the trim or the events. Faults are left to collectRulings.
func (r *Review) apply(e Entry, duration float64) error {
	switch {
	case e.Note != nil:
		note := SignedNote{Edit: e.N, Note: *e.Note, Author: e.Author, At: e.At}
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
	case e.Trim != nil && e.Trim.keepsAll():
		r.Trim = nil
	case e.Trim != nil:
		r.Trim = &Trim{Start: e.Trim.Start, End: cmp.Or(e.Trim.End, duration)}
	case e.CorrectEvent != nil:
		return r.correctEvent(e.CorrectEvent)
	}
	return nil
}

func (m *AddMark) at(t float64) tacho.Mark {
	return tacho.Mark{T: tacho.FromSeconds(t), Kind: m.Kind, Label: m.Label}
}

// addMark puts a mark after all those that are no later than it.
func (r *Review) addMark(m tacho.Mark) {
	place := sort.Search(len(r.Marks), func(i int) bool { return r.Marks[i].T > m.T })
	r.Marks = slices.Insert(r.Marks, place, m)
	r.Moved = true
}

func (r *Review) removeMark(m *AddMark) error {
	i := slices.Index(r.Marks, m.at(m.T))
	if i < 0 {
		return m.notFound()
	}
	r.Marks = slices.Delete(r.Marks, i, i+1)
	r.Moved = true
	return nil
}

// correctEvent passes the events through a log, which keeps only real changes of
// value. The next correction then works on the list that its author saw.
func (r *Review) correctEvent(c *CorrectEvent) error {
	corrected, err := c.applyTo(events.Of(r.Events, c.Channel))
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(r.Events, func(e tacho.Event) bool { return e.Channel == c.Channel })
	var log events.Log
	log.Add(others, nil)
	log.Add(corrected, nil)
	r.Events = append([]tacho.Event{}, log.Events()...)
	r.Moved = true
	return nil
}

// applyTo corrects the changes of one state, which are in order of time. It may overwrite them.
func (e *CorrectEvent) applyTo(changes []tacho.Event) ([]tacho.Event, error) {
	t := tacho.FromSeconds(e.T)
	next := slices.IndexFunc(changes, func(change tacho.Event) bool { return change.T > t })
	if next < 0 {
		next = len(changes)
	}
	i := next - 1
	exists := i >= 0 && changes[i].T == t
	if !exists {
		if e.Remove || e.To != nil {
			return nil, fmt.Errorf("%s does not change at %g s", e.Channel, e.T)
		}
		i = next
		changes = slices.Insert(changes, i, tacho.Event{T: t, Channel: e.Channel})
	}

	setIfGiven(&changes[i].Value, e.Value)
	switch {
	case e.To != nil:
		to := tacho.FromSeconds(*e.To)
		passesPrevious := i > 0 && to <= changes[i-1].T
		passesNext := i+1 < len(changes) && to >= changes[i+1].T
		if passesPrevious || passesNext {
			return nil, fmt.Errorf("the change of %s at %g s cannot move past the one before or after it", e.Channel, e.T)
		}
		changes[i].T = to
	case e.Remove:
		changes = slices.Delete(changes, i, i+1)
	}
	return changes, nil
}
