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

// slack is how far a time that someone typed may be from what it names: half of
// the tenth of a second that lists show.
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
	for _, t := range c.times() {
		if t < 0 || t > r.Duration {
			return c, fmt.Errorf("%g s is outside the drive, which lasts %g s", t, r.Duration)
		}
		if r.Trim != nil && c.Trim == nil && c.Note == nil && (t < r.Trim.Start || t > r.Trim.End) {
			return c, fmt.Errorf("%g s is outside the drive as it is trimmed, from %g to %g s", t, r.Trim.Start, r.Trim.End)
		}
	}
	var err error
	switch {
	case c.Trim != nil && c.Trim.Start >= r.Duration:
		err = fmt.Errorf("trim.start: leaves nothing of the drive, which lasts %g s", r.Duration)
	case c.MoveMark != nil:
		c.MoveMark = new(*c.MoveMark)
		c.MoveMark.AddMark, err = r.mark(c.MoveMark.AddMark)
	case c.RemoveMark != nil:
		c.RemoveMark = new(*c.RemoveMark)
		*c.RemoveMark, err = r.mark(*c.RemoveMark)
	case c.DismissFault != nil:
		c.DismissFault, err = r.fault(*c.DismissFault)
	case c.CorrectEvent != nil:
		c.CorrectEvent, err = r.event(*c.CorrectEvent)
	}
	return c, err
}

// nearest returns the item with the least distance, if that is within the slack.
func nearest[T any](items []T, distance func(T) float64) (item T, ok bool) {
	if len(items) > 0 {
		item = slices.MinFunc(items, func(a, b T) int { return cmp.Compare(distance(a), distance(b)) })
		ok = distance(item) <= slack
	}
	return item, ok
}

func (r Record) mark(m AddMark) (AddMark, error) {
	found, ok := nearest(r.Marks, func(has tacho.Mark) float64 {
		if has.Kind != m.Kind || m.Label != "" && has.Label != m.Label {
			return math.Inf(1)
		}
		return math.Abs(has.T.Seconds() - m.T)
	})
	if !ok {
		return m, m.missing()
	}
	m.T, m.Label = found.T.Seconds(), found.Label
	return m, nil
}

func (r Record) fault(d DismissFault) (*DismissFault, error) {
	found, ok := nearest(r.Faults, func(f perf.Fault) float64 {
		if f.Kind != d.Kind || d.Of != 0 && f.Edit != d.Of {
			return math.Inf(1)
		} else if d.T >= f.T && d.T <= f.End {
			return min(d.T-f.T, slack) // one that starts there comes first
		}
		return math.Abs(f.T - d.T)
	})
	if !ok {
		return nil, d.missing()
	}
	d.T, d.End, d.Of, d.By = found.T, found.End, found.Edit, 0
	return &d, nil
}

func (r Record) event(e CorrectEvent) (*CorrectEvent, error) {
	if !slices.Contains(r.States, e.Channel) {
		return nil, fmt.Errorf("the drive has no state %q%s", e.Channel, hint.Nearest(e.Channel, r.States))
	}
	found, ok := nearest(events.Of(r.Events, e.Channel), func(has tacho.Event) float64 { return math.Abs(has.T.Seconds() - e.T) })
	if e.Was = ""; ok {
		e.T, e.Was = found.T.Seconds(), found.Value
	}
	return &e, nil
}

func (m *AddMark) missing() error { return fmt.Errorf("there is no %.80q mark at %g s", m.Kind, m.T) }

func (d *DismissFault) missing() error {
	return fmt.Errorf("there is no %.80q fault at %g s", d.Kind, d.T)
}
