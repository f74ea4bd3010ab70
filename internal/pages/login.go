package pages

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
)

// The values of MaxAge for the login's cookie.
const (
	untilBrowserCloses = 0
	remembered         = 30 * secondsPerDay
	expireNow          = -1
)

func redirectToLogin(w http.ResponseWriter, r *http.Request) {
	query := url.Values{"back": {returnAddress(r)}}
	http.Redirect(w, r, "/login?"+query.Encode(), http.StatusSeeOther)
}

type loginView struct {
	Back    string // where to go once logged in
	Problem string // why the last try failed
}

func (s *server) loginPage(w http.ResponseWriter, r *http.Request) error {
	back := r.URL.Query().Get("back")
	if api.UserOf(r.Context()).Role.May(access.View) {
		goBack(w, r, back)
		return nil
	}
	return s.render(w, r, "login", "Log in", loginView{Back: back})
}

// login keeps the token itself in the cookie, so that any ingester of a cluster
// knows it, and revoking the token ends the login.
func (s *server) login(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	back := r.PostForm.Get("back")
	if s.Gate == nil { // The server has no tokens, so everyone is let in.
		goBack(w, r, back)
		return nil
	}
	secret := strings.TrimSpace(r.PostForm.Get("token"))
	user, known := s.Gate.Check(secret)
	if !user.Role.May(access.View) {
		s.Denied()
		problem := "That is no token, or it has been revoked."
		if known {
			problem = "That is a sampler’s token, which cannot see the pages."
		}
		return s.renderStatus(w, r, http.StatusUnauthorized, "login", "Log in", loginView{Back: back, Problem: problem})
	}
	s.Log.Info("logged in", "token", user.Name, "role", user.Role)
	maxAge := untilBrowserCloses
	if r.PostForm.Has("remember") {
		maxAge = remembered
	}
	setLoginCookie(w, r, secret, maxAge)
	goBack(w, r, back)
	return nil
}

func logout(w http.ResponseWriter, r *http.Request) error {
	setLoginCookie(w, r, "", expireNow)
	http.Redirect(w, r, "/login", http.StatusSeeOther)
	return nil
}

func setLoginCookie(w http.ResponseWriter, r *http.Request, secret string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name:     api.TokenCookie,
		Value:    secret,
		Path:     "/",
		MaxAge:   maxAge,
		HttpOnly: true,
		Secure:   api.UsesTLS(r),
		SameSite: http.SameSiteLaxMode,
	})
}
