package api

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
)

// caller is who makes a request, with what the log says of the request.
type caller struct {
	user access.Token
	// login is the secret of the login that the request came by, if it did.
	login        string
	method, path string
	// origin is the scheme and the host by which the caller reaches the server.
	origin string
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// UserOf returns who makes a request. With no access control that is an admin
// with no name. Somebody with no valid token has no role.
func UserOf(ctx context.Context) access.Token { return callerOf(ctx).user }

// OriginOf returns the scheme and the host by which a request's caller reaches the server.
func OriginOf(ctx context.Context) string { return callerOf(ctx).origin }

// identify returns the request with its caller in its context.
func (s *Server) identify(r *http.Request) *http.Request {
	c := caller{user: access.Token{Role: access.Admin}, method: r.Method, path: r.URL.Path, origin: "http://" + r.Host}
	if s.Gate != nil {
		c.user, c.login = s.authenticate(r)
	}
	if UsesTLS(r) {
		c.origin = "https://" + r.Host
	}
	ctx := access.WithScope(r.Context(), c.user.Scope)
	return r.WithContext(context.WithValue(ctx, callerKey{}, c))
}

// UsesTLS reports whether a request came by HTTPS, to this server or to its proxy.
func UsesTLS(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

// authenticate returns a request's token, and the secret of its login if it came by one.
func (s *Server) authenticate(r *http.Request) (user access.Token, login string) {
	secret, given := secretInHeader(r)
	if !given {
		secret = secretInCookie(r)
	}
	if !given && access.IsLogin(secret) {
		user, _ = s.Logins.Check(secret)
		return user, secret
	}
	user, _ = s.Gate.Check(secret)
	return user, ""
}

// secretInHeader returns a request's bearer token or its password.
func secretInHeader(r *http.Request) (secret string, given bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), true
	}
	_, password, given := r.BasicAuth()
	return password, given
}

// IsStillLetIn reports whether the token and the login that a long request began with are still in force.
func (s *Server) IsStillLetIn(ctx context.Context) bool {
	c := callerOf(ctx)
	if c.login != "" {
		_, inForce := s.Logins.Check(c.login)
		return inForce
	}
	return s.Gate == nil || s.Gate.Holds(c.user)
}

// require returns a problem unless the caller has a right.
func (s *Server) require(ctx context.Context, right access.Right) error {
	c := callerOf(ctx)
	if c.user.Role.May(right) {
		return nil
	}
	s.Denied()
	if c.user.Role == "" {
		return Problemf(http.StatusUnauthorized,
			"this needs a token that is in force: log in, or send it as a bearer token (TACHO_TOKEN for the commands)")
	}
	s.Log.Warn("denied a request", "token", c.user.Name, "role", c.user.Role, "method", c.method, "path", c.path)
	return Problemf(http.StatusForbidden, "denied: the token %s has the role %s, and this needs %s",
		c.user.Name, c.user.Role, roleToAskFor(right))
}

// roleToAskFor returns the lowest role of a person that has a right.
func roleToAskFor(right access.Right) access.Role {
	for _, role := range []access.Role{access.Viewer, access.Instructor} {
		if role.May(right) {
			return role
		}
	}
	return access.Admin
}

// signature returns the author of an edit as the journal records it. Where there
// are tokens it also names the one that was used, which nobody can make up.
func signature(ctx context.Context, author string) string {
	token := UserOf(ctx).Name
	switch {
	case author == "":
		return token
	case token == "" || token == author:
		return author
	}
	return fmt.Sprintf("%s (%s)", author, token)
}
