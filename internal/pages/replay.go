package pages

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// maxComparisons is how many sessions are listed to find those to compare with.
const maxComparisons = 200

type replayView struct {
	relatedSessions
	Session *session.Info
	// With is the session that is played beside it, or nil.
	With *session.Info
	// Others can be chosen for the comparison.
	Others []catalog.Row
}

// replaySide is one drive of a replay, with what the roster calls its driver.
type replaySide struct {
	Session *session.Info
	Driver  string
}

// Side returns what the template of one drive takes.
func (v view) Side(info *session.Info) replaySide {
	return replaySide{Session: info, Driver: v.NameDriver(info.Driver).Name}
}

func (s *server) replayPage(w http.ResponseWriter, r *http.Request) error {
	own, err := s.Load(r.Context(), r.PathValue("id"), session.Parts{})
	if err != nil {
		return err
	}
	related, err := s.relatedTo(r.Context(), own.Session)
	if err != nil {
		return err
	}
	v := replayView{relatedSessions: related, Session: own.Session}
	if id := r.URL.Query().Get("with"); id != "" {
		other, err := s.Archive.Load(r.Context(), id, session.Parts{})
		if err != nil {
			return err
		}
		v.With = other.Session
	}
	sameScenario := catalog.Filter{Scenarios: []string{v.Session.Scenario}}
	page, err := s.Catalog.List(r.Context(), catalog.Query{Filter: sameScenario, Limit: maxComparisons})
	if err != nil {
		return err
	}
	v.Others = slices.DeleteFunc(page.Items, func(row catalog.Row) bool {
		isCompared := v.With != nil && row["id"] == v.With.ID
		return row["id"] == v.Session.ID || isCompared
	})
	// A linked video is fetched by the browser, and only when the user asks.
	policy := w.Header().Get("Content-Security-Policy")
	w.Header().Set("Content-Security-Policy", policy+"; media-src 'self' blob: http: https:")
	return s.render(w, r, "replay", "Replay of "+cmp.Or(v.Session.Name, v.Session.ID), v)
}
