package pages

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
)

// signInLink returns a link that fills in the login page. The secret is its fragment, which a
// browser sends to no server and puts in no Referer. So fetching the link does nothing.
func signInLink(r *http.Request, secret string) string {
	return api.OriginOf(r.Context()) + "/login?link#" + secret
}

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
	// A link is for whoever has followed it, even in a browser that somebody else has left logged in.
	byLink := r.URL.Query().Has("link")
	if api.UserOf(r.Context()).Role.May(access.View) && !byLink {
		goBack(w, r, back)
		return nil
	}
	return s.render(w, r, "login", "Log in", loginView{Back: back})
}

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
	if err := s.LogIn(w, r, user, r.PostForm.Has("remember")); err != nil {
		return err
	}
	goBack(w, r, back)
	return nil
}

func (s *server) logout(w http.ResponseWriter, r *http.Request) error {
	if err := s.LogOut(w, r); err != nil {
		return err
	}
	http.Redirect(w, r, "/login", http.StatusSeeOther)
	return nil
}
