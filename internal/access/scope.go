package access

import "context"

// Scope limits a token to the sessions of one person, or of the people in one class.
// The zero value is no limit. roster.Roster.Sees turns it into sessions.
type Scope struct {
	Person string `json:"person,omitempty"`
	Class  string `json:"class,omitempty"`
}

// IsLimited reports whether the scope leaves out any session.
func (s Scope) IsLimited() bool { return s != Scope{} }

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
