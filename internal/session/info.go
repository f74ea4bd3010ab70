// Package session holds what is known of a session: its description, what is
// derived from its samples, and views of those such as a trim. It does no I/O.
package session

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

var (
	// ErrNotFound says that no session has an id.
	ErrNotFound = errors.New("there is no session")
	// ErrPurged says that the session with an id was erased for good.
	ErrPurged = errors.New("was purged")
)

// Format names the version of Info as it is stored.
const Format = "tacho.session/1"

// Info describes a session with its edits applied. Its JSON form is the stored
// file session.json, so a change to a tag is a change of format. The API serves
// a type of its own.
type Info struct {
	Format    string       `json:"format"`
	ID        string       `json:"id"`
	Drive     string       `json:"drive"`
	Name      string       `json:"name"`
	Driver    string       `json:"driver"`
	Scenario  string       `json:"scenario"`
	StartedAt time.Time    `json:"started_at"`
	Status    tacho.Status `json:"status" enum:"recording,complete,interrupted,deleted"`
	// Was is the status that a deleted session would have if it were restored.
	Was tacho.Status `json:"was,omitempty"`
	// Error says why some batches are set aside.
	Error   string `json:"error,omitempty"`
	Samples int    `json:"samples"`
	// Duration is the time of the last sample, in seconds.
	Duration float64         `json:"duration_s"`
	MaxGap   tacho.Micros    `json:"max_gap_us"`
	Metadata json.RawMessage `json:"metadata"`
	Tags     []string        `json:"tags"`
	Warnings []string        `json:"warnings"`
	Videos   []journal.Video `json:"videos"`
	Channels []Channel       `json:"channels"`
	States   []string        `json:"states"`

	// Rig and Reports are as in tacho.Session.
	Rig     string   `json:"rig,omitempty"`
	Reports []string `json:"reports,omitzero"`

	Attachments []journal.Attachment `json:"attachments"`
	// Children are the other road users, in order of id.
	Children []Child `json:"children"`
	// ChildChannels sums the road users' channels by name and unit. Each has the
	// widest tolerance that any road user gave it.
	ChildChannels []Channel `json:"child_channels,omitempty"`
	ChildStates   []string  `json:"child_states,omitempty"`

	Trim *journal.Trim `json:"trim,omitempty"`
	// Skipped lists the edits that do not apply.
	Skipped []journal.Skip `json:"skipped,omitempty"`
	Fork    *tacho.Fork    `json:"fork,omitempty"`
	// Origins are the sessions whose samples a fork holds a copy of.
	Origins []string `json:"origins,omitempty"`
	// Inherited is how many of the samples are such copies.
	Inherited int `json:"inherited_samples,omitempty"`

	// Batches is how many batches are stored before the first missing one.
	Batches int `json:"batches"`
	// Revision rises with each batch and each edit.
	Revision int `json:"revision"`
	// Inputs counts what this description was built from.
	Inputs Counts `json:"inputs"`
	// Damaged has the paths of the inputs that could not be read.
	Damaged []string `json:"damaged,omitempty"`
	// Files has the SHA-256 of each other derived file. It ties those files to
	// session.json, which is written last.
	Files map[string]string `json:"files,omitempty"`

	// Derivation is stored too, but is not shown.
	Derivation Derivation `json:"-"`
}

// Derivation is what a seal notes for the edits that come after it.
type Derivation struct {
	// SentTags are those that the simulator sent, in order. It is nil in a session
	// that was sealed before these were noted.
	SentTags []string `json:"sent_tags"`
	// Failed says that deriving failed, so that the result lacks its measures, and
	// perhaps its curves. The session's Error says why.
	Failed bool `json:"derivation_failed,omitempty"`
	// Strict says that the session was not judged in the first release's way, which
	// docs/measures.md describes. Only a rebuild, or more batches, can set it later.
	Strict bool `json:"strict,omitempty"`
	// MarkWarnings is how many of the session's warnings, at their end, are from its marks
	// and its report.
	MarkWarnings int `json:"mark_warnings,omitempty"`
}

// Sealed reports whether the description was read from, or written to, the store.
func (s *Info) Sealed() bool {
	return s.Files != nil
}

// DriveStatus returns the status of the drive itself, whether or not the session is deleted.
func (s *Info) DriveStatus() tacho.Status {
	if s.Status == tacho.Deleted {
		return s.Was
	}
	return s.Status
}

// SetStatus sets Status and Was from the status of the drive itself.
func (s *Info) SetStatus(drive tacho.Status, deleted bool) {
	if deleted {
		s.Status = tacho.Deleted
		s.Was = drive
		return
	}
	s.Status = drive
	s.Was = ""
}

// SetEdits says how many edits the description was built from.
func (s *Info) SetEdits(count int) {
	s.Inputs.Edits = count
	s.Revision = s.Inputs.Batches + count
}

// Child returns the road user with an id, or the zero value.
func (s *Info) Child(id string) Child {
	i, found := slices.BinarySearchFunc(s.Children, id, func(c Child, id string) int {
		return strings.Compare(c.ID, id)
	})
	if !found {
		return Child{}
	}
	return s.Children[i]
}

// Counts identifies a set of inputs. No batch or edit is ever removed, so their
// counts are enough.
type Counts struct {
	Batches int `json:"batches"`
	// Edits is the number of the last edit, whether or not all before it are there.
	Edits int `json:"edits"`
}

// Child describes another road user.
type Child struct {
	tacho.RoadUser
	Samples int `json:"samples"`
	// Start and End are the times of its first and last samples, in seconds.
	Start float64 `json:"start_s"`
	End   float64 `json:"end_s"`
}

// Channel describes one curve.
type Channel struct {
	tacho.Channel
	Samples  int     `json:"samples"`
	Points   int     `json:"points"`
	MaxError float64 `json:"max_error"`
}
