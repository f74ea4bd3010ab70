package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// DeleteRequest asks to delete a session, or to purge it.
type DeleteRequest struct {
	SessionEdit
	Purge bool `query:"purge,bare" doc:"Erase its samples and videos for good"`
}

// Purged is the answer to a purge.
type Purged struct {
	ID     string   `json:"id"`
	Copies []string `json:"copies" doc:"The forks that still hold a copy of some of its samples"`
}

// findSessionToDelete lets purge=true through to a session that is purged
// already, so that a purge that was cut short can be finished.
func (s *Server) findSessionToDelete(r *http.Request) error {
	if r.URL.Query().Get("purge") == "true" {
		return nil
	}
	return s.findSession(r)
}

// deleteSession returns nil unless it purges.
func (s *Server) deleteSession(ctx context.Context, in DeleteRequest) (*Purged, error) {
	if !in.Purge {
		return nil, s.SetDeleted(ctx, in.SessionEdit, true)
	}
	if err := s.Purge(ctx, in.SessionEdit); err != nil {
		return nil, err
	}
	copies, err := s.Catalog.Copies(ctx, in.ID)
	if err != nil {
		return nil, fmt.Errorf("the session is purged, but its copies cannot be listed: %w", err)
	}
	if copies == nil {
		copies = []string{}
	}
	return &Purged{ID: in.ID, Copies: copies}, nil
}

func (s *Server) restoreSession(ctx context.Context, in SessionEdit) (Session, error) {
	if err := s.SetDeleted(ctx, in, false); err != nil {
		return Session{}, err
	}
	return s.getSession(ctx, SessionRef{ID: in.ID})
}

// SetDeleted deletes or restores a session. It adds nothing to the journal if the session is so already.
func (s *Server) SetDeleted(ctx context.Context, target SessionEdit, deleted bool) error {
	current, err := s.Archive.Summary(target.ID)
	if err != nil {
		return err
	}
	if current != nil && (current.Session.Status == tacho.Deleted) == deleted {
		return nil
	}
	return s.Archive.Edit(ctx, target.ID, journal.Edit{Author: signature(ctx, target.Author), Deleted: &deleted})
}

// Purge erases a session, if the caller is an admin. It does not return until
// the catalog has dropped the session too.
func (s *Server) Purge(ctx context.Context, target SessionEdit) error {
	if err := s.require(ctx, access.Administer); err != nil {
		return err
	}
	if err := s.Archive.Purge(ctx, target.ID); err != nil {
		return err
	}
	s.Log.Info("purged", "session", target.ID, "by", signature(ctx, target.Author))
	return s.Catalog.Flush(ctx)
}
