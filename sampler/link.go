package sampler

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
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
	// requests are those in flight. The broker gives no answer to one that it
	// denies, and says so only to the connection as a whole.
	requests map[context.Context]context.CancelCauseFunc
	// deaf is a denied subscription, after which no answer comes until a reconnection.
	deaf      error
	deafEpoch uint64
}

func dial(c *Config) (*link, error) {
	l := &link{log: c.Log, turns: make(chan struct{}, 4), requests: map[context.Context]context.CancelCauseFunc{}}
	conn, err := nats.Connect(c.URL, slices.Concat([]nats.Option{
		nats.Name("tacho sampler"), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(10 * time.Second), nats.MaxPingsOutstanding(3), // the default takes minutes to notice a host that has died
	}, c.NATS, []nats.Option{l.listen})...)
	if _, malformed := errors.AsType[*url.Error](err); malformed { // its text has any password
		return nil, errors.New("the broker's address is no list of URLs such as nats://host:4222")
	} else if err != nil {
		return nil, fmt.Errorf("the broker's address: %w", err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	l.conn, l.js = conn, js
	return l, nil
}

// listen hears the connection's errors, beside any handler of the caller's. The
// library's default would write them to the simulator's standard error.
func (l *link) listen(o *nats.Options) error {
	theirs := o.AsyncErrorCB
	o.AsyncErrorCB = func(conn *nats.Conn, sub *nats.Subscription, err error) {
		switch {
		case !errors.Is(err, nats.ErrPermissionViolation):
			l.log.Warn("the broker's connection", "error", err)
		case !strings.Contains(err.Error(), `"`+wire.LiveSubjectPrefix) && !strings.Contains(err.Error(), `"`+noticeSubjectPrefix): // which are best effort
			l.deny(fmt.Errorf("%w: %w", ErrDenied, err), conn.Stats().Reconnects)
		}
		if theirs != nil {
			theirs(conn, sub, err)
		}
	}
	return nil
}

func (l *link) deny(err error, epoch uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if strings.Contains(err.Error(), "Subscription") {
		l.deaf, l.deafEpoch = err, epoch
	}
	for _, cancel := range l.requests {
		cancel(err)
	}
}

// request runs ask, and returns a denial in place of the time-out that it looks like.
func (l *link) request(ctx context.Context, timeout time.Duration, ask func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	epoch := l.conn.Stats().Reconnects
	l.mu.Lock()
	if l.requests[ctx] = cancel; l.deaf != nil && l.deafEpoch == epoch {
		cancel(l.deaf)
	}
	l.mu.Unlock()
	timed, stop := context.WithTimeout(ctx, timeout)
	err := ask(timed)
	stop()
	cancel(nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.requests, ctx); err != nil && errors.Is(context.Cause(ctx), ErrDenied) {
		return context.Cause(ctx)
	}
	return err
}

// offline says what is known of why there is no connection.
func (l *link) offline() error {
	switch err := l.conn.LastError(); {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return fmt.Errorf("%w: it takes neither this token nor these credentials", ErrDenied)
	case errors.Is(err, nats.ErrSecureConnWanted), errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w: %w", errOffline, err)
	}
	return errOffline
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
	return l.request(ctx, timeout, func(ctx context.Context) error { return l.send(ctx, id, body) })
}

func (l *link) send(ctx context.Context, id string, body []byte) error {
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

const noticeSubjectPrefix = "$KV." + wire.NoticeBucket + "."

// watch calls heard when a drive's notice is being written, if it hears of that.
func (l *link) watch(id, drive string, heard func()) (stop func()) {
	sub, err := l.conn.Subscribe(noticeSubjectPrefix+wire.NoticeKey(id, drive), func(*nats.Msg) { heard() })
	return func() {
		if err == nil {
			_ = sub.Unsubscribe() // fails only if the connection is closed
		}
	}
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
	err = l.request(ctx, 3*time.Second, func(ctx context.Context) (err error) {
		n, err = l.readNotice(ctx, id, drive)
		return err
	})
	return n, err
}

func (l *link) readNotice(ctx context.Context, id, drive string) (n notice, err error) {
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
