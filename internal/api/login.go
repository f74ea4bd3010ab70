package api

import (
	"net/http"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
)

// loginCookie holds the secret of a browser's login. The first releases kept the token itself
// in it, and a program may still send one there.
const loginCookie = "tacho-token"

// The values of MaxAge for that cookie.
const (
	untilBrowserCloses = 0
	expireNow          = -1
)

// LogIn starts a browser's login, in place of any that it has. The server must have access control.
func (s *Server) LogIn(w http.ResponseWriter, r *http.Request, user access.Token, remember bool) error {
	if err := s.Logins.End(secretInCookie(r)); err != nil {
		return err
	}
	secret, err := s.Logins.Start(user)
	if err != nil {
		return err
	}
	maxAge := untilBrowserCloses
	if remember {
		maxAge = int(access.LoginLifetime.Seconds())
	}
	setLoginCookie(w, r, secret, maxAge)
	return nil
}

// LogOut ends a browser's login. Even if the store fails, the browser forgets it.
func (s *Server) LogOut(w http.ResponseWriter, r *http.Request) error {
	setLoginCookie(w, r, "", expireNow)
	// In spite of no-store, Chromium keeps the first page of a login whole for its Back button.
	w.Header().Set("Clear-Site-Data", `"cache"`)
	if s.Logins == nil {
		return nil
	}
	return s.Logins.End(secretInCookie(r))
}

// replaceTokenCookie gives a login to a browser that opens a page with a token in its cookie.
func (s *Server) replaceTokenCookie(w http.ResponseWriter, r *http.Request) {
	c := callerOf(r.Context())
	_, inHeader := secretInHeader(r)
	cameByTokenCookie := s.Gate != nil && !inHeader && c.login == "" && c.user.Role.May(access.View)
	opensPage := r.Method == http.MethodGet && strings.HasPrefix(r.Header.Get("Accept"), "text/html")
	if !cameByTokenCookie || !opensPage {
		return
	}
	// A request does not say whether its cookie was to be remembered, so the safer is assumed.
	if err := s.LogIn(w, r, c.user, false); err != nil {
		s.Log.Warn("cannot replace a token in a cookie with a login", "token", c.user.Name, "error", err)
	}
}

func secretInCookie(r *http.Request) string {
	cookie, err := r.Cookie(loginCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func setLoginCookie(w http.ResponseWriter, r *http.Request, secret string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name:     loginCookie,
		Value:    secret,
		Path:     "/",
		MaxAge:   maxAge,
		HttpOnly: true,
		Secure:   UsesTLS(r),
		SameSite: http.SameSiteLaxMode,
	})
}
