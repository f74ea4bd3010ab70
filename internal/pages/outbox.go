package pages

import (
	"errors"
	"net/http"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/outbox"
)

// outboxRoutes are the pages for results on their way out.
func (s *server) outboxRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /outbox", Right: access.Administer, Handler: s.outboxPage},
		{Pattern: "POST /outbox", Right: access.Administer, Handler: s.outboxForm},
	}
}

type outboxView struct {
	Receivers []receiverView
	// Done says what the form that led here has done.
	Done string
}

type receiverView struct {
	outbox.Status
	Title string
	// Names has the name of each person whose result is listed, by their id.
	Names map[string]string
	// From is what was typed as the first day of earlier results, and FromError is what is wrong with it.
	From, FromError string
}

var receiverTitles = map[string]string{"webhook": "Webhook", "xapi": "Learning record store (xAPI)"}

// outboxOutcomes has what the page says after each action of its forms.
var outboxOutcomes = map[string]string{
	"try":     "All that waits is being tried now.",
	"earlier": "The earlier results are on their way.",
	"discard": "The message will not be sent.",
}

func (s *server) outboxPage(w http.ResponseWriter, r *http.Request) error {
	view := s.viewOfOutbox()
	view.Done = outboxOutcomes[r.URL.Query().Get("done")]
	return s.render(w, r, "outbox", "Results out", view)
}

func (s *server) viewOfOutbox() outboxView {
	var view outboxView
	// The status reports a roster that cannot be read.
	people, rosterErr := s.Archive.Roster().Current()
	for _, status := range s.Outbox.Status() {
		names := map[string]string{}
		for _, waiting := range status.Oldest {
			if rosterErr == nil {
				person, _ := people.Person(waiting.Person)
				names[waiting.Person] = person.Name
			}
		}
		view.Receivers = append(view.Receivers, receiverView{Status: status, Title: receiverTitles[status.Kind], Names: names})
	}
	return view
}

func (s *server) outboxForm(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	kind, action := r.PostForm.Get("receiver"), r.PostForm.Get("action")
	var err error
	switch action {
	case "try":
		err = s.Outbox.TryNow(kind)
	case "discard":
		err = s.Outbox.Discard(kind, r.PostForm.Get("id"))
	case "earlier":
		var from time.Time
		if day := r.PostForm.Get("from"); day != "" {
			from, err = time.ParseInLocation(time.DateOnly, day, s.Catalog.Zone())
			if err != nil {
				return s.refuseFirstDay(w, r, kind, day)
			}
		}
		err = s.Outbox.SendEarlier(kind, from)
	default:
		return api.Problemf(http.StatusBadRequest, "action: it must be try, discard or earlier")
	}
	if errors.Is(err, outbox.ErrNoReceiver) {
		return api.Problemf(http.StatusBadRequest, "receiver: %v", err)
	}
	if err != nil {
		return err
	}
	s.Log.Info("outbox", "action", action, "receiver", kind, "by", api.UserOf(r.Context()).Name)
	http.Redirect(w, r, "/outbox?done="+action, http.StatusSeeOther)
	return nil
}

func (s *server) refuseFirstDay(w http.ResponseWriter, r *http.Request, kind, typed string) error {
	view := s.viewOfOutbox()
	for i := range view.Receivers {
		if receiver := &view.Receivers[i]; receiver.Kind == kind {
			receiver.From = typed
			receiver.FromError = "Give a day such as 2026-01-05, or leave this empty."
		}
	}
	return s.renderStatus(w, r, http.StatusBadRequest, "outbox", "Results out", view)
}
