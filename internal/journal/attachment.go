package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tacho-telemetry/tacho"
)

// Attachment is a stored file, or a reference if it has a URI.
type Attachment struct {
	tacho.Attachment
	File string `json:"file,omitempty" doc:"The name that a stored one is downloaded under"`
}

// Stored reports whether the store holds its bytes.
func (a Attachment) Stored() bool { return a.URI == "" }

// Equal reports whether two attachments say the same, however their metadata is laid out.
func (a Attachment) Equal(b Attachment) bool {
	// Encoding compacts the metadata, and cannot fail for a valid attachment.
	encodedA, _ := json.Marshal(a)
	encodedB, _ := json.Marshal(b)
	return bytes.Equal(encodedA, encodedB)
}

// Validate returns an error that names the first field that is wrong.
func (a *Attachment) Validate() error {
	if err := a.Attachment.Validate(); err != nil {
		return err
	}
	if err := tacho.CheckText(a.File); err != nil {
		return fmt.Errorf("file: %w", err)
	}
	return nil
}

// AttachmentChange renames an attachment or moves its clock. What it leaves out stays.
type AttachmentChange struct {
	Of     string   `json:"of,omitempty" doc:"Its name before. A request has that in its path"`
	Name   *string  `json:"name,omitempty"`
	Offset *float64 `json:"offset_s,omitempty" doc:"The session time of a replay's time zero"`
}

func (c *AttachmentChange) apply(a Attachment) Attachment {
	setIfGiven(&a.Name, c.Name)
	setIfGiven(&a.Offset, c.Offset)
	return a
}

// validate checks what the change makes of an attachment that has nothing but a name.
func (c *AttachmentChange) validate() error {
	changed := c.apply(Attachment{Attachment: tacho.Attachment{Name: c.Of}})
	return changed.Validate()
}

// applyAttachment does what an edit asks of the attachments, or says why it cannot.
func (s *State) applyAttachment(e Edit) error {
	if added := e.Attachment; added != nil {
		s.Attachments = slices.DeleteFunc(s.Attachments, func(a Attachment) bool { return a.Name == added.Name })
		s.Attachments = append(s.Attachments, *added)
	}
	name := e.RemoveAttachment
	if e.ChangeAttachment != nil {
		name = e.ChangeAttachment.Of
	}
	if name == "" {
		return nil
	}
	i := s.attachmentIndex(name)
	if i < 0 {
		return fmt.Errorf("there is no attachment %.80q", name)
	}
	if e.ChangeAttachment != nil {
		return s.changeAttachment(i, e.ChangeAttachment)
	}
	s.Attachments = slices.Delete(s.Attachments, i, i+1)
	return nil
}

func (s *State) changeAttachment(i int, change *AttachmentChange) error {
	changed := change.apply(s.Attachments[i])
	other := s.attachmentIndex(changed.Name)
	if other >= 0 && other != i {
		return fmt.Errorf("there is already an attachment %q", changed.Name)
	}
	s.Attachments[i] = changed
	return nil
}

// attachmentIndex returns the index of the attachment with a name, or -1.
func (s *State) attachmentIndex(name string) int {
	return slices.IndexFunc(s.Attachments, func(a Attachment) bool { return a.Name == name })
}
