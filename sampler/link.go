package sampler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

var (
	errOffline    = errors.New("the broker is out of reach")
	errNoIngester = errors.New("the broker has no Tacho stream: no ingester has run on it yet")
	errStreamFull = errors.New("the broker's stream is full")
)

// streamFull is the JetStream error for a message that the stream cannot store.
const streamFull = 10077

// link is a connection to the broker that never gives up.
type link struct {
	conn *nats.Conn
	js   jetstream.JetStream
	log  *slog.Logger
	// turns bounds the batches in memory when many drives are left to send.
	turns chan struct{}

	mu      sync.Mutex
	notices jetstream.KeyValue
	trouble error
}

func dial(c *Config) (*link, error) {
	conn, err := nats.Connect(c.URL, append([]nats.Option{
		nats.Name("tacho sampler"), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectBufSize(-1),
		// The default handler writes to the simulator's standard error.
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			c.Log.Warn("the broker's connection", "error", err)
		}),
	}, c.NATS...)...)
	if err != nil {
		return nil, fmt.Errorf("the broker's address: %w", err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &link{conn: conn, js: js, log: c.Log, turns: make(chan struct{}, 4)}, nil
}

// report keeps the latest trouble, and logs when it starts and ends.
func (l *link) report(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil && (l.trouble == nil || l.trouble.Error() != err.Error()) {
		l.log.Warn("waiting: " + err.Error())
	} else if err == nil && l.trouble != nil {
		l.log.Info("the broker is taking batches")
	}
	l.trouble = err
}

func (l *link) problem() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble
}

func (l *link) publish(ctx context.Context, id string, body []byte, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// No message id: the broker would drop a batch that is sent again on purpose.
	_, err := l.js.PublishMsg(ctx, &nats.Msg{
		Subject: wire.BatchSubjectPrefix + id, Data: body, Header: wire.Message{Protobuf: true, Zstd: true}.Header(),
	})
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == streamFull {
		return fmt.Errorf("%w (%s)", errStreamFull, api.Description)
	} else if errors.Is(err, jetstream.ErrNoStreamResponse) {
		return errNoIngester
	} else if err != nil {
		return fmt.Errorf("the broker did not take a batch: %w", err)
	}
	return nil
}

// notice is a wire.Notice with what tells one writing of it from another.
type notice struct {
	wire.Notice
	version version
}

type version struct {
	revision uint64
	written  int64
}

// notice returns the zero value where there is none.
func (l *link) notice(ctx context.Context, id, drive string) (n notice, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	l.mu.Lock()
	bucket := l.notices
	l.mu.Unlock()
	if bucket == nil {
		if bucket, err = l.js.KeyValue(ctx, wire.NoticeBucket); errors.Is(err, jetstream.ErrBucketNotFound) {
			return n, errNoIngester
		} else if err != nil {
			return n, fmt.Errorf("the broker did not give the notices: %w", err)
		}
		l.mu.Lock()
		l.notices = bucket
		l.mu.Unlock()
	}
	entry, err := bucket.Get(ctx, wire.NoticeKey(id, drive))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return n, nil
	} else if err != nil {
		return n, fmt.Errorf("the broker did not give the notice: %w", err)
	}
	n.version = version{entry.Revision(), entry.Created().UnixNano()}
	return n, json.Unmarshal(entry.Value(), &n.Notice)
}
