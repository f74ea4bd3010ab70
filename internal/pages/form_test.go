package pages

import (
	"net/http"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestAFormActsOnlyOnASessionThatExists(t *testing.T) {
	t.Parallel()
	site := apitest.NewSite(t)
	site.Send(t, testkit.Drive("here", 10, 1))
	actedOn := make(chan string, 2)
	act := func(r *http.Request) error {
		actedOn <- r.PathValue("id")
		return nil
	}
	s := &server{Server: site.Server}
	s.Handle(api.Route{Pattern: "POST /sessions/{id}/act", Handler: s.form(act)})

	site.Ask(t, "POST /sessions/absent/act", "").Is(t, http.StatusNotFound)
	site.Ask(t, "POST /sessions/here/act", "").Is(t, http.StatusSeeOther)
	if first := <-actedOn; first != "here" {
		t.Errorf("the form acted on the session %q", first)
	}
}
