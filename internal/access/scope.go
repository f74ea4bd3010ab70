package access

import (
	"context"
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho"
)

// Scope limits a token to the sessions of one person, or of the people in one class.
// The zero value is no limit. roster.Roster.Sees turns it into sessions.
type Scope struct {
	Person string `json:"person,omitempty"`
	Class  string `json:"class,omitempty"`
}

// IsLimited reports whether the scope leaves out any session.
func (s Scope) IsLimited() bool { return s != Scope{} }

// String gives a scope as "person ID", "class ID" or "everyone".
func (s Scope) String() string {
	switch {
	case s.Person != "":
		return "person " + s.Person
	case s.Class != "":
		return "class " + s.Class
	}
	return "everyone"
}

func (s Scope) validateFor(role Role) error {
	switch {
	case !s.IsLimited():
		return nil
	case role != Viewer && role != Instructor:
		return errors.New("only a viewer or an instructor can be limited to a person or a class")
	case s.Person != "" && s.Class != "":
		return errors.New("a token is limited to a person or to a class, and not to both")
	}
	if err := tacho.CheckID(s.Person + s.Class); err != nil {
		return fmt.Errorf("the id %w", err)
	}
	return nil
}

type scopeKey struct{}

// WithScope returns a context whose reads of sessions are limited to a scope.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// ScopeOf returns the scope of the request that a context belongs to. Tacho's own work has no limit.
func ScopeOf(ctx context.Context) Scope {
	scope, _ := ctx.Value(scopeKey{}).(Scope)
	return scope
}
