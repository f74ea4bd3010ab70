package derive

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Header is all that a session is built from, except its batches.
type Header struct {
	// Sent is the session as its first batch described it.
	Sent tacho.Session
	// Rules are those that were in force at the first batch. An edit may replace them.
	Rules *perf.Rules
	Edits []journal.Entry
	// Origins are the sessions that a fork's first samples came from, the nearest first.
	Origins []string
	// Inputs counts the stored batches and edits.
	Inputs session.Counts
	// Lost has the files that the header should have been read from, and was not.
	Lost []LostFile
}

// LostFile is an input that is damaged or missing.
type LostFile struct {
	Path string
	// Err names the file and says what is wrong with it.
	Err error
}

// State returns the session as the edits leave it.
func (h Header) State() journal.State {
	return journal.Replay(h.Sent, h.Rules, h.Edits)
}

// WithEdit returns the header as it would be after one more edit.
func (h Header) WithEdit(edit journal.Edit) Header {
	h.Inputs.Edits++
	h.Edits = append(slices.Clone(h.Edits), journal.Entry{N: h.Inputs.Edits, Edit: edit})
	journal.MarkUndone(h.Edits)
	return h
}

// Describe returns what is known of a session without reading its batches.
func (h Header) Describe(status tacho.Status) *session.Info {
	return h.describe(h.State(), status)
}

func (h Header) describe(state journal.State, status tacho.Status) *session.Info {
	edited := state.Session
	// Lists are empty rather than nil, so that they are stored as [] rather than null.
	info := &session.Info{
		Format:      session.Format,
		ID:          edited.ID,
		Drive:       edited.Drive,
		Name:        edited.Name,
		Driver:      edited.Driver,
		Scenario:    edited.Scenario,
		Rig:         edited.Rig,
		Reports:     edited.Reports,
		StartedAt:   edited.StartedAt,
		MaxGap:      edited.Gap(),
		Metadata:    edited.Metadata,
		Tags:        state.Tags(nil),
		Warnings:    append([]string{}, edited.Warnings...),
		Videos:      state.Videos,
		Channels:    []session.Channel{},
		States:      []string{},
		Attachments: state.Attachments,
		Children:    []session.Child{},
		Fork:        edited.Fork,
		Origins:     h.Origins,
		Revision:    h.Inputs.Batches + h.Inputs.Edits,
		Inputs:      h.Inputs,
	}
	info.SetStatus(status, state.Deleted)
	if len(info.Metadata) == 0 {
		info.Metadata = []byte("{}")
	}
	for _, video := range state.Videos {
		if video.Warning != "" {
			info.Warnings = append(info.Warnings, video.Warning)
		}
	}
	for _, missing := range state.MissingVideos {
		info.Warnings = append(info.Warnings, missing.Warning())
	}
	return info
}
