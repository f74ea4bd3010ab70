package pages

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/session"
)

type replayView struct {
	kin
	Session, With *session.Info
	// Others can be chosen for the comparison.
	Others []catalog.Row
}

func (s *server) replayPage(w http.ResponseWriter, r *http.Request) error {
	own, err := s.Archive.Load(r.PathValue("id"), session.Parts{})
	if err != nil {
		return err
	}
	v := replayView{Session: own.Session}
	if v.kin, err = s.kinOf(r.Context(), own.Session); err != nil {
		return err
	}
	if id := r.URL.Query().Get("with"); id != "" {
		other, err := s.Archive.Load(id, session.Parts{})
		if err != nil {
			return err
		}
		v.With = other.Session
	}
	sameScenario := catalog.Filter{Scenarios: []string{v.Session.Scenario}}
	page, err := s.Catalog.List(r.Context(), catalog.Query{Filter: sameScenario, Limit: 200})
	if err != nil {
		return err
	}
	v.Others = slices.DeleteFunc(page.Items, func(row catalog.Row) bool {
		return row["id"] == v.Session.ID || v.With != nil && row["id"] == v.With.ID
	})
	// A linked video is fetched by the browser, and only when the user asks.
	w.Header().Set("Content-Security-Policy", w.Header().Get("Content-Security-Policy")+"; media-src 'self' blob: http: https:")
	return s.render(w, r, "replay", "Replay of "+cmp.Or(v.Session.Name, v.Session.ID), v)
}

func (s *server) livePage(w http.ResponseWriter, r *http.Request) error {
	return s.render(w, r, "live", "Live", nil)
}
