package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/perf"
)

// CorrectRequest asks to add a correction to a session's journal.
type CorrectRequest struct {
	SessionEdit
	Precondition
	Keep       string     `query:"keep" enum:"start,end" doc:"The side of the trim that stays as it is"`
	Correction Correction `body:"application/json"`
}

// EntryEdit names an entry of a session's journal to undo or to redo.
type EntryEdit struct {
	SessionEdit
	N int `path:"n" minimum:"1" doc:"The number of the edit"`
}

// Journal is a session's entries, oldest first.
type Journal struct {
	Items []JournalEntry `json:"items"`
}

// JournalEntry is one edit of a session. It has only the fields that the edit set.
type JournalEntry struct {
	N      int       `json:"n" doc:"Its number, from 1"`
	At     time.Time `json:"at"`
	Author string    `json:"author,omitempty"`

	Undo int `json:"undo,omitempty" doc:"The number of the edit that this one undoes"`
	Redo int `json:"redo,omitempty" doc:"The number of the edit that this one redoes"`

	Correction

	Name       *string    `json:"name,omitempty"`
	Driver     *string    `json:"driver,omitempty"`
	Scenario   *string    `json:"scenario,omitempty"`
	StartedAt  *time.Time `json:"started_at,omitempty"`
	AddTags    []string   `json:"add_tags,omitempty"`
	RemoveTags []string   `json:"remove_tags,omitempty"`
	Deleted    *bool      `json:"deleted,omitempty"`

	SetMetadata    map[string]json.RawMessage `json:"set_metadata,omitempty"`
	RemoveMetadata []string                   `json:"remove_metadata,omitempty"`

	Video            *Video            `json:"video,omitempty"`
	RemoveVideo      string            `json:"remove_video,omitempty"`
	MissingVideo     *MissingVideo     `json:"missing_video,omitempty"`
	Attachment       *Attachment       `json:"attachment,omitempty"`
	ChangeAttachment *AttachmentChange `json:"change_attachment,omitempty"`
	RemoveAttachment string            `json:"remove_attachment,omitempty"`

	Tolerances map[string]float64 `json:"tolerances,omitempty"`
	Rules      *perf.Rules        `json:"rules,omitempty"`
	Before     *journal.Verdict   `json:"before,omitempty" doc:"The result that the edit changed, if it did"`

	Undone  bool   `json:"undone,omitempty"`
	Skipped string `json:"skipped,omitempty" doc:"Why it does not apply to the session as it is now"`
	Summary string `json:"summary" doc:"What it did, in a line"`
}

// entryOf converts what is stored to what is served. The summary gives times in zone.
func entryOf(e journal.Entry, zone *time.Location) JournalEntry {
	return JournalEntry{
		N:                e.N,
		At:               e.At,
		Author:           e.Author,
		Undo:             e.Undo,
		Redo:             e.Redo,
		Correction:       correctionOf(e.Correction),
		Name:             e.Name,
		Driver:           e.Driver,
		Scenario:         e.Scenario,
		StartedAt:        e.StartedAt,
		AddTags:          e.AddTags,
		RemoveTags:       e.RemoveTags,
		Deleted:          e.Deleted,
		SetMetadata:      e.SetMetadata,
		RemoveMetadata:   e.RemoveMetadata,
		Video:            (*Video)(e.Video),
		RemoveVideo:      e.RemoveVideo,
		MissingVideo:     (*MissingVideo)(e.MissingVideo),
		Attachment:       (*Attachment)(e.Attachment),
		ChangeAttachment: (*AttachmentChange)(e.ChangeAttachment),
		RemoveAttachment: e.RemoveAttachment,
		Tolerances:       e.Tolerances,
		Rules:            e.Rules,
		Before:           e.Before,
		Undone:           e.Undone,
		Skipped:          e.Skipped,
		Summary:          e.Summary(zone),
	}
}

func (s *Server) getJournal(ctx context.Context, in SessionRef) (Journal, error) {
	entries, err := s.JournalOf(ctx, in.ID)
	if err != nil {
		return Journal{}, err
	}
	list := Journal{Items: []JournalEntry{}}
	for _, entry := range entries {
		list.Items = append(list.Items, entryOf(entry, s.Catalog.Zone()))
	}
	return list, nil
}

func (s *Server) correct(ctx context.Context, in CorrectRequest) (JournalEntry, error) {
	if !slices.Contains([]string{"", "start", "end"}, in.Keep) {
		return JournalEntry{}, badRequest("keep: %.40q is not start or end", in.Keep)
	}
	if in.Keep != "" && in.Correction.Trim == nil {
		return JournalEntry{}, badRequest("keep: is only for a trim")
	}
	terms := in.terms()
	terms.KeepTrimStart = in.Keep == "start"
	terms.KeepTrimEnd = in.Keep == "end"
	return s.appendEdit(ctx, in.SessionEdit, journal.Edit{Correction: in.Correction.stored()}, terms)
}

func (s *Server) undo(ctx context.Context, in EntryEdit) (JournalEntry, error) {
	if err := s.requireRightToReverse(ctx, in); err != nil {
		return JournalEntry{}, err
	}
	return s.appendEdit(ctx, in.SessionEdit, journal.Edit{Undo: in.N}, archive.Terms{})
}

func (s *Server) redo(ctx context.Context, in EntryEdit) (JournalEntry, error) {
	if err := s.requireRightToReverse(ctx, in); err != nil {
		return JournalEntry{}, err
	}
	return s.appendEdit(ctx, in.SessionEdit, journal.Edit{Redo: in.N}, archive.Terms{})
}

// requireRightToReverse lets only an admin undo or redo a rebuild, since that is a rebuild too.
func (s *Server) requireRightToReverse(ctx context.Context, in EntryEdit) error {
	entries, err := s.JournalOf(ctx, in.ID)
	if err != nil {
		return err
	}
	isRebuild := slices.ContainsFunc(entries, func(e journal.Entry) bool {
		return e.N == in.N && (e.Rules != nil || len(e.Tolerances) > 0)
	})
	if !isRebuild {
		return nil
	}
	return s.require(ctx, access.Administer)
}

// appendEdit signs an edit, adds it to the journal, and returns its entry.
func (s *Server) appendEdit(
	ctx context.Context, target SessionEdit, edit journal.Edit, terms archive.Terms,
) (JournalEntry, error) {
	if err := s.checkEditInScope(ctx, target.ID, edit); err != nil {
		return JournalEntry{}, err
	}
	edit.Author = signature(ctx, target.Author)
	entry, err := s.Archive.AppendEditOn(ctx, target.ID, edit, terms)
	if err != nil {
		entry, err = s.editUnsaved(ctx, target.ID, edit, err)
	}
	if err != nil {
		return JournalEntry{}, s.explainConflict(err)
	}
	return entryOf(entry, s.Catalog.Zone()), nil
}

// explainConflict turns a conflict into a problem that gives its dates in the server's
// zone. It returns any other error as it is.
func (s *Server) explainConflict(err error) error {
	conflict, ok := errors.AsType[*journal.ConflictError](err)
	if !ok {
		return err
	}
	problem := Problemf(http.StatusConflict, "%s", conflict.Describe(s.Catalog.Zone()))
	// This tells it from the other problems with that status.
	problem.Add(&huma.ErrorDetail{Location: "query.seen", Message: "is older than a change that this would overwrite"})
	return problem
}
