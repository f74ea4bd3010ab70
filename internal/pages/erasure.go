package pages

import (
	"errors"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// erasureRoutes are the pages for a person's erasure.
func (s *server) erasureRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /people/{id}/erase", Right: access.Administer, Limits: api.ErasureLimits, Handler: s.erasurePage},
		{Pattern: "POST /people/{id}/erase", Right: access.Administer, Limits: api.ErasureLimits, Handler: s.erasureForm},
	}
}

// erasureView is what would go with a person, or what has gone.
type erasureView struct {
	*api.Erasure
	KeepForks bool
	// Changed says that the form was sent for an earlier plan.
	Changed bool
	// Typed is what was given to confirm, and Mistyped says that it is not the person's name.
	Typed    string
	Mistyped bool
}

// HasForks reports whether other people's forks go too.
func (v erasureView) HasForks() bool {
	return slices.ContainsFunc(v.Sessions, func(s api.ErasedSession) bool { return s.Why == "fork" })
}

func (s *server) previewErasure(r *http.Request) (erasureView, error) {
	keepForks := r.FormValue("keep_forks") == "true"
	plan, err := s.ErasePerson(r.Context(), api.DeletePersonRequest{ID: r.PathValue("id"), DryRun: true, KeepForks: keepForks})
	return erasureView{Erasure: plan, KeepForks: keepForks, Typed: r.PostFormValue("confirm")}, err
}

func (s *server) erasurePage(w http.ResponseWriter, r *http.Request) error {
	preview, err := s.previewErasure(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "erase", "Erase a person", preview)
}

func (s *server) erasureForm(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	preview, err := s.previewErasure(r)
	if err != nil {
		return err
	}
	preview.Changed = r.PostForm.Get("plan") != preview.Plan
	preview.Mistyped = roster.Plain(preview.Typed) != roster.Plain(preview.Name)
	if preview.Changed || preview.Mistyped {
		return s.refuseErasure(w, r, preview)
	}

	request := api.DeletePersonRequest{ID: preview.Person, KeepForks: preview.KeepForks, Plan: preview.Plan}
	erased, err := s.ErasePerson(r.Context(), request)
	if errors.Is(err, api.ErrErasureChanged) {
		if preview, err = s.previewErasure(r); err != nil {
			return err
		}
		preview.Changed = true
		return s.refuseErasure(w, r, preview)
	}
	if err != nil {
		return err
	}
	return s.render(w, r, "erase", "Erased", erasureView{Erasure: erased})
}

func (s *server) refuseErasure(w http.ResponseWriter, r *http.Request, preview erasureView) error {
	return s.renderStatus(w, r, http.StatusBadRequest, "erase", "Erase a person", preview)
}
