package store

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// Session is the content of session.json.
type Session struct {
	Format    string          `json:"format"`
	ID        string          `json:"id"`
	Drive     string          `json:"drive"`
	Name      string          `json:"name"`
	Driver    string          `json:"driver"`
	Scenario  string          `json:"scenario"`
	StartedAt time.Time       `json:"started_at"`
	Status    tacho.Status    `json:"status" enum:"recording,complete,interrupted,deleted"`
	Was       tacho.Status    `json:"was,omitempty" doc:"The status that a deleted session would have"`
	Error     string          `json:"error,omitempty" doc:"Why some batches are set aside"`
	Samples   int             `json:"samples"`
	Duration  float64         `json:"duration_s" doc:"The time of the last sample"`
	MaxGap    tacho.Micros    `json:"max_gap_us"`
	Metadata  json.RawMessage `json:"metadata"`
	Tags      []string        `json:"tags"`
	Warnings  []string        `json:"warnings"`
	Videos    []journal.Video `json:"videos"`
	Channels  []Channel       `json:"channels"`
	States    []string        `json:"states"`

	Attachments   []journal.Attachment `json:"attachments"`
	Children      []Child              `json:"children" doc:"The other road users, by id"`
	ChildChannels []Channel            `json:"child_channels,omitempty" doc:"Their channels, summed by name and unit, with the widest tolerance"`
	ChildStates   []string             `json:"child_states,omitempty"`

	Trim      *journal.Trim  `json:"trim,omitempty"`
	Skipped   []journal.Skip `json:"skipped,omitempty" doc:"The edits that do not apply"`
	Fork      *tacho.Fork    `json:"fork,omitempty"`
	Origins   []string       `json:"origins,omitempty" doc:"The sessions whose samples a fork holds a copy of"`
	Inherited int            `json:"inherited_samples,omitempty" doc:"How many of the samples are such copies"`

	Batches  int      `json:"batches" doc:"How many are stored with no hole"`
	Revision int      `json:"revision" doc:"Rises with each batch and each edit"`
	Inputs   Counts   `json:"inputs" doc:"What this was built from"`
	Damaged  []string `json:"damaged,omitempty" doc:"The inputs that could not be read"`
	// Files ties the other derived files to this one, which is written last.
	Files map[string]string `json:"files,omitempty" doc:"The SHA-256 of each derived file"`
}

// Child describes another road user.
type Child struct {
	tacho.RoadUser
	Samples int     `json:"samples"`
	Start   float64 `json:"start_s" doc:"The time of its first sample"`
	End     float64 `json:"end_s" doc:"The time of its last"`
}

// Child returns the road user with an id, or the zero value.
func (s *Session) Child(id string) Child {
	if i, ok := slices.BinarySearchFunc(s.Children, id, func(c Child, id string) int { return strings.Compare(c.ID, id) }); ok {
		return s.Children[i]
	}
	return Child{}
}

// Channel describes one curve.
type Channel struct {
	tacho.Channel
	Samples  int     `json:"samples"`
	Points   int     `json:"points"`
	MaxError float64 `json:"max_error"`
}
