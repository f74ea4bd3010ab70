package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// The stream of batches, and the consumer that all ingesters share.
const (
	StreamName   = "TACHO_BATCHES"
	ConsumerName = "ingest"
)

// AckWait is how long a batch stays with an ingester that has gone silent.
const AckWait = 5 * time.Second

// DefaultQueueBytes is the size of a new stream.
const DefaultQueueBytes = 4 << 30

// Queue is an ingester's connection to the stream and the notices.
type Queue struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	layout Layout

	mu       sync.Mutex
	consumer jetstream.Consumer
	notices  jetstream.KeyValue
}

// InboxPrefix starts the subjects on which batches reach an ingester. It is not
// the usual one, which every sampler may subscribe to.
const InboxPrefix = "_TACHO_INGEST"

// Layout is how the stream is kept. With 0, a stream that exists keeps its own.
type Layout struct {
	MaxBytes int64
	Replicas int
}

// Connect returns a queue that keeps trying to reach its server.
func Connect(url string, layout Layout, options ...nats.Option) (*Queue, error) {
	conn, err := nats.Connect(url, append([]nats.Option{
		nats.Name("tacho ingest"), nats.CustomInboxPrefix(InboxPrefix), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectBufSize(-1),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Queue{conn: conn, js: js, layout: layout}, nil
}

// Close sends any acknowledgements that are still buffered, and disconnects.
func (q *Queue) Close() {
	if q.conn.IsConnected() {
		_ = q.conn.FlushTimeout(2 * time.Second) // a lost acknowledgement only repeats a batch
	}
	q.conn.Close()
}

// Connected reports whether the server is in reach.
func (q *Queue) Connected() bool { return q.conn.IsConnected() }

// Prepare makes the stream, the consumer and the bucket where they are missing,
// as on a new server or one whose disk was wiped.
func (q *Queue) Prepare(ctx context.Context) error {
	if !q.Connected() {
		return errors.New("the broker is out of reach")
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	notices, err := q.js.KeyValue(ctx, wire.NoticeBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		notices, err = q.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: wire.NoticeBucket, Replicas: q.layout.Replicas})
	}
	if err != nil {
		return fmt.Errorf("preparing the bucket %s (is JetStream enabled?): %w", wire.NoticeBucket, err)
	}
	if err := q.prepareStream(ctx); err != nil {
		return fmt.Errorf("preparing the stream %s: %w", StreamName, err)
	}
	// Batches in a newer format stay pending, and must not hold up the rest.
	consumer, err := q.js.CreateOrUpdateConsumer(ctx, StreamName, jetstream.ConsumerConfig{
		Durable: ConsumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: AckWait, MaxAckPending: -1,
	})
	if err != nil {
		return fmt.Errorf("preparing the consumer: %w", err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.consumer, q.notices = consumer, notices
	return nil
}

func (q *Queue) prepareStream(ctx context.Context) error {
	stream, err := q.js.Stream(ctx, StreamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = q.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: StreamName, Subjects: []string{wire.BatchSubjectPrefix + ">"},
			Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew, MaxBytes: cmp.Or(q.layout.MaxBytes, DefaultQueueBytes), Replicas: q.layout.Replicas,
		})
		return err
	} else if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	if config.Discard != jetstream.DiscardNew || config.MaxAge != 0 {
		return errors.New("it could drop batches: give it the discard policy \"new\" and no maximum age")
	}
	if q.layout.MaxBytes != 0 && q.layout.MaxBytes != config.MaxBytes {
		// A limit below what is waiting would drop the oldest batches.
		config.MaxBytes = max(q.layout.MaxBytes, int64(stream.CachedInfo().State.Bytes))
		_, err = q.js.UpdateStream(ctx, config)
	}
	return err
}

var errUnprepared = errors.New("the broker has not been reached yet")

func (q *Queue) handles() (jetstream.Consumer, jetstream.KeyValue, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.consumer == nil {
		return nil, nil, errUnprepared
	}
	return q.consumer, q.notices, nil
}

// Fetch hands up to n batches to take as they arrive, for up to a second.
// One that is on its way when ctx ends comes again after AckWait.
func (q *Queue) Fetch(ctx context.Context, n int, take func(jetstream.Msg)) error {
	consumer, _, err := q.handles()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	fetched, err := consumer.Fetch(n, jetstream.FetchContext(ctx))
	if err != nil {
		return err
	}
	for m := range fetched.Messages() {
		take(m)
	}
	return fetched.Error()
}

// Reconnects returns a number that changes whenever the server may have.
func (q *Queue) Reconnects() uint64 { return q.conn.Stats().Reconnects }

// UpdateNotice writes a notice by compare-and-set. It calls next after reading
// the old one, and again if another writer came between, so that a notice is
// never replaced by one from an earlier look at the store.
func (q *Queue) UpdateNotice(ctx context.Context, key string, next func(old wire.Notice) (wire.Notice, error)) error {
	_, notices, err := q.handles()
	for err == nil {
		if err = updateNotice(ctx, notices, key, next); !errors.Is(err, jetstream.ErrKeyExists) {
			break
		}
		err = ctx.Err()
	}
	return err
}

func updateNotice(ctx context.Context, notices jetstream.KeyValue, key string, next func(wire.Notice) (wire.Notice, error)) error {
	var old wire.Notice
	entry, err := notices.Get(ctx, key)
	if err == nil {
		_ = json.Unmarshal(entry.Value(), &old) // what is no notice is as good as none
	} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
		return err
	}
	notice, err := next(old)
	if err != nil {
		return err
	}
	value, err := json.Marshal(notice)
	if err != nil {
		return err
	}
	if entry == nil {
		_, err = notices.Create(ctx, key, value)
	} else {
		_, err = notices.Update(ctx, key, value, entry.Revision())
	}
	return err
}

// WatchLive calls heard with each live message, and its session's id.
func (q *Queue) WatchLive(heard func(id string, data []byte)) error {
	_, err := q.conn.Subscribe(wire.LiveSubjectPrefix+"*", func(m *nats.Msg) { heard(m.Subject[len(wire.LiveSubjectPrefix):], m.Data) })
	return err
}

// WatchNotices calls seen with the id of each notice that is written from now
// on, by any ingester. It is best effort, and carries on across reconnections.
func (q *Queue) WatchNotices(seen func(id string)) error {
	_, err := q.conn.Subscribe("$KV."+wire.NoticeBucket+".>", func(m *nats.Msg) {
		var notice wire.Notice
		if json.Unmarshal(m.Data, &notice) == nil {
			seen(notice.ID)
		}
	})
	return err
}
