package pages

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
)

func toLogin(w http.ResponseWriter, r *http.Request) {
	back := "/"
	if r.Method == http.MethodGet {
		back = r.URL.RequestURI()
	}
	http.Redirect(w, r, "/login?"+url.Values{"back": {back}}.Encode(), http.StatusSeeOther)
}

type loginView struct{ Back, Problem string }

func (s *server) loginPage(w http.ResponseWriter, r *http.Request) error {
	if back := r.URL.Query().Get("back"); api.UserOf(r.Context()).Role.May(access.View) {
		goBack(w, r, back)
		return nil
	}
	return s.render(w, r, "login", "Log in", loginView{Back: r.URL.Query().Get("back")})
}

// login keeps the token itself in the cookie, so that any ingester of a cluster
// knows it, and revoking the token ends the login.
func (s *server) login(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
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
	http.SetCookie(w, &http.Cookie{Name: api.TokenCookie, Value: secret, Path: "/", MaxAge: maxAge, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
}

// goBack never leads to another site.
func goBack(w http.ResponseWriter, r *http.Request, back string) {
	if !strings.HasPrefix(back, "/") || strings.HasPrefix(back, "//") || strings.ContainsAny(back, "\\\t\r\n") {
		back = "/"
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
}
