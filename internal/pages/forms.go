package pages

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/api"
)

// This file handles the forms of a session's page.

func parseForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return api.Problemf(http.StatusBadRequest, "the form: %v", err)
	}
	return nil
}

// form runs what a session's form asks, and goes back to its page.
func (s *server) form(do func(*http.Request) error) api.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := parseForm(r); err != nil {
			return err
		}
		if err := s.Archive.Exists(r.PathValue("id")); err != nil {
			return err
		}
		err := do(r)
		if refusal, ok := errors.AsType[*recordRefusal](err); ok && wantsPage(r) {
			return s.showSession(w, r, refusal)
		}
		if err != nil {
			return err
		}
		http.Redirect(w, r, "/sessions/"+r.PathValue("id"), http.StatusSeeOther)
		return nil
	}
}

// wantsPage reports whether a request is a browser's.
func wantsPage(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Accept"), "text/html")
}

// editOf returns the session and the author of a form that has been parsed.
func editOf(r *http.Request) api.SessionEdit {
	return api.SessionEdit{ID: r.PathValue("id"), Author: cmp.Or(r.URL.Query().Get("author"), r.PostForm.Get("author"))}
}

func (s *server) deleteForm(r *http.Request) error {
	return s.SetDeleted(r.Context(), editOf(r), true)
}

func (s *server) restoreForm(r *http.Request) error {
	return s.SetDeleted(r.Context(), editOf(r), false)
}

// purgedView names the sessions that still have copies of an erased session's samples.
type purgedView struct {
	ID     string
	Copies []string
}

func (s *server) purgeForm(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	id := r.PathValue("id")
	if r.PostForm.Get("confirm") != id {
		return api.Problemf(http.StatusBadRequest, "nothing was erased: type the session's id to confirm")
	}
	if err := s.Purge(r.Context(), editOf(r)); err != nil {
		return err
	}
	copies, err := s.Catalog.Copies(r.Context(), id)
	if err != nil {
		return err
	}
	if len(copies) > 0 {
		return s.render(w, r, "purged", "Erased", purgedView{ID: id, Copies: copies})
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}
