package journal

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/perf"
)

// maxProse is the most bytes that a note or a reason may have.
const maxProse = 16 << 10

// Validate returns an error that names the first field that is wrong.
func (e *Edit) Validate() error {
	if err := e.validateLabels(); err != nil {
		return err
	}
	if err := e.validateTags(); err != nil {
		return err
	}
	if err := CheckMetadataChange(e.SetMetadata, e.RemoveMetadata); err != nil {
		return err
	}
	for name, tolerance := range e.Tolerances {
		// The channel has a name that is always valid, so that only its tolerance is judged.
		channel := tacho.Channel{Name: "x", Tolerance: tolerance}
		if err := channel.Validate(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	switch {
	case e.Video != nil:
		return e.Video.Validate()
	case e.MissingVideo != nil:
		return e.MissingVideo.Validate()
	case e.Attachment != nil:
		return e.Attachment.Validate()
	case e.ChangeAttachment != nil:
		return e.ChangeAttachment.validate()
	}
	return e.validateCorrection()
}

// validateLabels checks the author, and the session's name, driver, scenario and start.
func (e *Edit) validateLabels() error {
	if err := tacho.CheckText(e.Author); err != nil {
		return fmt.Errorf("author: %w", err)
	}
	for _, l := range e.labels() {
		if err := tacho.CheckText(l.text); err != nil {
			return fmt.Errorf("%s: %w", l.field, err)
		}
	}
	if e.StartedAt != nil {
		if err := tacho.CheckStart(*e.StartedAt); err != nil {
			return fmt.Errorf("started_at: %w", err)
		}
	}
	return nil
}

// label is a text of the session that an edit sets.
type label struct{ field, text string }

// labels returns those of the name, the driver and the scenario that the edit sets.
func (e *Edit) labels() []label {
	var labels []label
	if e.Name != nil {
		labels = append(labels, label{"name", *e.Name})
	}
	if e.Driver != nil {
		labels = append(labels, label{"driver", *e.Driver})
	}
	if e.Scenario != nil {
		labels = append(labels, label{"scenario", *e.Scenario})
	}
	return labels
}

func (e *Edit) validateTags() error {
	for _, tag := range slices.Concat(e.AddTags, e.RemoveTags) {
		if err := tacho.CheckTag(tag); err != nil {
			return fmt.Errorf("tags: one %w", err)
		}
		if tag == perf.Passed || tag == perf.Failed {
			return errors.New("tags: passed and failed come from the score and the simulator, and cannot be edited")
		}
	}
	return nil
}

func (c Correction) validateCorrection() error {
	parts := c.parts()
	if len(parts) == 0 {
		return nil
	}
	if len(parts) > 1 {
		return errors.New("an edit makes one correction, so that each can be undone by itself")
	}
	for _, t := range c.times() {
		if math.IsNaN(t) || math.Abs(t) > tacho.MaxDuration.Seconds() {
			return fmt.Errorf("%g s is outside the drive", t)
		}
	}
	if err := parts[0].validate(); err != nil {
		return fmt.Errorf("%s.%w", parts[0].field, err)
	}
	return nil
}

// part is a field of a Correction that is set.
type part struct {
	field    string // its name in JSON
	validate func() error
}

func (c Correction) parts() []part {
	var parts []part
	if c.Note != nil {
		parts = append(parts, part{"note", c.Note.validate})
	}
	if c.AddMark != nil {
		parts = append(parts, part{"add_mark", c.AddMark.validate})
	}
	if c.MoveMark != nil {
		parts = append(parts, part{"move_mark", c.MoveMark.validate})
	}
	if c.RemoveMark != nil {
		parts = append(parts, part{"remove_mark", c.RemoveMark.validate})
	}
	if c.AddFault != nil {
		parts = append(parts, part{"add_fault", c.AddFault.validate})
	}
	if c.DismissFault != nil {
		parts = append(parts, part{"dismiss_fault", c.DismissFault.validate})
	}
	if c.Trim != nil {
		parts = append(parts, part{"trim", c.Trim.validate})
	}
	if c.CorrectEvent != nil {
		parts = append(parts, part{"correct_event", c.CorrectEvent.validate})
	}
	return parts
}

func (n *Note) validate() error {
	if err := checkRange(n.T, n.End); err != nil {
		return err
	}
	if err := checkProse(n.Text); err != nil {
		return fmt.Errorf("text: %w", err)
	}
	return nil
}

func (m *AddMark) validate() error {
	return tacho.Mark{Kind: m.Kind, Label: m.Label}.Validate()
}

func (f *AddFault) validate() error {
	if f.Severity != perf.Minor && f.Severity != perf.Serious && f.Severity != perf.Critical {
		return fmt.Errorf("severity: %.40q is not minor, serious or critical", f.Severity)
	}
	if err := tacho.CheckTag(f.Kind); err != nil {
		return fmt.Errorf("kind: %w", err)
	}
	if err := checkRange(f.T, f.End); err != nil {
		return err
	}
	if err := tacho.CheckText(f.Detail); err != nil {
		return fmt.Errorf("detail: %w", err)
	}
	return nil
}

func (d *DismissFault) validate() error {
	if err := tacho.CheckTag(d.Kind); err != nil {
		return fmt.Errorf("kind: %w", err)
	}
	if err := checkProse(d.Reason); err != nil {
		return fmt.Errorf("reason: %w", err)
	}
	return nil
}

func (t *Trim) validate() error {
	if t.End != 0 && tacho.FromSeconds(t.End) <= tacho.FromSeconds(t.Start) {
		return errors.New("end: must be after start")
	}
	return nil
}

func (e *CorrectEvent) validate() error {
	changes := e.Value != nil || e.To != nil
	if changes == e.Remove {
		return errors.New("value: give a value, a time to move to, or else remove")
	}
	if e.Value != nil {
		return tacho.Event{Channel: e.Channel, Value: *e.Value}.Validate()
	}
	if err := tacho.CheckName(e.Channel); err != nil {
		return fmt.Errorf("channel: %w", err)
	}
	return nil
}

// checkRange accepts an end of 0, which stands for a single moment.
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
	case len(text) > maxProse || !utf8.ValidString(text):
		return errors.New("must be at most 16 KiB of UTF-8")
	}
	return nil
}
