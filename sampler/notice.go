package sampler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

// A notice is the ingester's account of what it has saved of one drive. It is kept
// in a key-value bucket of the broker's.

const (
	// noticeSubjectPrefix begins the subject that a notice is written to.
	noticeSubjectPrefix = "$KV." + wire.NoticeBucket + "."
	noticeTimeout       = 3 * time.Second
)

// notice is a wire.Notice as it was read from the bucket. The zero value stands
// for a drive that has none.
type notice struct {
	wire.Notice
	version noticeVersion
}

// noticeVersion tells one writing of a notice from another.
type noticeVersion struct {
	revision uint64 // the bucket's count of writes
	written  int64  // by the broker's clock, in nanoseconds since 1970
}

// follows reports whether v was written after old. A replica that lags can give an
// earlier notice. Either field may show that v is later: a broker that lost its
// disk counts from 1 again, and a new leader's clock may be behind.
func (v noticeVersion) follows(old noticeVersion) bool {
	if v == (noticeVersion{}) {
		return false
	}
	return v.revision > old.revision || v.written > old.written
}

// watchNotice calls heard when a drive's notice is being written. It is best
// effort: if the subscription fails, polling finds the notice.
func (l *link) watchNotice(id, drive string, heard func()) (stop func()) {
	subject := noticeSubjectPrefix + wire.NoticeKey(id, drive)
	sub, err := l.conn.Subscribe(subject, func(*nats.Msg) { heard() })
	if err != nil {
		return func() {}
	}
	return func() {
		_ = sub.Unsubscribe() // fails only if the connection is closed
	}
}

// readNotice returns a drive's notice, or the zero value if it has none.
func (l *link) readNotice(ctx context.Context, id, drive string) (notice, error) {
	var n notice
	err := l.request(ctx, noticeTimeout, func(ctx context.Context) error {
		var err error
		n, err = l.getNotice(ctx, wire.NoticeKey(id, drive))
		return err
	})
	return n, err
}

func (l *link) getNotice(ctx context.Context, key string) (notice, error) {
	bucket, err := l.noticeBucket(ctx)
	if err != nil {
		return notice{}, err
	}
	entry, err := bucket.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return notice{}, nil
	}
	if err != nil {
		return notice{}, fmt.Errorf("the broker did not give the notice: %w", err)
	}

	n := notice{version: noticeVersion{revision: entry.Revision(), written: entry.Created().UnixNano()}}
	if err := json.Unmarshal(entry.Value(), &n.Notice); err != nil {
		return notice{}, err
	}
	return n, nil
}

// noticeBucket returns the bucket of notices, which it asks the broker for only
// until it has been found.
func (l *link) noticeBucket(ctx context.Context) (jetstream.KeyValue, error) {
	l.mu.Lock()
	bucket := l.notices
	l.mu.Unlock()
	if bucket != nil {
		return bucket, nil
	}

	bucket, err := l.js.KeyValue(ctx, wire.NoticeBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, nats.ErrNoResponders) {
		return nil, errNoIngester
	}
	if err != nil {
		return nil, fmt.Errorf("the broker did not give the notices: %w", err)
	}
	l.mu.Lock()
	l.notices = bucket
	l.mu.Unlock()
	return bucket, nil
}
