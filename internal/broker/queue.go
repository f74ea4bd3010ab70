package broker

import (
	"cmp"
	"context"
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

	life     context.Context // ends at Close
	end      context.CancelFunc
	watching sync.WaitGroup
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
		// A server whose machine dies closes nothing. The default notices after minutes.
		nats.PingInterval(5 * time.Second), nats.MaxPingsOutstanding(3),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	q := &Queue{conn: conn, js: js, layout: layout}
	q.life, q.end = context.WithCancel(context.Background())
	return q, nil
}

// Close sends any acknowledgements that are still buffered, and disconnects.
func (q *Queue) Close() {
	if q.conn.IsConnected() {
		_ = q.conn.FlushTimeout(2 * time.Second) // a lost acknowledgement only repeats a batch
	}
	q.end()
	q.conn.Close()
	q.watching.Wait()
}

// Connected reports whether the server is in reach.
func (q *Queue) Connected() bool { return q.conn.IsConnected() }

// Prepare makes the stream, the consumer and the bucket where they are missing,
// as on a new server or one whose disk was wiped. It can fail while a cluster
// elects a leader or another ingester does the same, and is then called again.
func (q *Queue) Prepare(ctx context.Context) error {
	if !q.Connected() {
		return ErrOutOfReach
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // a cluster with no leader does not answer
	defer cancel()
	notices, err := q.prepareBucket(ctx)
	if err != nil {
		return fmt.Errorf("preparing the bucket %s (is JetStream enabled?): %w", wire.NoticeBucket, err)
	}
	if err := q.prepareStream(ctx); err != nil {
		return fmt.Errorf("preparing the stream %s: %w", StreamName, err)
	}
	consumer, err := q.prepareConsumer(ctx)
	if err != nil {
		return fmt.Errorf("preparing the consumer: %w", err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.consumer, q.notices = consumer, notices
	return nil
}

func (q *Queue) prepareBucket(ctx context.Context) (jetstream.KeyValue, error) {
	stream, err := q.js.Stream(ctx, noticeStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return q.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: wire.NoticeBucket, Replicas: q.layout.Replicas})
	} else if err == nil {
		err = q.reshape(ctx, stream, 0)
	}
	if err != nil {
		return nil, err
	}
	return q.js.KeyValue(ctx, wire.NoticeBucket)
}

// prepareConsumer changes nothing that is right already, so that a reconnection
// does not disturb the other ingesters. It has as many replicas as its stream.
func (q *Queue) prepareConsumer(ctx context.Context) (jetstream.Consumer, error) {
	// Batches in a newer format stay pending, and must not hold up the rest.
	want := jetstream.ConsumerConfig{Durable: ConsumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: AckWait, MaxAckPending: -1}
	consumer, err := q.js.Consumer(ctx, StreamName, ConsumerName)
	if err == nil {
		has := consumer.CachedInfo().Config
		if has.AckPolicy == want.AckPolicy && has.AckWait == want.AckWait && has.MaxAckPending == want.MaxAckPending &&
			has.MaxDeliver <= 0 && has.Replicas == 0 && has.FilterSubject == "" && len(has.FilterSubjects) == 0 {
			return consumer, nil
		}
	} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	return q.js.CreateOrUpdateConsumer(ctx, StreamName, want)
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
	return q.reshape(ctx, stream, q.layout.MaxBytes)
}

// reshape gives a stream that exists the layout's replicas, and any size but 0.
func (q *Queue) reshape(ctx context.Context, stream jetstream.Stream, maxBytes int64) error {
	has := stream.CachedInfo()
	config := has.Config
	if config.Replicas = cmp.Or(q.layout.Replicas, config.Replicas); maxBytes != 0 && maxBytes != config.MaxBytes {
		// A limit below what is waiting would drop the oldest batches.
		config.MaxBytes = max(maxBytes, int64(has.State.Bytes))
	}
	if config.Replicas == has.Config.Replicas && config.MaxBytes == has.Config.MaxBytes {
		return nil
	}
	_, err := q.js.UpdateStream(ctx, config)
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

// WatchLive calls heard with each live message, and its session's id.
func (q *Queue) WatchLive(heard func(id string, data []byte)) error {
	_, err := q.conn.Subscribe(wire.LiveSubjectPrefix+"*", func(m *nats.Msg) { heard(m.Subject[len(wire.LiveSubjectPrefix):], m.Data) })
	return err
}
