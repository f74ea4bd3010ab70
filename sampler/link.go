package sampler

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

var (
	errOffline    = errors.New("the broker is out of reach")
	errNoIngester = errors.New("the broker has no Tacho stream: no ingester has run on it yet, " +
		"or the stream is in another JetStream domain")
	errStreamFull = errors.New("the broker's stream is full")
)

const (
	// streamFullCode is the JetStream error for a message that the stream cannot store.
	streamFullCode jetstream.ErrorCode = 10077

	// publishSlots bounds the batches in memory when many drives are left to send.
	publishSlots = 4

	reconnectWait = 250 * time.Millisecond
	// With the library's own pings, it takes minutes to notice a host that has died.
	pingEvery      = 10 * time.Second
	maxMissedPings = 3
)

// link is a connection to the broker that never gives up. The deliveries of a
// drive and of its leftovers share one, each from its own goroutine.
type link struct {
	// dial sets these, and they never change.
	conn    *nats.Conn
	js      jetstream.JetStream
	log     *slog.Logger
	address string        // the broker's, with no secret
	slots   chan struct{} // holds a value for each batch that is being published

	denials denials // has a lock of its own

	// mu guards the fields below.
	mu          sync.Mutex
	notices     jetstream.KeyValue // the bucket of notices; nil until it has been found
	lastProblem error              // why the latest step of any delivery failed, or nil
	whyOffline  string             // why connecting has failed since all was well, or ""
}

// dial returns a link even if the broker is down, and keeps trying to connect.
func dial(c *Config) (*link, error) {
	l := &link{log: c.Log, address: wire.BrokerAddress(c.URL), slots: make(chan struct{}, publishSlots)}
	options := []nats.Option{
		nats.Name("tacho sampler"),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1), // without end
		nats.ReconnectWait(reconnectWait),
		nats.ReconnectBufSize(-1), // no buffer, since the outbox keeps what is not sent
		nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(pingEvery),
		nats.MaxPingsOutstanding(maxMissedPings),
		nats.ReconnectErrHandler(l.noteFailedConnect),
	}
	options = append(options, c.NATS...)
	options = append(options, l.addErrorHandler) // last, so that it sees the caller's handler

	conn, err := nats.Connect(c.URL, options...)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		// That error quotes the address, with any password in it.
		return nil, errors.New("the broker's address is no list of URLs such as nats://host:4222")
	}
	if err != nil {
		return nil, fmt.Errorf("the broker's address: %w", err)
	}
	js, err := wire.JetStream(conn, c.Domain)
	if err != nil {
		conn.Close()
		return nil, err
	}
	l.conn = conn
	l.js = js
	return l, nil
}

func (l *link) close() { l.conn.Close() }

// reconnects counts the times that the connection has been made anew.
func (l *link) reconnects() uint64 { return l.conn.Stats().Reconnects }

// addErrorHandler is a nats.Option that gives the link the connection's errors,
// before any handler of the caller's. The library's default handler would write
// them to the simulator's standard error.
func (l *link) addErrorHandler(options *nats.Options) error {
	callersHandler := options.AsyncErrorCB
	options.AsyncErrorCB = func(conn *nats.Conn, sub *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			l.denials.add(err, conn.Stats().Reconnects)
		} else {
			l.log.Warn("the broker's connection", "error", err)
		}
		if callersHandler != nil {
			callersHandler(conn, sub, err)
		}
	}
	return nil
}

// request calls ask with a time limit. If the broker denies it, the error is
// ErrDenied and not the time-out that a denial looks like.
func (l *link) request(ctx context.Context, timeout time.Duration, ask func(context.Context) error) error {
	deniable, done := l.denials.watch(ctx, l.reconnects())
	defer done()
	timed, cancel := context.WithTimeout(deniable, timeout)
	defer cancel()

	err := ask(timed)
	if err == nil {
		return nil
	}
	if cause := context.Cause(deniable); errors.Is(cause, ErrDenied) {
		return cause
	}
	return err
}

// offlineError says what is known of why there is no connection.
func (l *link) offlineError() error {
	err := l.conn.LastError()
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return fmt.Errorf("%w: it takes neither this token nor these credentials", ErrDenied)
	case errors.Is(err, nats.ErrSecureConnWanted), badCertificate:
		return fmt.Errorf("%w at %s: %w", errOffline, l.address, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.whyOffline == "" {
		return fmt.Errorf("%w at %s", errOffline, l.address)
	}
	return fmt.Errorf("%w at %s: %s", errOffline, l.address, l.whyOffline)
}

// noteFailedConnect keeps the cause of a try that has failed. Of a cluster it keeps
// the first, since servers that fail in different ways would fill the log by turns.
func (l *link) noteFailedConnect(conn *nats.Conn, err error) {
	isCluster := len(conn.Servers()) > 1
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.whyOffline == "" || !isCluster {
		l.whyOffline = wire.WhyNoConnection(err)
	}
}

// setProblem keeps the error of a delivery's latest step, which is nil if all is
// well. It logs a problem when it starts and ends, and does not log the same line
// again in between.
func (l *link) setProblem(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	previous := l.lastProblem
	l.lastProblem = err
	if err == nil {
		l.whyOffline = ""
		if previous != nil {
			l.log.Info("the broker is taking batches")
		}
		return
	}
	if previous == nil || previous.Error() != err.Error() {
		l.log.Warn("waiting: " + err.Error())
	}
}

// problem returns what holds the deliveries up, or nil.
func (l *link) problem() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastProblem
}

// acquireSlot waits until one more batch may be read into memory and published.
func (l *link) acquireSlot(ctx context.Context) error {
	select {
	case l.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *link) releaseSlot() { <-l.slots }

// publish returns nil once the broker has acknowledged a session's batch.
func (l *link) publish(ctx context.Context, id string, body []byte, timeout time.Duration) error {
	// It has no message id, or the broker would drop a batch that is sent again on purpose.
	message := &nats.Msg{
		Subject: wire.BatchSubjectPrefix + id,
		Header:  wire.Message{Protobuf: true, Zstd: true}.Header(),
		Data:    body,
	}
	return l.request(ctx, timeout, func(ctx context.Context) error {
		if _, err := l.js.PublishMsg(ctx, message); err != nil {
			return explainPublishError(err)
		}
		return nil
	})
}

// explainPublishError puts the library's error in an operator's terms.
func explainPublishError(err error) error {
	if apiErr, ok := errors.AsType[*jetstream.APIError](err); ok && apiErr.ErrorCode == streamFullCode {
		return fmt.Errorf("%w (%s)", errStreamFull, apiErr.Description)
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		return errNoIngester
	}
	return fmt.Errorf("the broker did not take a batch: %w", err)
}
