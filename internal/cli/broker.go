package cli

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// brokerLink is the queue, with the embedded server if there is one.
type brokerLink struct {
	queue    *broker.Queue
	embedded *broker.Embedded
	url      string
	options  []nats.Option
	log      *slog.Logger
}

func (c *ingestCommand) openBroker(st *store.Store, guard broker.Guard, log *slog.Logger) (b *brokerLink, err error) {
	b = &brokerLink{url: c.NATS, log: log}
	if c.NATS != "" {
		b.options, err = c.natsOptions()
	} else if b.embedded, err = broker.Start(st.Blobs().LocalPath("nats"), c.Listen, guard, log); err == nil {
		b.url, b.options = b.embedded.URL(), b.embedded.InProcess()
	}
	if err != nil {
		return nil, err
	}
	// A publish that is denied only times out. The reason comes here.
	report := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		log.Error("the broker's connection", "error", err)
	})
	layout := broker.Layout{MaxBytes: c.QueueMiB << 20, Replicas: int(c.Replicas)}
	if b.queue, err = broker.Connect(b.url, layout, append([]nats.Option{report, nats.IgnoreAuthErrorAbort()}, b.options...)...); err != nil {
		b.close()
		return nil, errNATSAddress
	}
	return b, nil
}

// The library's own error quotes the address, with its password.
var errNATSAddress = errors.New("--nats: is no list of URLs such as nats://user:password@host:4222, with the password percent-encoded")

var userInfo = regexp.MustCompile(`(^|//|,)[^/,]*@`)

// redactURLs hides any passwords or tokens in a list of URLs, which may lack schemes.
func redactURLs(urls string) string { return userInfo.ReplaceAllString(urls, "$1***@") }

func (b *brokerLink) check() error {
	if b.embedded == nil {
		return nil
	}
	return b.embedded.Check()
}

// supervise drops the clients of revoked tokens, and restarts an embedded server
// that a full disk has stopped, once there is room again.
func (b *brokerLink) supervise(ctx context.Context, st *store.Store) {
	for failures := 0; b.embedded != nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		b.embedded.DropRevoked()
		err := b.check()
		if failures++; err == nil {
			failures = 0
		} else if failures >= 2 && st.Blobs().Check() == nil {
			b.log.Warn("restarting the broker", "reason", err)
			if err := b.embedded.Restart(); err != nil {
				b.log.Error("cannot restart the broker", "error", err)
			}
			failures = 0
		}
	}
}

func (b *brokerLink) close() {
	if b.queue != nil {
		b.queue.Close()
	}
	if b.embedded != nil {
		_ = b.embedded.Close() // only its lock can fail, and the exit frees that
	}
}
