package agent_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestABrokerOutOfReachIsNamedWithTheCauseAndNoSecret(t *testing.T) {
	pages := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(pages.Close)
	for address, cause := range map[string]string{
		testkit.FreeAddress(t):         "no connection can be made",
		pages.Listener.Addr().String(): "what listens there does not answer as NATS does",
	} {
		t.Run(cause, func(t *testing.T) {
			s := newStation(t)
			s.config.Sampler.URL = "nats://user:hunter2@" + address
			s.write(t, "a", unnamedLog(10, 0, 1), endLine)
			s.startAgent(t)
			s.awaitSaid(t, "waiting: the broker is out of reach at "+address+": "+cause)
			if s.said("hunter2") > 0 {
				t.Error("the password was logged")
			}
		})
	}
}
