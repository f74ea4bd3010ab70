package broker

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// JetStream keeps a bucket as a stream with these names.
const (
	noticeStream   = "KV_" + wire.NoticeBucket
	noticeSubjects = "$KV." + wire.NoticeBucket + ".>"
)

const (
	// outageMargin covers the time that it takes to notice a dead connection, and
	// clocks that differ a little.
	outageMargin = time.Minute
	// reconnectPollInterval is how often WatchNotices looks for a new connection.
	reconnectPollInterval = 250 * time.Millisecond
	// maxReplayFetch is how many missed notices are fetched at once.
	maxReplayFetch = 1000
)

// UpdateNotice writes a notice by compare-and-set. It calls next after reading
// the old one, and again if another writer came between, so that a notice is
// never replaced by one from an earlier look at the store. The leader makes the
// comparison, so an old one that was read from a replica only costs a try.
func (q *Queue) UpdateNotice(ctx context.Context, key string, next func(old wire.Notice) (wire.Notice, error)) error {
	_, notices, err := q.handles()
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		err := updateNotice(ctx, notices, key, next)
		if !wasOvertaken(err) {
			return err
		}
		// The pause grows, so that a replica can catch up.
		time.Sleep(min(time.Duration(try*try)*5*time.Millisecond, time.Second))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

func wasOvertaken(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch)
}

func updateNotice(
	ctx context.Context, notices jetstream.KeyValue, key string, next func(wire.Notice) (wire.Notice, error),
) error {
	entry, err := notices.Get(ctx, key)
	if err != nil && !errors.Is(err, jetstream.ErrKeyNotFound) {
		return err
	}
	exists := err == nil
	var old wire.Notice
	if exists {
		_ = json.Unmarshal(entry.Value(), &old) // A value that is no notice is as good as none.
	}

	notice, err := next(old)
	if err != nil {
		return err
	}
	value, err := json.Marshal(notice)
	if err != nil {
		return err
	}
	if exists {
		_, err = notices.Update(ctx, key, value, entry.Revision())
	} else {
		_, err = notices.Create(ctx, key, value)
	}
	return err
}

// WatchNotices calls seen with the id of each notice that is written from now
// on, by any ingester. After a reconnection it reads those that it may have
// missed. It is best effort, and may repeat an id.
func (q *Queue) WatchNotices(seen func(id string)) error {
	hear := func(data []byte) {
		var notice wire.Notice
		if err := json.Unmarshal(data, &notice); err == nil {
			seen(notice.ID)
		}
	}
	if _, err := q.conn.Subscribe(noticeSubjects, func(m *nats.Msg) { hear(m.Data) }); err != nil {
		return err
	}
	reconnects := q.Reconnects()
	q.watching.Go(func() { q.replayAfterOutages(reconnects, hear) })
	return nil
}

// replayAfterOutages runs until the queue is closed. reconnects is the count at
// which no notice had been missed.
func (q *Queue) replayAfterOutages(reconnects uint64, hear func([]byte)) {
	heardUntil := time.Now()
	ticks := time.Tick(reconnectPollInterval)
	for {
		select {
		case <-q.lifetime.Done():
			return
		case <-ticks:
		}
		now := time.Now()
		if !q.Connected() {
			continue
		}
		latest := q.Reconnects()
		if latest != reconnects {
			if err := q.replayNotices(heardUntil.Add(-outageMargin), hear); err != nil {
				continue // The next tick tries again.
			}
		}
		reconnects = latest
		heardUntil = now
	}
}

// replayNotices calls hear with each notice that was written since a time.
func (q *Queue) replayNotices(since time.Time, hear func([]byte)) error {
	ctx, cancel := context.WithTimeout(q.lifetime, requestTimeout)
	defer cancel()
	consumer, err := q.js.CreateConsumer(ctx, noticeStream, jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartTimePolicy,
		OptStartTime:      &since,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return err
	}
	left := int(consumer.CachedInfo().NumPending)
	for left > 0 {
		heard, err := q.replaySome(consumer, min(left, maxReplayFetch), hear)
		if err != nil {
			return err
		}
		left -= heard
	}
	return nil
}

// replaySome fetches up to n notices, and returns how many came. None is an error.
func (q *Queue) replaySome(consumer jetstream.Consumer, n int, hear func([]byte)) (int, error) {
	ctx, cancel := context.WithTimeout(q.lifetime, requestTimeout)
	defer cancel()
	fetched, err := consumer.Fetch(requestSize(consumer, n), jetstream.FetchContext(ctx))
	if err != nil {
		return 0, err
	}
	heard := 0
	for message := range fetched.Messages() {
		hear(message.Data())
		heard++
	}
	if heard == 0 {
		return 0, errors.New("no notice came")
	}
	return heard, nil
}
