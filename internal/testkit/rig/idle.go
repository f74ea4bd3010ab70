package rig

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// Idle makes ingesters that take only what a test delivers to them. They share
// one broker, for their notices.
type Idle struct {
	*Broker
	t     testing.TB
	queue *broker.Queue
}

// NewIdle starts the broker.
func NewIdle(t testing.TB) *Idle {
	t.Helper()
	b := NewBroker(t)
	queue, err := broker.Connect(b.URL, broker.Layout{})
	testkit.Check(t, err)
	t.Cleanup(queue.Close)
	testkit.Check(t, queue.Prepare(t.Context()))
	return &Idle{Broker: b, t: t, queue: queue}
}

// InFolder returns an idle ingester on a data folder.
func (i *Idle) InFolder(dir string, fsys disk.FS) *Ingester {
	i.t.Helper()
	files, err := store.Open(dir, fsys)
	testkit.Check(i.t, err)
	ingester := i.InStore(files)
	ingester.Dir = dir
	return ingester
}

// InStore returns an idle ingester on a store, which it closes when the test ends.
func (i *Idle) InStore(files *store.Store) *Ingester {
	i.t.Cleanup(files.Close)
	sessions := archive.New(files, nil, Quiet)
	service := ingest.NewService(sessions, i.queue, Quiet, ingest.Options{})
	return &Ingester{Archive: sessions, Service: service, Stop: files.Close}
}

// Deliver hands the ingester one batch, and reports whether it acknowledged it.
func (in *Ingester) Deliver(t testing.TB, batch *tacho.Batch) bool {
	t.Helper()
	encoded, err := wire.Encode(batch)
	testkit.Check(t, err)
	message := &delivery{id: batch.Session.ID, encoded: encoded}
	in.Service.Handle(t.Context(), message)
	return message.acked
}

// delivery is a message that notes its answer.
type delivery struct {
	jetstream.Msg
	id      string
	encoded wire.Message
	acked   bool
}

func (d *delivery) Subject() string                           { return wire.BatchSubjectPrefix + d.id }
func (d *delivery) Headers() nats.Header                      { return d.encoded.Header() }
func (d *delivery) Data() []byte                              { return d.encoded.Body }
func (d *delivery) NakWithDelay(time.Duration) error          { return nil }
func (d *delivery) InProgress() error                         { return nil }
func (d *delivery) Metadata() (*jetstream.MsgMetadata, error) { return nil, errors.ErrUnsupported }

func (d *delivery) Ack() error {
	d.acked = true
	return nil
}
