package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// A token that is limited to a person or a class is held to its scope in four places, each
// of which asks roster.Roster.Sees:
//
//	a session in a route's path   withinScope, before any handler runs
//	any other session by its id   archive.Archive.Load and ExistsFor
//	lists and totals              the catalog
//	drives in progress            live.Onlooker
//
// This file has the first, and what keeps such a token from writing outside its scope.

// sessionInPath is in the pattern of every route that is about one session.
const sessionInPath = "/sessions/{id}"

// withinScope returns a route's handler. If the route is about one session, the
// handler runs only if the caller's scope has that.
func (s *Server) withinScope(route Route) Handler {
	if !strings.Contains(route.Pattern, sessionInPath) {
		return route.Handler
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.CheckScope(r.Context(), r.PathValue("id")); err != nil {
			return err
		}
		return route.Handler(w, r)
	}
}

// CheckScope returns nil if the caller has no limit, or has the session or the drive in
// progress with an id. An id that is not in use fails just as somebody else's does.
func (s *Server) CheckScope(ctx context.Context, id string) error {
	if !access.ScopeOf(ctx).IsLimited() {
		return nil
	}
	refusal := s.Archive.ExistsFor(ctx, id)
	if !errors.Is(refusal, session.ErrNotFound) {
		return refusal
	}
	onlooker, err := s.Follower.Onlooker(ctx, s.Archive.Describe)
	if err != nil {
		return err
	}
	if _, isSeen := onlooker.Drive(id); !isSeen {
		return refusal
	}
	return nil
}

// requireOwnDriver returns a problem unless the caller may give a drive to a driver. Its
// words are the same for somebody outside the scope as for somebody who does not exist.
func (s *Server) requireOwnDriver(ctx context.Context, driver string) error {
	isSeen, err := s.Archive.Sees(ctx, driver)
	if err != nil || isSeen {
		return err
	}
	s.Denied()
	user := UserOf(ctx)
	return Problemf(http.StatusForbidden, "denied: the token %s is limited to the %s, and the driver would be outside that",
		user.Name, user.Scope)
}

// checkEditInScope refuses an edit that would take a session out of the caller's scope.
func (s *Server) checkEditInScope(ctx context.Context, id string, edit journal.Edit) error {
	mayChangeDriver := edit.Driver != nil || edit.Undo > 0 || edit.Redo > 0
	if !access.ScopeOf(ctx).IsLimited() || !mayChangeDriver {
		return nil
	}
	header, err := s.Archive.Header(id)
	if s.isOnlyOnWall(id, err) {
		return nil // Until its first batch, a drive takes no edit of its driver.
	}
	if err != nil {
		return err
	}
	return s.requireOwnDriver(ctx, header.WithEdit(edit).State().Session.Driver)
}

// checkImportInScope refuses a drive that the caller would not see, that would
// copy one which they do not see, or whose id is that of one which they do not see.
func (s *Server) checkImportInScope(ctx context.Context, header tacho.Session) error {
	if !access.ScopeOf(ctx).IsLimited() {
		return nil
	}
	if err := s.requireOwnDriver(ctx, header.Driver); err != nil {
		return err
	}
	if header.Fork != nil {
		if err := s.Archive.ExistsFor(ctx, header.Fork.ID); err != nil {
			return err
		}
	}
	_, onWall := s.Wall.Drive(header.ID)
	if !onWall && errors.Is(s.Archive.Find(header.ID), session.ErrNotFound) {
		return nil
	}
	err := s.CheckScope(ctx, header.ID)
	if errors.Is(err, session.ErrNotFound) {
		return Problemf(http.StatusConflict, "id: this token cannot use %s: give the drive another name or id", header.ID)
	}
	return err
}

// hideOtherDrivers returns a journal without the names of those outside the caller's scope,
// to whom the session once belonged.
func (s *Server) hideOtherDrivers(ctx context.Context, entries []journal.Entry) ([]journal.Entry, error) {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if entry.Driver == nil || *entry.Driver == "" {
			continue
		}
		isSeen, err := s.Archive.Sees(ctx, *entry.Driver)
		if err != nil {
			return nil, err
		}
		if !isSeen {
			entries[i].Driver = new(somebodyElse)
		}
	}
	return entries, nil
}
