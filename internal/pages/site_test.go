package pages_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/pages"
)

// site is a server with the API and the pages.
type site struct{ *apitest.Site }

func newSite(t testing.TB, adjust ...func(*api.Config)) *site {
	s := apitest.NewSite(t, adjust...)
	pages.Add(s.Server)
	return &site{s}
}

// twin returns another server on the same broker and store.
func (s *site) twin(t testing.TB) *site {
	other := s.Twin(t)
	pages.Add(other.Server)
	return &site{other}
}
