package rig

import (
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// HubDomain is the JetStream domain of the hub that NewLeaf starts.
const HubDomain = "hub"

// NewConfiguredBroker starts a server from the text of an operator's configuration
// file. It sets only the address and the folder itself.
func NewConfiguredBroker(t testing.TB, config string) *Broker {
	t.Helper()
	b, _ := startConfigured(t, config)
	return b
}

// NewLeaf starts a hub, and a leaf node of it that has a JetStream domain of its own.
func NewLeaf(t testing.TB) (hub, leaf *Broker) {
	t.Helper()
	address := testkit.FreeAddress(t)
	hub, _ = startConfigured(t, `
		jetstream { domain: `+HubDomain+`, max_file_store: 1TB }
		leafnodes { listen: "`+address+`" }`)
	leaf, leafServer := startConfigured(t, `
		jetstream { domain: school }
		leafnodes { remotes: [{url: "nats://`+address+`"}] }`)
	testkit.Eventually(t, "the leaf node to connect", func() bool { return leafServer.NumLeafNodes() == 1 })
	return hub, leaf
}

func startConfigured(t testing.TB, config string) (*Broker, *server.Server) {
	t.Helper()
	options := &server.Options{}
	testkit.Check(t, options.ProcessConfigString(config))
	options.Host = "127.0.0.1"
	options.Port = server.RANDOM_PORT
	options.StoreDir = t.TempDir()
	options.NoSigs = true
	s, err := server.NewServer(options)
	testkit.Check(t, err)
	s.Start()
	stopServer := func() {
		s.Shutdown()
		s.WaitForShutdown()
	}
	t.Cleanup(stopServer)
	testkit.Eventually(t, "the NATS server", func() bool { return s.ReadyForConnections(50 * time.Millisecond) })

	conn, err := nats.Connect(s.ClientURL())
	testkit.Check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	testkit.Check(t, err)
	stop := sync.OnceFunc(func() {
		conn.Close()
		stopServer()
	})
	return &Broker{URL: s.ClientURL(), JS: js, Stop: stop}, s
}
