package broker_test

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// cable is a connection that a test can pull out.
type cable struct {
	t    *testing.T
	out  atomic.Bool
	conn atomic.Pointer[net.Conn]
}

func (c *cable) Dial(network, address string) (net.Conn, error) {
	if c.out.Load() {
		return nil, errors.New("the cable is out")
	}
	conn, err := new(net.Dialer).DialContext(c.t.Context(), network, address)
	c.conn.Store(&conn)
	return conn, err
}

func TestAnIngesterHearsOfWhatWasStoredWhileItWasCutOff(t *testing.T) {
	t.Parallel()
	b, link := rig.NewBroker(t), &cable{t: t}
	b.Ingest(t, rig.Options{})
	queue, err := broker.Connect(b.URL, broker.Layout{}, nats.SetCustomDialer(link))
	testkit.Check(t, err)
	defer queue.Close()
	var seen sync.Map
	testkit.Check(t, queue.WatchNotices(func(id string) { seen.Store(id, nil) }))
	link.out.Store(true)
	testkit.Check(t, (*link.conn.Load()).Close())
	b.Send(t, testkit.Drive("a", 100, 1))
	link.out.Store(false)
	testkit.Eventually(t, "the notice", func() bool { _, ok := seen.Load("a"); return ok })
}
