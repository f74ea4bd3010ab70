package cli_test

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func TestThroughALeafNode(t *testing.T) {
	t.Parallel()
	hub, leaf := rig.NewLeaf(t)
	s := newTacho(t)
	s.start(t, "--nats", leaf.URL, "--nats-domain", rig.HubDomain)
	s.ready(t)
	if _, err := leaf.JS.Stream(t.Context(), broker.StreamName); err == nil {
		t.Error("the stream is on the leaf node")
	}

	file := testkit.WriteFile(t, "drive.csv", "time,speed\n0,1\n1,2\n")
	send := func(flags ...string) outcome {
		return run(t, "", append([]string{"send", file, "--nats", leaf.URL, "--spool", t.TempDir()}, flags...)...)
	}
	send("--id", "a", "--nats-domain", rig.HubDomain).ok(t)
	var session struct {
		Status  string
		Samples int
	}
	s.api(t, "/sessions/a", &session)
	if session.Status != "complete" || session.Samples != 2 {
		t.Errorf("%+v", session)
	}
	hub.Drain(t)

	send("--id", "b", "--timeout", "2s").fails(t, 1, "another JetStream domain")
	send("--id", "c", "--nats-domain", "a.b").fails(t, 2, "--nats-domain")
}
