package broker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// InboxPrefix starts the subjects on which batches reach an ingester. It is not
// the usual one, which every sampler may subscribe to.
const InboxPrefix = "_TACHO_INGEST"

// requestTimeout bounds a request to JetStream. A cluster with no leader does not answer.
const requestTimeout = 5 * time.Second

// Queue is an ingester's connection to the stream and the notices.
type Queue struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	layout Layout

	// mu guards consumer and notices, which are nil until Prepare has succeeded.
	mu       sync.Mutex
	consumer jetstream.Consumer
	notices  jetstream.KeyValue

	// lifetime ends at Close, which calls cancel and waits for the goroutines in watching.
	lifetime context.Context
	cancel   context.CancelFunc
	watching sync.WaitGroup
}

// Connect returns a queue that keeps trying to reach its server.
func Connect(url string, layout Layout, options ...nats.Option) (*Queue, error) {
	defaults := []nats.Option{
		nats.Name("tacho ingest"),
		nats.CustomInboxPrefix(InboxPrefix),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		// While the server is away, a request fails at once instead of being buffered.
		nats.ReconnectBufSize(-1),
		// A server whose machine dies closes nothing. The default notices that after minutes.
		nats.PingInterval(5 * time.Second),
		nats.MaxPingsOutstanding(3),
	}
	conn, err := nats.Connect(url, append(defaults, options...)...)
	if err != nil {
		return nil, err
	}
	js, err := wire.JetStream(conn, layout.Domain)
	if err != nil {
		conn.Close()
		return nil, err
	}
	lifetime, cancel := context.WithCancel(context.Background())
	return &Queue{conn: conn, js: js, layout: layout, lifetime: lifetime, cancel: cancel}, nil
}

// Close sends any acknowledgements that are still buffered, and disconnects.
func (q *Queue) Close() {
	if q.conn.IsConnected() {
		_ = q.conn.FlushTimeout(2 * time.Second) // A lost acknowledgement only repeats a batch.
	}
	q.cancel()
	q.conn.Close()
	q.watching.Wait()
}

// Connected reports whether the server is in reach.
func (q *Queue) Connected() bool { return q.conn.IsConnected() }

var errUnprepared = errors.New("the broker has not been reached yet")

func (q *Queue) handles() (jetstream.Consumer, jetstream.KeyValue, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.consumer == nil {
		return nil, nil, errUnprepared
	}
	return q.consumer, q.notices, nil
}

// Reconnects returns a number that changes whenever the server may have.
func (q *Queue) Reconnects() uint64 { return q.conn.Stats().Reconnects }
