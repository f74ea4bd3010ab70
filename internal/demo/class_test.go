package demo_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/api/apitest"
	"github.com/tacho-telemetry/tacho/internal/demo"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestTheClassIsPartOfTheWayThroughAndIsMadeOnce(t *testing.T) {
	s := apitest.NewSite(t)
	s.Teach(t, "careful|learner-6")
	_, err := s.Ingester.Roster().Update("demo", demo.Class)
	testkit.Check(t, err)
	s.Ask(t, "GET /api/v1/classes/sim-class/progress", "").Is(t, 200,
		`"name":"sim-careful","complete":true`, `"name":"sim-learner","complete":false`, `"attempts":1,"passes":1`)

	s.Ask(t, "DELETE /api/v1/classes/sim-class", "").Is(t, 204)
	_, err = s.Ingester.Roster().Update("demo", demo.Class)
	testkit.Check(t, err)
	s.Ask(t, "GET /api/v1/classes/sim-class", "").Is(t, 404)
}
