package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrOutOfReach says that there is no connection, and no word from the server of why not.
var ErrOutOfReach = errors.New("the broker is out of reach")

// Reach returns nil while the server is in reach, and else what is known of why not.
func (q *Queue) Reach() error {
	if q.Connected() {
		return nil
	}
	if err := q.conn.LastError(); err != nil {
		return fmt.Errorf("the broker turns this ingester away: %w", err)
	}
	return ErrOutOfReach
}

// Backlog returns the stream's present state and its limits.
func (q *Queue) Backlog(ctx context.Context) (*jetstream.StreamInfo, error) {
	stream, err := q.js.Stream(ctx, StreamName)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}
