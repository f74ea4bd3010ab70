package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/ingest"
)

const tokenCookie = "tacho-token"

// rights has each route whose right is not the default: View to read, and
// Administer for anything else.
var rights = map[string]access.Right{
	"GET /healthz": access.Public, "GET /readyz": access.Public, "GET /static/{name}": access.Public,
	"GET /login": access.Public, "POST /login": access.Public, "POST /logout": access.Public, "POST /preferences": access.Public,

	"POST /api/v1/sessions/{id}/clip": access.View, // it stores nothing

	"PUT /api/v1/sessions/{id}/videos/{name}":      access.Upload,
	"PUT /api/v1/sessions/{id}/attachments/{name}": access.Upload,

	"PATCH /api/v1/sessions/{id}":                     access.Edit,
	"DELETE /api/v1/sessions/{id}":                    access.Edit, // a purge asks for more
	"POST /api/v1/sessions/{id}/restore":              access.Edit,
	"POST /api/v1/sessions/{id}/journal":              access.Edit,
	"POST /api/v1/sessions/{id}/journal/{n}/undo":     access.Edit,
	"POST /api/v1/sessions/{id}/journal/{n}/redo":     access.Edit,
	"PATCH /api/v1/sessions/{id}/videos/{name}":       access.Edit,
	"DELETE /api/v1/sessions/{id}/videos/{name}":      access.Edit,
	"PATCH /api/v1/sessions/{id}/attachments/{name}":  access.Edit,
	"DELETE /api/v1/sessions/{id}/attachments/{name}": access.Edit,
	"POST /sessions/{id}/edit":                        access.Edit,
	"POST /sessions/{id}/delete":                      access.Edit,
	"POST /sessions/{id}/restore":                     access.Edit,
}

func rightFor(pattern string) access.Right {
	if right, ok := rights[pattern]; ok {
		return right
	} else if pattern == "" || strings.HasPrefix(pattern, "GET ") {
		return access.View
	}
	return access.Administer
}

type userKey struct{}

// userOf returns who asks. With no access control that is an admin with no name.
func userOf(r *http.Request) access.Token {
	user, _ := r.Context().Value(userKey{}).(access.Token)
	return user
}

// identify takes a bearer token, a password, or the cookie of a login.
func (s *server) identify(r *http.Request) *http.Request {
	user := access.Token{Role: access.Admin}
	if s.Gate != nil {
		var secret string
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			secret = strings.TrimSpace(token)
		} else if _, password, ok := r.BasicAuth(); ok {
			secret = password
		} else if cookie, err := r.Cookie(tokenCookie); err == nil {
			secret = cookie.Value
		}
		user, _ = s.Gate.Check(secret)
	}
	ctx := context.WithValue(r.Context(), userKey{}, user)
	if !user.Role.May(access.Edit) {
		ctx = ingest.OnlyAdding(ctx)
	}
	return r.WithContext(ctx)
}

// require returns the problem for someone who lacks a right.
func (s *server) require(r *http.Request, right access.Right) error {
	user := userOf(r)
	if user.Role.May(right) {
		return nil
	}
	s.Denied()
	if user.Role == "" {
		return problem(http.StatusUnauthorized, "this needs a token that is in force: log in, or send it as a bearer token (TACHO_TOKEN for the commands)")
	}
	s.Log.Warn("denied a request", "token", user.Name, "role", user.Role, "method", r.Method, "path", r.URL.Path)
	needed := map[access.Right]access.Role{access.View: access.Viewer, access.Upload: access.Instructor, access.Edit: access.Instructor}[right]
	return problem(http.StatusForbidden, "denied: the token %s has the role %s, and this needs %s", user.Name, user.Role, cmp.Or(needed, access.Admin))
}

// author is in the query, or in a page's form once that has been parsed. Where
// there are tokens it also names the one that was used, which nobody can make up.
func author(r *http.Request) string {
	given, token := cmp.Or(r.URL.Query().Get("author"), r.PostForm.Get("author")), userOf(r).Name
	if given == "" || token == "" || given == token {
		return cmp.Or(given, token)
	}
	return fmt.Sprintf("%s (%s)", given, token)
}

func toLogin(w http.ResponseWriter, r *http.Request) {
	back := "/"
	if r.Method == http.MethodGet {
		back = r.URL.RequestURI()
	}
	http.Redirect(w, r, "/login?"+url.Values{"back": {back}}.Encode(), http.StatusSeeOther)
}

type loginView struct{ Back, Problem string }

func (s *server) loginPage(w http.ResponseWriter, r *http.Request) error {
	if back := r.URL.Query().Get("back"); userOf(r).Role.May(access.View) {
		goBack(w, r, back)
		return nil
	}
	return s.render(w, r, "login", "Log in", loginView{Back: r.URL.Query().Get("back")})
}

// login keeps the token itself in the cookie, so that any ingester of a cluster
// knows it, and revoking the token ends the login.
func (s *server) login(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(w, r); err != nil {
		return err
	}
	if secret := strings.TrimSpace(r.PostForm.Get("token")); s.Gate != nil {
		user, ok := s.Gate.Check(secret)
		if !user.Role.May(access.View) {
			s.Denied()
			why := map[bool]string{false: "That is no token, or it has been revoked.", true: "That is a sampler’s token, which cannot see the pages."}[ok]
			return s.renderStatus(w, r, http.StatusUnauthorized, "login", "Log in", loginView{r.PostForm.Get("back"), why})
		}
		s.Log.Info("logged in", "token", user.Name, "role", user.Role)
		setLogin(w, r, secret, map[bool]int{true: 30 * 24 * 3600}[r.PostForm.Has("remember")])
	}
	goBack(w, r, r.PostForm.Get("back"))
	return nil
}

func logout(w http.ResponseWriter, r *http.Request) error {
	setLogin(w, r, "", -1)
	http.Redirect(w, r, "/login", http.StatusSeeOther)
	return nil
}

func setLogin(w http.ResponseWriter, r *http.Request, secret string, maxAge int) {
	secure := r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(w, &http.Cookie{Name: tokenCookie, Value: secret, Path: "/", MaxAge: maxAge, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
}

// goBack never leads to another site.
func goBack(w http.ResponseWriter, r *http.Request, back string) {
	if !strings.HasPrefix(back, "/") || strings.HasPrefix(back, "//") || strings.ContainsAny(back, "\\\t\r\n") {
		back = "/"
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
}
