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

// Equal reports whether two say the same, however their metadata is laid out.
func (a Attachment) Equal(b Attachment) bool {
	x, _ := json.Marshal(a) // valid ones cannot fail
	y, _ := json.Marshal(b)
	return bytes.Equal(x, y)
}

// Validate returns an error that names the first field that is wrong.
func (a *Attachment) Validate() error {
	return first(a.Attachment.Validate(), in("file", tacho.CheckText(a.File)))
}

// AttachmentChange renames an attachment or moves its clock. What it leaves out stays.
type AttachmentChange struct {
	Of     string   `json:"of,omitempty" doc:"Its name before. A request has that in its path"`
	Name   *string  `json:"name,omitempty"`
	Offset *float64 `json:"offset_s,omitempty" doc:"The session time of a replay's time zero"`
}

func (c *AttachmentChange) apply(a Attachment) Attachment {
	set(&a.Name, c.Name)
	set(&a.Offset, c.Offset)
	return a
}

func (s *State) attachment(name string) int {
	return slices.IndexFunc(s.Attachments, func(a Attachment) bool { return a.Name == name })
}

func (s *State) applyAttachment(e Edit) error {
	if e.Attachment != nil {
		s.Attachments = append(slices.DeleteFunc(s.Attachments, func(a Attachment) bool { return a.Name == e.Attachment.Name }), *e.Attachment)
	}
	name := e.RemoveAttachment
	if e.ChangeAttachment != nil {
		name = e.ChangeAttachment.Of
	}
	i := s.attachment(name)
	switch {
	case name == "":
		return nil
	case i < 0:
		return fmt.Errorf("there is no attachment %.80q", name)
	case e.ChangeAttachment == nil:
		s.Attachments = slices.Delete(s.Attachments, i, i+1)
		return nil
	}
	changed := e.ChangeAttachment.apply(s.Attachments[i])
	if other := s.attachment(changed.Name); other >= 0 && other != i {
		return fmt.Errorf("there is already an attachment %q", changed.Name)
	}
	s.Attachments[i] = changed
	return nil
}
