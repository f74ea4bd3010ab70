package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// These name the stream of batches, and the consumer that all ingesters share.
const (
	StreamName   = "TACHO_BATCHES"
	ConsumerName = "ingest"
)

// AckWait is how long a batch stays with an ingester that has gone silent.
const AckWait = 5 * time.Second

// DefaultQueueBytes is the size of a new stream.
const DefaultQueueBytes = 4 << 30

// Layout is how the stream is kept. Where a field is 0, a stream that exists keeps its own.
type Layout struct {
	MaxBytes int64
	Replicas int
}

// Prepare makes the stream, the consumer and the bucket where they are missing,
// as on a new server or one whose disk was wiped. It can fail while a cluster
// elects a leader or another ingester does the same, and is then called again.
func (q *Queue) Prepare(ctx context.Context) error {
	if !q.Connected() {
		return ErrOutOfReach
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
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
	q.consumer = consumer
	q.notices = notices
	return nil
}

func (q *Queue) prepareBucket(ctx context.Context) (jetstream.KeyValue, error) {
	stream, err := q.js.Stream(ctx, noticeStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return q.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: wire.NoticeBucket, Replicas: q.layout.Replicas})
	}
	if err != nil {
		return nil, err
	}
	if err := q.applyLayout(ctx, stream, Layout{Replicas: q.layout.Replicas}); err != nil {
		return nil, err
	}
	return q.js.KeyValue(ctx, wire.NoticeBucket)
}

func (q *Queue) prepareStream(ctx context.Context) error {
	stream, err := q.js.Stream(ctx, StreamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err := q.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:      StreamName,
			Subjects:  []string{wire.BatchSubjectPrefix + ">"},
			Retention: jetstream.WorkQueuePolicy,
			Discard:   jetstream.DiscardNew,
			MaxBytes:  cmp.Or(q.layout.MaxBytes, DefaultQueueBytes),
			Replicas:  q.layout.Replicas,
		})
		return err
	}
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	if config.Discard != jetstream.DiscardNew || config.MaxAge != 0 {
		return errors.New(`it could drop batches: give it the discard policy "new" and no maximum age`)
	}
	return q.applyLayout(ctx, stream, q.layout)
}

// applyLayout changes a stream that exists, if it differs from the layout.
func (q *Queue) applyLayout(ctx context.Context, stream jetstream.Stream, layout Layout) error {
	current := stream.CachedInfo()
	config := current.Config
	if layout.Replicas != 0 {
		config.Replicas = layout.Replicas
	}
	if layout.MaxBytes != 0 && layout.MaxBytes != config.MaxBytes {
		// A limit below what is waiting would drop the oldest batches.
		config.MaxBytes = max(layout.MaxBytes, int64(current.State.Bytes))
	}
	if config.Replicas == current.Config.Replicas && config.MaxBytes == current.Config.MaxBytes {
		return nil
	}
	_, err := q.js.UpdateStream(ctx, config)
	return err
}

// prepareConsumer changes nothing that is right already, so that a reconnection
// does not disturb the other ingesters.
func (q *Queue) prepareConsumer(ctx context.Context) (jetstream.Consumer, error) {
	wanted := jetstream.ConsumerConfig{
		Durable:   ConsumerName,
		AckPolicy: jetstream.AckExplicitPolicy,
		AckWait:   AckWait,
		// Batches in a newer format stay pending, and must not hold up the rest.
		MaxAckPending: -1,
	}
	consumer, err := q.js.Consumer(ctx, StreamName, ConsumerName)
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	if err == nil && consumerMatches(consumer.CachedInfo().Config, wanted) {
		return consumer, nil
	}
	return q.js.CreateOrUpdateConsumer(ctx, StreamName, wanted)
}

func consumerMatches(current, wanted jetstream.ConsumerConfig) bool {
	sameAcks := current.AckPolicy == wanted.AckPolicy &&
		current.AckWait == wanted.AckWait &&
		current.MaxAckPending == wanted.MaxAckPending
	neverGivesUp := current.MaxDeliver <= 0
	hasStreamsReplicas := current.Replicas == 0
	takesEverySubject := current.FilterSubject == "" && len(current.FilterSubjects) == 0
	return sameAcks && neverGivesUp && hasStreamsReplicas && takesEverySubject
}
