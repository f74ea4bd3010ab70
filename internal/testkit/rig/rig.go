// Package rig runs a real broker and ingester inside a test.
package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/ingest"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/perf"
)

// Quiet logs nothing.
var Quiet = slog.New(slog.DiscardHandler)

// Broker is a NATS server on a free loopback port, with a client.
type Broker struct {
	URL string
	JS  jetstream.JetStream
	// Stop may be called before the test ends.
	Stop func()
}

// NewBroker starts a server with an empty disk, at listen if that is given.
func NewBroker(t testing.TB, listen ...string) *Broker {
	t.Helper()
	server, err := broker.Start(t.TempDir(), append(listen, "127.0.0.1:0")[0], broker.Guard{}, Quiet)
	testkit.Check(t, err)
	conn, err := nats.Connect(server.URL())
	testkit.Check(t, err)
	js, err := jetstream.New(conn)
	testkit.Check(t, err)
	b := &Broker{server.URL(), js, sync.OnceFunc(func() {
		conn.Close()
		testkit.Check(t, server.Close())
	})}
	t.Cleanup(b.Stop)
	return b
}

// Options adjusts an ingester. The zero value has a new folder on the real disk.
type Options struct {
	ingest.Options
	Dir        string
	FS         disk.FS
	Rules      *perf.Rules
	QueueBytes int64
	// Prepare, if set, sees the archive before it is used.
	Prepare func(*archive.Archive)
}

// Ingester is an archive with the service that feeds it.
type Ingester struct {
	*archive.Archive
	Service *ingest.Service
	Queue   *broker.Queue
	Dir     string
	// Stop may be called before the test ends.
	Stop func()
}

// Ingest starts an ingester on the broker, and returns when the stream exists.
func (b *Broker) Ingest(t testing.TB, o Options) *Ingester {
	t.Helper()
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	if o.FS == nil {
		o.FS = disk.OS{}
	}
	st, err := store.Open(o.Dir, o.FS)
	testkit.Check(t, err)
	queue, err := broker.Connect(b.URL, broker.Layout{MaxBytes: o.QueueBytes})
	testkit.Check(t, err)
	testkit.Check(t, queue.Prepare(t.Context()))
	sessions := archive.New(st, o.Rules, Quiet)
	if o.Prepare != nil {
		o.Prepare(sessions)
	}
	service := ingest.NewService(sessions, queue, Quiet, o.Options)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { service.Run(ctx) })
	in := &Ingester{Archive: sessions, Service: service, Queue: queue, Dir: o.Dir, Stop: sync.OnceFunc(func() {
		cancel()
		running.Wait()
		st.Close()
		queue.Close()
	})}
	t.Cleanup(in.Stop)
	return in
}

// Publish sends batches as Protocol Buffers.
func (b *Broker) Publish(t testing.TB, batches ...*tacho.Batch) {
	t.Helper()
	for _, batch := range batches {
		m, err := wire.Encode(batch)
		testkit.Check(t, err)
		b.PublishMessage(t, batch.Session.ID, m)
	}
}

// PublishMessage sends any body under an id.
func (b *Broker) PublishMessage(t testing.TB, id string, m wire.Message) {
	t.Helper()
	_, err := b.JS.PublishMsg(t.Context(), &nats.Msg{Subject: wire.BatchSubjectPrefix + id, Data: m.Body, Header: m.Header()})
	testkit.Check(t, err)
}

// PublishPart answers an ask for a drive's tail, as its sampler would.
func (b *Broker) PublishPart(t testing.TB, id string, part wire.Part) {
	t.Helper()
	message := &nats.Msg{Subject: wire.PartSubjectPrefix + id, Header: part.Header(), Data: part.Message.Body}
	testkit.Check(t, b.JS.Conn().PublishMsg(message))
}

// JSONDrive is the drive token of every JSONBatch: its start time in microseconds.
const JSONDrive = "7000000"

// JSONBatch returns a batch as JSON, with members added to the least that is valid.
func JSONBatch(id, members string) wire.Message {
	const form = `{"format":1,"session":{"id":%q,"started_at":"1970-01-01T00:00:07Z"},%s}`
	return wire.Message{Body: fmt.Appendf(nil, form, id, members)}
}

// Backlog returns how many batches are not acknowledged.
func (b *Broker) Backlog(t testing.TB) int {
	t.Helper()
	stream, err := b.JS.Stream(t.Context(), broker.StreamName)
	testkit.Check(t, err)
	return int(stream.CachedInfo().State.Msgs)
}

// Drain waits until every batch is acknowledged.
func (b *Broker) Drain(t testing.TB) {
	t.Helper()
	testkit.Eventually(t, "an empty stream", func() bool { return b.Backlog(t) == 0 })
}

// Notice returns a drive's notice, or the zero value.
func (b *Broker) Notice(t testing.TB, id, drive string) (n wire.Notice) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	bucket, err := b.JS.KeyValue(ctx, wire.NoticeBucket)
	testkit.Check(t, err)
	if entry, err := bucket.Get(ctx, wire.NoticeKey(id, drive)); err == nil {
		testkit.Check(t, json.Unmarshal(entry.Value(), &n))
	}
	return n
}

// Send stores a whole drive, in batches of 3,000.
func (b *Broker) Send(t testing.TB, drives ...*tacho.Batch) {
	t.Helper()
	for _, drive := range drives {
		b.Publish(t, testkit.Cut(drive, testkit.Every(tacho.BatchSize))...)
	}
	b.Drain(t)
}

// Ready returns nil while the service takes batches.
func (in *Ingester) Ready() error {
	return in.Service.Ready()
}

// Result returns all that is derived of a session.
func (in *Ingester) Result(t testing.TB, id string) *session.Result {
	t.Helper()
	r, err := in.Load(t.Context(), id, session.Everything)
	testkit.Check(t, err)
	return r
}

// Essence returns a session's curves, events and performance as text that does
// not depend on its id.
func Essence(t testing.TB, r *session.Result) string {
	t.Helper()
	p := *r.Performance
	p.SessionID = ""
	if p.AsDriven != nil {
		p.AsDriven = new(*p.AsDriven)
		p.AsDriven.SessionID = ""
	}
	parts := []any{r.Session.Status, r.Session.Samples, r.Session.Warnings, r.Session.Children, r.Notes, p}
	for _, track := range r.Tracks() {
		parts = append(parts, track, track.Curves)
	}
	data, err := json.Marshal(parts)
	testkit.Check(t, err)
	return string(data)
}
