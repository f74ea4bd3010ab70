package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// maxFetchWait is how long the server may hold a request for batches.
	maxFetchWait = time.Second
	// fetchGrace is how much longer its answer may take. After a second, the
	// library would give up by itself, and report no error.
	fetchGrace = 800 * time.Millisecond
)

var errFetchUnanswered = errors.New("the broker does not answer a request for batches: " +
	"it is stalled, or this user may not ask")

// Fetch hands up to n batches to take as they arrive, for about a second, within
// the consumer's limits. It returns nil if there are none, and when ctx ends. A
// batch that is on its way then comes again after AckWait.
func (q *Queue) Fetch(ctx context.Context, n int, take func(jetstream.Msg)) error {
	consumer, _, err := q.handles()
	if err != nil {
		return err
	}
	wait := maxFetchWait
	if limit := consumer.CachedInfo().Config.MaxRequestExpires; limit > 0 {
		wait = min(wait, limit)
	}
	patience, cancel := context.WithTimeout(ctx, wait+fetchGrace)
	defer cancel()

	// The request names no number of bytes. The consumer's limit on that bounds
	// only what a request names, and a batch that is over it would never come.
	request := jetstream.FetchContext(fetchContext{Context: patience, wait: wait})
	fetched, err := consumer.Fetch(requestSize(consumer, n), request)
	if err != nil {
		return err
	}
	taken := 0
	for message := range fetched.Messages() {
		take(message)
		taken++
	}

	err = fetched.Error()
	switch {
	case ctx.Err() != nil:
		return nil
	case !errors.Is(err, context.DeadlineExceeded):
		return err
	case taken == 0:
		// Even of an empty stream, a server says that the request has expired.
		return errFetchUnanswered
	default:
		return nil
	}
}

// fetchContext shows the library an earlier deadline than the one at which it ends.
// The library takes the request's expiry from the deadline, and by itself leaves
// the answer only a tenth of that time, which a busy machine often misses.
type fetchContext struct {
	context.Context
	wait time.Duration
}

func (c fetchContext) Deadline() (time.Time, bool) {
	return time.Now().Add(c.wait), true
}
