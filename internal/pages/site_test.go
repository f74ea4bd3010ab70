package pages_test

import (
	"net/http"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/pages"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// site is a server with the API and the pages.
type site struct {
	*apitest.Site
	in   *rig.Ingester
	base string
}

func newSite(t testing.TB, adjust ...func(*api.Config)) *site {
	s := apitest.NewSite(t, adjust...)
	pages.Add(s.Server)
	return &site{Site: s, in: s.Ingester, base: s.Base}
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (s *site) ask(t testing.TB, what, body string, headers ...string) answer {
	t.Helper()
	a := s.Ask(t, what, body, headers...)
	return answer{a.Status, a.Header, a.Body}
}

func (a answer) is(t testing.TB, status int, parts ...string) answer {
	t.Helper()
	apitest.Answer{Status: a.status, Body: a.body}.Is(t, status, parts...)
	return a
}
