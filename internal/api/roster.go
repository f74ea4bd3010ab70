package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// This file has what the operations and the pages on people, classes and courses share.

// VisibleRoster returns the part of the roster that the caller may know of.
func (s *Server) VisibleRoster(ctx context.Context) (*roster.Roster, error) {
	whole, err := s.Archive.Roster().Current()
	if err != nil {
		return nil, err
	}
	return whole.Within(access.ScopeOf(ctx)), nil
}

// CheckRosterEditor refuses a limited token, which could widen itself by an alias or a class.
func CheckRosterEditor(ctx context.Context) error {
	if access.ScopeOf(ctx).IsLimited() {
		return Problemf(http.StatusForbidden, "denied: a token for one person or one class cannot change people, classes or courses")
	}
	return nil
}

// ChangeRoster makes the change that decide returns for the latest roster, in the caller's name.
func (s *Server) ChangeRoster(ctx context.Context, decide func(*roster.Roster) (roster.Change, error)) error {
	if err := CheckRosterEditor(ctx); err != nil {
		return err
	}
	_, err := s.Archive.Roster().Update(signature(ctx, ""), func(current *roster.Roster) (roster.Change, error) {
		change, err := decide(current)
		if err != nil {
			return change, err
		}
		// The tokens go first, so that no crash leaves one for an id that is free.
		return change, s.revokeEndedTokens(current, change)
	})
	return err
}

// revokeEndedTokens revokes the tokens that are limited to whoever a change removes, unless the change will be refused.
func (s *Server) revokeEndedTokens(current *roster.Roster, change roster.Change) error {
	ended := current.ScopesEndedBy(change)
	if len(ended) == 0 {
		return nil
	}
	if _, err := current.With(change); err != nil {
		return err
	}
	tokens, err := s.Tokens.List()
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if token.Revoked || !slices.Contains(ended, token.Scope) {
			continue
		}
		if err := s.Tokens.Revoke(token); err != nil {
			return err
		}
	}
	if s.Gate != nil {
		s.Gate.Reread()
	}
	return nil
}

// FindPerson returns a person, or a problem that offers the nearest ids in the same roster.
func FindPerson(r *roster.Roster, id string) (roster.Person, error) {
	person, found := r.Person(id)
	if !found {
		return person, notInRoster("person", id, convertAll(r.People(), func(p roster.Person) string { return p.ID }))
	}
	return person, nil
}

// FindClass is FindPerson for a class.
func FindClass(r *roster.Roster, id string) (roster.Class, error) {
	class, found := r.Class(id)
	if !found {
		return class, notInRoster("class", id, convertAll(r.Classes(), func(c roster.Class) string { return c.ID }))
	}
	return class, nil
}

// FindCourse is FindPerson for a course.
func FindCourse(r *roster.Roster, id string) (roster.Course, error) {
	course, found := r.Course(id)
	if !found {
		return course, notInRoster("course", id, convertAll(r.Courses(), func(c roster.Course) string { return c.ID }))
	}
	return course, nil
}

func notInRoster(kind, id string, ids []string) error {
	return Problemf(http.StatusNotFound, "there is no %s %.80q%s", kind, id, hint.Nearest(id, ids))
}

// RosterRef names a person, a class or a course.
type RosterRef struct {
	ID string `path:"id"`
}

// findInHandler is the find of an operation whose handler looks the id up itself.
func findInHandler(*Server, *http.Request) error { return nil }

// findRosterEditor is the find of a change, so that a limited token gets one answer whatever it sends.
func findRosterEditor(_ *Server, r *http.Request) error { return CheckRosterEditor(r.Context()) }

// checkSameID lets a body have the id that GET gave it, and no other.
func checkSameID(inPath, inBody string) error {
	if inBody != "" && inBody != inPath {
		return badRequest("id: %.80q is not the id in the path, and an id cannot change", inBody)
	}
	return nil
}

// neverNil makes a list that JSON writes as [] when it is empty.
func neverNil[Item any](list []Item) []Item { return append([]Item{}, list...) }
