package pages

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/session"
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
		if err := do(r); err != nil {
			return s.showIfRefused(w, r, err)
		}
		http.Redirect(w, r, "/sessions/"+r.PathValue("id"), http.StatusSeeOther)
		return nil
	}
}

// showIfRefused shows a browser the form again if it can put an error right. It returns any other.
func (s *server) showIfRefused(w http.ResponseWriter, r *http.Request, err error) error {
	if refusal, ok := errors.AsType[*recordRefusal](err); ok && wantsPage(r) {
		return s.showSession(w, r, refusal)
	}
	return err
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
	if err := s.checkPurge(r); err != nil {
		return s.showIfRefused(w, r, err)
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

// checkPurge refuses a form that is not confirmed, or whose session has changed since it was opened.
func (s *server) checkPurge(r *http.Request) error {
	refuse := func(status int, field, reason string) error {
		problem := api.Problemf(status, "Nothing was erased. %s", reason)
		return &recordRefusal{error: problem, status: status, form: r.PostForm, erasing: true, field: field}
	}
	id := r.PathValue("id")
	if strings.TrimSpace(r.PostForm.Get("confirm")) != id {
		return refuse(http.StatusBadRequest, "confirm", "Type the session's id, "+id+", to confirm.")
	}
	current, err := s.Archive.Load(r.Context(), id, session.Parts{})
	if errors.Is(err, session.ErrPurged) {
		return nil // A purge that was cut short can be finished.
	}
	if err != nil {
		return err
	}
	seen := r.PostForm.Get("seen")
	switch {
	case current.Session.Status != tacho.Deleted:
		return refuse(http.StatusConflict, "erase", "This session has been restored. To erase it, delete it first.")
	case seen != "" && seen != strconv.Itoa(current.Session.Inputs.Edits):
		const changed = "This session has changed since you opened it. Look at its history, and erase it again if you still want to."
		return refuse(http.StatusConflict, "erase", changed)
	}
	return nil
}
