package journal

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho"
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

const maxNote = 16 << 10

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
		return []float64{c.CorrectEvent.T, *cmp.Or(c.CorrectEvent.To, &c.CorrectEvent.T)}
	}
	return nil
}

// Empty reports whether no field is set.
func (c Correction) Empty() bool { return c == Correction{} }

func (c Correction) validate() error {
	var checks []error
	if n := c.Note; n != nil {
		checks = append(checks, within("note", first(checkRange(n.T, n.End), in("text", checkProse(n.Text)))))
	}
	if c.AddMark != nil {
		checks = append(checks, within("add_mark", c.AddMark.validate()))
	}
	if c.MoveMark != nil {
		checks = append(checks, within("move_mark", c.MoveMark.validate()))
	}
	if c.RemoveMark != nil {
		checks = append(checks, within("remove_mark", c.RemoveMark.validate()))
	}
	if c.AddFault != nil {
		checks = append(checks, within("add_fault", c.AddFault.validate()))
	}
	if d := c.DismissFault; d != nil {
		checks = append(checks, within("dismiss_fault", first(in("kind", tacho.CheckTag(d.Kind)), in("reason", checkProse(d.Reason)))))
	}
	if t := c.Trim; t != nil && t.End != 0 && tacho.FromSeconds(t.End) <= tacho.FromSeconds(t.Start) {
		checks = append(checks, errors.New("trim.end: must be after start"))
	} else if t != nil {
		checks = append(checks, nil)
	}
	if c.CorrectEvent != nil {
		checks = append(checks, within("correct_event", c.CorrectEvent.validate()))
	}
	if len(checks) > 1 {
		return errors.New("an edit makes one correction, so that each can be undone by itself")
	}
	for _, t := range c.times() {
		if !(math.Abs(t) <= tacho.MaxDuration.Seconds()) {
			return fmt.Errorf("%g s is outside the drive", t)
		}
	}
	return first(checks...)
}

func (m *AddMark) validate() error { return tacho.Mark{Kind: m.Kind, Label: m.Label}.Validate() }

func (f *AddFault) validate() error {
	if f.Severity != perf.Minor && f.Severity != perf.Serious && f.Severity != perf.Critical {
		return fmt.Errorf("severity: %.40q is not minor, serious or critical", f.Severity)
	}
	return first(in("kind", tacho.CheckTag(f.Kind)), checkRange(f.T, f.End), in("detail", tacho.CheckText(f.Detail)))
}

func (e *CorrectEvent) validate() error {
	if e.Remove == (e.Value != nil || e.To != nil) {
		return errors.New("value: give a value, a time to move to, or else remove")
	} else if e.Value != nil {
		return tacho.Event{Channel: e.Channel, Value: *e.Value}.Validate()
	}
	return in("channel", tacho.CheckName(e.Channel))
}

func checkRange(t, end float64) error {
	if end != 0 && end < t {
		return errors.New("end: is before t")
	}
	return nil
}

func checkProse(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("is missing")
	case len(text) > maxNote || !utf8.ValidString(text):
		return errors.New("must be at most 16 KiB of UTF-8")
	}
	return nil
}

// in names the field that err is about, and within the object that has that field.
func in(field string, err error) error      { return prefixed(field+": ", err) }
func within(object string, err error) error { return prefixed(object+".", err) }

func prefixed(prefix string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%w", prefix, err)
}

func first(errs ...error) error { return cmp.Or(errs...) }
