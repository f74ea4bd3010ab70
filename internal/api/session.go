package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// sessionFormat names the version of Session as it is served.
const sessionFormat = "tacho.session/1"

// SessionRef names a session.
type SessionRef struct {
	ID string `path:"id"`
}

// Session describes a session with its edits applied.
type Session struct {
	Format    string          `json:"format"`
	ID        string          `json:"id"`
	Drive     string          `json:"drive" doc:"The token that tells this drive from another that was sent under the same id"`
	Name      string          `json:"name"`
	Driver    string          `json:"driver"`
	Scenario  string          `json:"scenario"`
	Rig       string          `json:"rig" doc:"The simulator's name"`
	Reports   []string        `json:"reports,omitzero" required:"false" doc:"The kinds of mark that the simulator sends, if it says"`
	StartedAt time.Time       `json:"started_at"`
	Status    tacho.Status    `json:"status" enum:"recording,complete,interrupted,deleted"`
	Was       tacho.Status    `json:"was,omitempty" doc:"The status that a deleted session would have if it were restored"`
	Error     string          `json:"error,omitempty" doc:"Why some batches are set aside"`
	Samples   int             `json:"samples"`
	Duration  float64         `json:"duration_s" doc:"The time of the last sample"`
	MaxGap    tacho.Micros    `json:"max_gap_us"`
	Metadata  json.RawMessage `json:"metadata"`
	Tags      []string        `json:"tags"`
	Warnings  []string        `json:"warnings"`
	Videos    []Video         `json:"videos"`
	Channels  []Channel       `json:"channels"`
	States    []string        `json:"states"`

	Attachments   []Attachment `json:"attachments"`
	Children      []Child      `json:"children" doc:"The other road users, in order of id"`
	ChildChannels []Channel    `json:"child_channels,omitempty" doc:"The road users' channels, summed by name and unit, with the widest tolerance"`
	ChildStates   []string     `json:"child_states,omitempty"`

	Trim      *Trim       `json:"trim,omitempty"`
	Skipped   []Skip      `json:"skipped,omitempty" doc:"The edits that do not apply"`
	Fork      *tacho.Fork `json:"fork,omitempty"`
	Origins   []string    `json:"origins,omitempty" doc:"The sessions whose samples a fork holds a copy of"`
	Inherited int         `json:"inherited_samples,omitempty" doc:"How many of the samples are such copies"`

	Batches  int               `json:"batches" doc:"How many batches are stored before the first missing one"`
	Revision int               `json:"revision" doc:"It rises with each batch and each edit"`
	Inputs   Counts            `json:"inputs" doc:"What this description was built from"`
	Damaged  []string          `json:"damaged,omitempty" doc:"The paths of the inputs that could not be read"`
	Files    map[string]string `json:"files,omitempty" doc:"The SHA-256 of each other derived file"`
}

// Channel describes one curve.
type Channel struct {
	tacho.Channel
	Samples  int     `json:"samples"`
	Points   int     `json:"points"`
	MaxError float64 `json:"max_error"`
}

// Child describes another road user.
type Child struct {
	tacho.RoadUser
	Samples int     `json:"samples"`
	Start   float64 `json:"start_s" doc:"The time of its first sample"`
	End     float64 `json:"end_s" doc:"The time of its last sample"`
}

// Counts says how many batches and edits a session has.
type Counts struct {
	Batches int `json:"batches"`
	Edits   int `json:"edits"`
}

// Skip says why an edit does not apply.
type Skip struct {
	N      int    `json:"n"`
	Reason string `json:"reason"`
}

// sessionOf converts what is stored to what is served. Where two structs have the
// same fields it uses a Go conversion, which stops compiling when either changes.
func sessionOf(info *session.Info) Session {
	return Session{
		Format:        sessionFormat,
		ID:            info.ID,
		Drive:         info.Drive,
		Name:          info.Name,
		Driver:        info.Driver,
		Scenario:      info.Scenario,
		Rig:           info.Rig,
		Reports:       info.Reports,
		StartedAt:     info.StartedAt,
		Status:        info.Status,
		Was:           info.Was,
		Error:         info.Error,
		Samples:       info.Samples,
		Duration:      info.Duration,
		MaxGap:        info.MaxGap,
		Metadata:      info.Metadata,
		Tags:          info.Tags,
		Warnings:      info.Warnings,
		Videos:        convertAll(info.Videos, videoOf),
		Channels:      convertAll(info.Channels, channelOf),
		States:        info.States,
		Attachments:   convertAll(info.Attachments, attachmentOf),
		Children:      convertAll(info.Children, childOf),
		ChildChannels: convertAll(info.ChildChannels, channelOf),
		ChildStates:   info.ChildStates,
		Trim:          (*Trim)(info.Trim),
		Skipped:       convertAll(info.Skipped, skipOf),
		Fork:          info.Fork,
		Origins:       info.Origins,
		Inherited:     info.Inherited,
		Batches:       info.Batches,
		Revision:      info.Revision,
		Inputs:        Counts(info.Inputs),
		Damaged:       info.Damaged,
		Files:         info.Files,
	}
}

func channelOf(c session.Channel) Channel { return Channel(c) }

func childOf(c session.Child) Child { return Child(c) }

func skipOf(s journal.Skip) Skip { return Skip(s) }

func (s *Server) getSession(ctx context.Context, in SessionRef) (Session, error) {
	result, err := s.Load(ctx, in.ID, session.Parts{})
	if err != nil {
		return Session{}, err
	}
	return sessionOf(result.Session), nil
}
