package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/live"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file answers for what a drive on the wall has not saved yet. Before its first
// batch, that is all of it.

// findSessionOrDrive is findSession, but lets through a drive that is only on the wall so far.
func (s *Server) findSessionOrDrive(r *http.Request) error {
	if _, onWall := s.Wall.Drive(r.PathValue("id")); onWall {
		return nil
	}
	return s.findSession(r)
}

// isOnlyOnWall reports whether an error from the archive is about a drive that has no batch yet.
func (s *Server) isOnlyOnWall(id string, err error) bool {
	if !errors.Is(err, session.ErrNotFound) {
		return false
	}
	_, onWall := s.Wall.Drive(id)
	return onWall
}

// Load is Archive.Load, but also gives a drive that is only on the wall so far.
func (s *Server) Load(ctx context.Context, id string, parts session.Parts) (*session.Result, error) {
	result, err := s.Archive.Load(ctx, id, parts)
	if !s.isOnlyOnWall(id, err) {
		return result, err
	}
	if err := s.CheckScope(ctx, id); err != nil {
		return nil, err
	}
	view, err := s.Follower.FollowEdits(ctx, id)
	if err != nil {
		return nil, err
	}
	if view.IsStored() {
		return s.Archive.Load(ctx, id, parts) // Its first batch has just come.
	}
	return s.resultOf(ctx, view, parts)
}

// resultOf returns what is known of a followed drive, held to the caller's scope as Archive.Load holds a session.
func (s *Server) resultOf(ctx context.Context, view *live.View, parts session.Parts) (*session.Result, error) {
	result, err := view.Result(parts)
	if err != nil {
		return nil, err
	}
	if err := s.Archive.Limit(ctx, result.Session); err != nil {
		return nil, err
	}
	return result, nil
}

// isOnWall reports whether a stored session's drive is still being driven, as far as the wall knows.
func (s *Server) isOnWall(info *session.Info) bool {
	heard, onWall := s.Wall.Drive(info.ID)
	return onWall && info.DriveStatus() == tacho.Recording && (heard.Drive == "" || heard.Drive == info.Drive)
}

// loadUnsaved returns the latest stretch of a drive that goes on beyond what is saved of
// it. If the drive is not on the wall, it returns what is saved.
func (s *Server) loadUnsaved(ctx context.Context, saved *session.Result, parts session.Parts) (*session.Result, error) {
	if !s.isOnWall(saved.Session) {
		return saved, nil
	}
	view, err := s.Follower.Follow(ctx, saved.Session.ID)
	if err != nil {
		return nil, err
	}
	return s.resultOf(ctx, view, parts)
}

// JournalOf returns a session's edits as the caller may see them, or those that wait for its first batch.
func (s *Server) JournalOf(ctx context.Context, id string) ([]journal.Entry, error) {
	entries, err := s.Archive.Journal(id)
	if err == nil {
		return s.hideOtherDrivers(ctx, entries)
	}
	if !s.isOnlyOnWall(id, err) {
		return nil, err
	}
	view, err := s.Follower.FollowEdits(ctx, id)
	if err != nil {
		return nil, err
	}
	return view.Header.Edits, nil
}

// editUnsaved makes an edit that the archive has refused, if that may be only because
// the edit's moment is not saved yet. Otherwise it returns the refusal.
func (s *Server) editUnsaved(ctx context.Context, id string, edit journal.Edit, refusal error) (journal.Entry, error) {
	isRemark := edit.Note != nil || edit.AddFault != nil || edit.DismissFault != nil
	isReversal := edit.Undo > 0 || edit.Redo > 0
	switch {
	case s.isOnlyOnWall(id, refusal) && !isRemark && !isReversal:
		return journal.Entry{}, Problemf(http.StatusConflict,
			"nothing of this drive is saved yet, so it takes only notes and faults for now")
	case s.isOnlyOnWall(id, refusal):
	case !isRemark || !errors.Is(refusal, archive.ErrInvalid):
		return journal.Entry{}, refusal
	default:
		summary, err := s.Archive.Summary(id)
		if err != nil || summary == nil || !s.isOnWall(summary.Session) {
			return journal.Entry{}, refusal
		}
	}

	view, err := s.Follower.FollowEdits(ctx, id)
	if err != nil {
		return journal.Entry{}, err
	}
	drive := view.Unsaved()
	// The caller may have had a later moment from the wall, or from another ingester.
	if heard, onWall := s.Wall.Drive(id); onWall {
		drive.Duration = max(drive.Duration, heard.T)
	}
	entry, err := s.Archive.EditUnsaved(ctx, drive, edit)
	if err == nil {
		s.Follower.TellEdited(id)
	}
	return entry, err
}
