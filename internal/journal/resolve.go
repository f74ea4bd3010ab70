package journal

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/events"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/perf"
)

// slack is how far, in seconds, a time that someone typed may be from what it
// names: half of the tenth of a second that lists show.
const slack = 0.0501

// Record is a drive as an instructor sees it before a correction.
type Record struct {
	Duration float64
	Trim     *Trim
	States   []string
	Events   []tacho.Event
	Marks    []tacho.Mark
	Faults   []perf.Fault
}

// Resolve checks a valid correction against the drive, and returns it with the
// exact times of what it names, so that it means the same at every replay.
func (c Correction) Resolve(r Record) (Correction, error) {
	if err := r.checkTimes(c); err != nil {
		return c, err
	}
	switch {
	case c.MoveMark != nil:
		mark, err := r.resolveMark(c.MoveMark.AddMark)
		if err != nil {
			return c, err
		}
		c.MoveMark = &MoveMark{AddMark: mark, To: c.MoveMark.To}
	case c.RemoveMark != nil:
		mark, err := r.resolveMark(*c.RemoveMark)
		if err != nil {
			return c, err
		}
		c.RemoveMark = &mark
	case c.DismissFault != nil:
		dismissal, err := r.resolveDismissal(*c.DismissFault)
		if err != nil {
			return c, err
		}
		c.DismissFault = &dismissal
	case c.CorrectEvent != nil:
		event, err := r.resolveEvent(*c.CorrectEvent)
		if err != nil {
			return c, err
		}
		c.CorrectEvent = &event
	}
	return c, nil
}

// checkTimes returns an error if a correction names a time that the drive does not have.
func (r Record) checkTimes(c Correction) error {
	// Only a note or a new trim may reach into what is trimmed off.
	keepsToTrim := r.Trim != nil && c.Trim == nil && c.Note == nil
	// What was lost may have been the last samples, and its mark is then after the end.
	removesLoss := c.RemoveMark != nil && tacho.Mark{Kind: c.RemoveMark.Kind}.IsAboutRecording()
	for _, t := range c.times() {
		if t < 0 || (t > r.Duration && !removesLoss) {
			return fmt.Errorf("%g s is outside the drive, which lasts %g s", t, r.Duration)
		}
		if keepsToTrim && (t < r.Trim.Start || t > r.Trim.End) {
			return fmt.Errorf("%g s is outside the drive as it is trimmed, from %g to %g s", t, r.Trim.Start, r.Trim.End)
		}
	}
	if c.Trim != nil && c.Trim.Start >= r.Duration {
		return fmt.Errorf("trim.start: leaves nothing of the drive, which lasts %g s", r.Duration)
	}
	return nil
}

// nearest returns the first item with the least distance, and whether that is within the slack.
func nearest[T any](items []T, distance func(T) float64) (T, bool) {
	if len(items) == 0 {
		var none T
		return none, false
	}
	item := slices.MinFunc(items, func(a, b T) int { return cmp.Compare(distance(a), distance(b)) })
	return item, distance(item) <= slack
}

// resolveMark fills in the exact time and the label. A mark with no label matches any label.
func (r Record) resolveMark(m AddMark) (AddMark, error) {
	found, ok := nearest(r.Marks, func(mark tacho.Mark) float64 {
		labelMatches := m.Label == "" || mark.Label == m.Label
		if mark.Kind != m.Kind || !labelMatches {
			return math.Inf(1)
		}
		return math.Abs(mark.T.Seconds() - m.T)
	})
	if !ok {
		return AddMark{}, m.notFound()
	}
	return AddMark{T: found.T.Seconds(), Kind: m.Kind, Label: found.Label}, nil
}

// resolveDismissal fills in the times of the fault, and the edit that added it.
func (r Record) resolveDismissal(d DismissFault) (DismissFault, error) {
	found, ok := nearest(r.Faults, func(f perf.Fault) float64 {
		editMatches := d.Of == 0 || f.Edit == d.Of
		if f.Kind != d.Kind || !editMatches {
			return math.Inf(1)
		}
		if d.T >= f.T && d.T <= f.End {
			// Any time during a fault names it, but a fault that starts at that time comes first.
			return min(d.T-f.T, slack)
		}
		return math.Abs(f.T - d.T)
	})
	if !ok {
		return DismissFault{}, d.notFound()
	}
	return DismissFault{Kind: d.Kind, T: found.T, End: found.End, Reason: d.Reason, Of: found.Edit}, nil
}

// resolveEvent fills in the exact time and the old value, if the state has an event near the time given.
func (r Record) resolveEvent(e CorrectEvent) (CorrectEvent, error) {
	if !slices.Contains(r.States, e.Channel) {
		return CorrectEvent{}, fmt.Errorf("the drive has no state %q%s", e.Channel, hint.Nearest(e.Channel, r.States))
	}
	found, ok := nearest(events.Of(r.Events, e.Channel), func(event tacho.Event) float64 {
		return math.Abs(event.T.Seconds() - e.T)
	})
	e.Was = ""
	if ok {
		e.T = found.T.Seconds()
		e.Was = found.Value
	}
	return e, nil
}

func (m *AddMark) notFound() error {
	return fmt.Errorf("there is no %.80q mark at %g s", m.Kind, m.T)
}

func (d *DismissFault) notFound() error {
	return fmt.Errorf("there is no %.80q fault at %g s", d.Kind, d.T)
}
