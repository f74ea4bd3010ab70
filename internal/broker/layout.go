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

// DefaultQueueBytes is the size of a new stream, where there is room for that.
const DefaultQueueBytes = 4 << 30

const (
	// minQueueBytes is the least that a new stream shrinks to. It holds several batches.
	minQueueBytes = 8 << 20
	// noticeBytes is the size of the notices' bucket, in an account that needs one.
	noticeBytes = 8 << 20
)

// Layout is where and how the stream is kept. Where a field is 0, a stream that exists keeps its own.
type Layout struct {
	MaxBytes int64
	Replicas int
	// Domain is the JetStream domain that has the stream, or empty for the server's own.
	Domain string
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
		return fmt.Errorf("preparing the bucket %s: %w", wire.NoticeBucket, explainSilence(err))
	}
	stream, err := q.prepareStream(ctx)
	if err != nil {
		return fmt.Errorf("preparing the stream %s: %w", StreamName, err)
	}
	consumer, err := q.prepareConsumer(ctx, stream.CachedInfo().Config)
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
		stream, err = q.createBucket(ctx)
	}
	if err != nil {
		return nil, err
	}

	// A full bucket that refused new notices would stop every drive. Losing an old
	// one does no harm, since a sampler that finds none sends its batches again.
	config := stream.CachedInfo().Config
	if config.MaxBytes > 0 && config.Discard != jetstream.DiscardOld {
		config.Discard = jetstream.DiscardOld
		stream, err = q.js.UpdateStream(ctx, config)
		if err != nil {
			return nil, err
		}
	}
	if err := q.applyLayout(ctx, stream, Layout{Replicas: q.layout.Replicas}); err != nil {
		return nil, err
	}
	return q.js.KeyValue(ctx, wire.NoticeBucket)
}

// createBucket makes the notices' bucket, and returns its stream.
func (q *Queue) createBucket(ctx context.Context) (jetstream.Stream, error) {
	config := jetstream.KeyValueConfig{Bucket: wire.NoticeBucket, Replicas: q.layout.Replicas}
	// A size also reserves room. Without it, batches could fill a small account,
	// and none could leave the stream for want of room for its notice.
	limits := q.accountLimits(ctx, q.layout.Replicas)
	if limits.MaxBytesRequired || limits.MaxStore > 0 {
		config.MaxBytes = noticeBytes
	}
	_, err := q.js.CreateKeyValue(ctx, config)
	if isTooLarge(err) {
		return nil, fmt.Errorf("the NATS account or server has no room for %d MiB (raise its limit): %w", noticeBytes>>20, err)
	}
	if err != nil {
		return nil, err
	}
	return q.js.Stream(ctx, noticeStream)
}

func (q *Queue) prepareStream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := q.js.Stream(ctx, StreamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return q.createStream(ctx)
	}
	if err != nil {
		return nil, err
	}
	config := stream.CachedInfo().Config
	if config.Discard != jetstream.DiscardNew || config.MaxAge != 0 {
		return nil, errors.New(`it could drop batches: give it the discard policy "new" and no maximum age`)
	}
	if err := q.applyLayout(ctx, stream, q.layout); err != nil {
		return nil, err
	}
	return stream, nil
}

// createStream makes the stream with the first of streamSizes that the server
// takes. It has to try, since a client cannot read a server's own limit.
func (q *Queue) createStream(ctx context.Context) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name:      StreamName,
		Subjects:  []string{wire.BatchSubjectPrefix + ">"},
		Retention: jetstream.WorkQueuePolicy,
		Discard:   jetstream.DiscardNew,
		Replicas:  q.layout.Replicas,
	}
	var stream jetstream.Stream
	var err error
	for _, size := range q.layout.streamSizes() {
		config.MaxBytes = size
		stream, err = q.js.CreateStream(ctx, config)
		if !isTooLarge(err) {
			break
		}
	}
	return stream, explainSize(err, config.MaxBytes)
}

// streamSizes returns the sizes that a new stream may have, from the best to the
// worst. Each that is below the default leaves room for the notices in a round limit.
func (l Layout) streamSizes() []int64 {
	if l.MaxBytes != 0 {
		return []int64{l.MaxBytes}
	}
	sizes := []int64{DefaultQueueBytes}
	for room := int64(DefaultQueueBytes / 2); room-noticeBytes >= minQueueBytes; room /= 2 {
		sizes = append(sizes, room-noticeBytes)
	}
	return sizes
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
	if config.MaxBytes != current.Config.MaxBytes {
		return explainSize(err, config.MaxBytes)
	}
	return err
}

// prepareConsumer changes nothing that is right already, so that a reconnection
// does not disturb the other ingesters.
func (q *Queue) prepareConsumer(ctx context.Context, stream jetstream.StreamConfig) (jetstream.Consumer, error) {
	account := q.accountLimits(ctx, cmp.Or(q.layout.Replicas, stream.Replicas))
	wanted := jetstream.ConsumerConfig{
		Durable:   ConsumerName,
		AckPolicy: jetstream.AckExplicitPolicy,
		AckWait:   AckWait,
		// As many as are allowed. Batches in a newer format stay pending, and
		// should not hold up the rest.
		MaxAckPending: lowestLimit(account.MaxAckPending, stream.ConsumerLimits.MaxAckPending),
	}
	consumer, err := q.js.Consumer(ctx, StreamName, ConsumerName)
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	if err == nil {
		current := consumer.CachedInfo().Config
		if consumerMatches(current, wanted) {
			return consumer, nil
		}
		// The limits on requests are the operator's.
		wanted.MaxWaiting = current.MaxWaiting
		wanted.MaxRequestBatch = current.MaxRequestBatch
		wanted.MaxRequestExpires = current.MaxRequestExpires
		wanted.MaxRequestMaxBytes = current.MaxRequestMaxBytes
	}

	consumer, err = q.js.CreateOrUpdateConsumer(ctx, StreamName, wanted)
	if hasCode(err, tooManyPendingCode) {
		// The server's own limit is lower still. With 0, it chooses.
		wanted.MaxAckPending = 0
		return q.js.CreateOrUpdateConsumer(ctx, StreamName, wanted)
	}
	return consumer, err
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
