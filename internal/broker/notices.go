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

const noticeStream = "KV_" + wire.NoticeBucket

// UpdateNotice writes a notice by compare-and-set. It calls next after reading
// the old one, and again if another writer came between, so that a notice is
// never replaced by one from an earlier look at the store. The leader makes the
// comparison, so an old one that was read from a replica only costs a turn.
func (q *Queue) UpdateNotice(ctx context.Context, key string, next func(old wire.Notice) (wire.Notice, error)) error {
	_, notices, err := q.handles()
	for turn := 0; err == nil; turn++ {
		if err = updateNotice(ctx, notices, key, next); !overtaken(err) {
			break
		}
		time.Sleep(min(time.Duration(5*turn*turn)*time.Millisecond, time.Second)) // for a replica to catch up
		err = ctx.Err()
	}
	return err
}

func overtaken(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch)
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

// outageMargin covers the time it takes to notice a dead connection, and clocks
// that differ a little.
const outageMargin = time.Minute

// WatchNotices calls seen with the id of each notice that is written from now
// on, by any ingester. After a reconnection it reads those that it may have
// missed. It is best effort, and may repeat an id.
func (q *Queue) WatchNotices(seen func(id string)) error {
	hear := func(data []byte) {
		var notice wire.Notice
		if json.Unmarshal(data, &notice) == nil {
			seen(notice.ID)
		}
	}
	if _, err := q.conn.Subscribe("$KV."+wire.NoticeBucket+".>", func(m *nats.Msg) { hear(m.Data) }); err != nil {
		return err
	}
	epoch, heard := q.Reconnects(), time.Now()
	q.watching.Go(func() {
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-q.life.Done():
				return
			case <-tick:
			}
			now, connected, current := time.Now(), q.Connected(), q.Reconnects()
			if connected && (current == epoch || q.replayNotices(heard.Add(-outageMargin), hear) == nil) {
				epoch, heard = current, now
			}
		}
	})
	return nil
}

func (q *Queue) replayNotices(since time.Time, hear func([]byte)) error {
	ctx, cancel := context.WithTimeout(q.life, 5*time.Second)
	defer cancel()
	consumer, err := q.js.CreateConsumer(ctx, noticeStream, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &since,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return err
	}
	for left := consumer.CachedInfo().NumPending; left > 0; {
		if left, err = q.replaySome(consumer, left, hear); err != nil {
			return err
		}
	}
	return nil
}

// replaySome returns how many notices are still to come.
func (q *Queue) replaySome(consumer jetstream.Consumer, left uint64, hear func([]byte)) (uint64, error) {
	ctx, cancel := context.WithTimeout(q.life, 5*time.Second)
	defer cancel()
	fetched, err := consumer.Fetch(int(min(left, 1000)), jetstream.FetchContext(ctx))
	if err != nil {
		return left, err
	}
	err = errors.New("no notice came")
	for m := range fetched.Messages() {
		hear(m.Data())
		left, err = left-1, nil
	}
	return left, err
}
