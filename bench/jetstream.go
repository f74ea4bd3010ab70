package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/broker"
)

// tally is a count that can be waited for.
type tally struct {
	changed *sync.Cond
	n       int
}

func newTally() *tally { return &tally{changed: sync.NewCond(new(sync.Mutex))} }

func (t *tally) add() {
	t.changed.L.Lock()
	defer t.changed.L.Unlock()
	t.n++
	t.changed.Broadcast()
}

func (t *tally) await(n int) {
	t.changed.L.Lock()
	defer t.changed.L.Unlock()
	for t.n < n {
		t.changed.Wait()
	}
}

// serveJetStream runs the ingester's own server, stream and consumer, and does
// nothing with a message but acknowledge it.
func serveJetStream(ctx context.Context, dir string, acknowledged *tally) (err error) {
	server, err := broker.Start(dir, "127.0.0.1:0", broker.Guard{}, warnings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	queue, err := broker.Connect(server.URL(), broker.Layout{}, server.InProcess()...)
	if err != nil {
		return err
	}
	err = queue.Prepare(ctx)
	queue.Close()
	if err != nil {
		return err
	}
	conn, err := nats.Connect(server.URL(), server.InProcess()...)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.Consumer(ctx, broker.StreamName, broker.ConsumerName)
	if err != nil {
		return err
	}
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		if m.Ack() == nil {
			acknowledged.add()
		}
	})
	if err != nil {
		return err
	}
	defer consuming.Stop()
	tell(answer{NATS: server.URL()})
	<-ctx.Done()
	return nil
}

// publish sends one drive's messages on a connection of its own, and waits for
// the broker to confirm each before the next, as a sampler does.
func publish(ctx context.Context, url string, messages []*nats.Msg) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	for _, m := range messages {
		if _, err := js.PublishMsg(ctx, &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}); err != nil {
			return err
		}
	}
	return nil
}

// relay returns when the consumer had sent its last acknowledgement. The broker
// may take longer to act on it, but Tacho's time does not count that either.
func (p *process) relay(ctx context.Context, t traffic) (time.Time, error) {
	_, err := together(len(t.drives), func(i int) (time.Time, error) {
		return time.Time{}, publish(ctx, p.nats, t.drives[i])
	})
	if err != nil {
		return time.Time{}, err
	}
	_, err = p.ask(request{Acknowledged: t.messages})
	return time.Now(), err
}
