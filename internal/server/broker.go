package server

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/sampler"
)

// embeddedDir is the folder of an embedded broker, within the store's local one.
const embeddedDir = "nats"

// An embedded broker is checked every superviseInterval, and restarted after
// failuresBeforeRestart checks in a row have failed.
const (
	superviseInterval     = time.Second
	failuresBeforeRestart = 2
)

// errNATSAddress replaces the library's own error, which quotes the address with its password.
var errNATSAddress = errors.New("--nats: is no list of URLs such as nats://user:password@host:4222, " +
	"with the password percent-encoded")

// BrokerConfig says which NATS server to use.
type BrokerConfig struct {
	// URL and Options reach a server that runs elsewhere. With no URL, one is embedded.
	URL     string
	Options []nats.Option
	// Listen is the address of an embedded server.
	Listen string
	Layout broker.Layout
}

func (c BrokerConfig) isEmbedded() bool {
	return c.URL == ""
}

// brokerLink is the queue, with the embedded server if there is one.
type brokerLink struct {
	queue *broker.Queue
	// embedded is nil if the server runs elsewhere.
	embedded *broker.Embedded
	// url and options are how this process reaches the server.
	url     string
	options []nats.Option
	log     *slog.Logger
}

func openBroker(config Config, guard broker.Guard) (*brokerLink, error) {
	link := &brokerLink{url: config.Broker.URL, options: config.Broker.Options, log: config.Log}
	if config.Broker.isEmbedded() {
		dir := config.Store.Blobs().LocalPath(embeddedDir)
		embedded, err := broker.Start(dir, config.Broker.Listen, guard, config.Log)
		if err != nil {
			return nil, err
		}
		link.embedded = embedded
		link.url = embedded.URL()
		link.options = embedded.InProcess()
	}

	// A publication that is denied only times out. The reason reaches this handler.
	var tailsDenied sync.Once
	logErrors := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		// The broker names the subject only in its words. Each ask for a tail would repeat this.
		if errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), `"`+wire.TailSubjectPrefix) {
			tailsDenied.Do(func() {
				config.Log.Warn("live faults wait for each batch, until the broker allows "+wire.TailSubjectPrefix+">", "error", err)
			})
			return
		}
		config.Log.Error("the broker's connection", "error", err)
	})
	options := append([]nats.Option{logErrors, nats.IgnoreAuthErrorAbort()}, link.options...)
	queue, err := broker.Connect(link.url, config.Broker.Layout, options...)
	if err != nil {
		link.close()
		return nil, errNATSAddress
	}
	link.queue = queue
	return link, nil
}

// samplerConfig returns how imported files reach the server. Their answers come on
// the ingester's subjects, since its user may subscribe to no others.
func (l *brokerLink) samplerConfig(layout broker.Layout) *sampler.Config {
	options := append([]nats.Option{nats.CustomInboxPrefix(broker.InboxPrefix)}, l.options...)
	return &sampler.Config{URL: l.url, NATS: options, Domain: layout.Domain}
}

// check returns an error if an embedded server cannot store messages.
func (l *brokerLink) check() error {
	if l.embedded == nil {
		return nil
	}
	return l.embedded.Check()
}

// supervise looks after an embedded server until ctx ends. It drops the clients
// of revoked tokens. If a full disk has stopped the server, it restarts it once
// there is room again.
func (l *brokerLink) supervise(ctx context.Context, blobs *blob.Store) {
	if l.embedded == nil {
		return
	}
	failures := 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(superviseInterval):
		}
		l.embedded.DropRevoked()

		problem := l.embedded.Check()
		if problem == nil {
			failures = 0
			continue
		}
		failures++
		if failures >= failuresBeforeRestart && blobs.Check() == nil {
			l.restart(problem)
			failures = 0
		}
	}
}

func (l *brokerLink) restart(reason error) {
	l.log.Warn("restarting the broker", "reason", reason)
	if err := l.embedded.Restart(); err != nil {
		l.log.Error("cannot restart the broker", "error", err)
	}
}

func (l *brokerLink) close() {
	if l.queue != nil {
		l.queue.Close()
	}
	if l.embedded != nil {
		_ = l.embedded.Close() // Only its lock can fail to close, and the exit frees that.
	}
}
