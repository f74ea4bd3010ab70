package outbox

import (
	"context"
	"errors"
	"time"
)

// Note does the watchers' work until none is left. With compare, it starts as after a restart.
func (o *Outbox) Note(ctx context.Context, compare bool) error {
	for _, r := range o.routes {
		w := r.watcher
		if compare {
			if err := w.compare(ctx); err != nil {
				return err
			}
		}
		if err := w.followRoster(); err != nil {
			return err
		}
		for more := true; more; more = len(w.changed) > 0 {
			if err := w.look(ctx); err != nil {
				return err
			}
		}
		for _, err := range w.failed {
			return errors.Join(errors.New("a subject failed"), err)
		}
	}
	return nil
}

// Send does the senders' work, one message at a time, until no message is due.
func (o *Outbox) Send(ctx context.Context) {
	for _, r := range o.routes {
		s := r.sender
		for due := s.due(); len(due) > 0; due = s.due() {
			if s.start(due[0]) {
				s.try(ctx, due[0])
			}
		}
	}
}

// List has the senders look for messages in the store.
func (o *Outbox) List(ctx context.Context) {
	for _, r := range o.routes {
		r.sender.list(ctx)
	}
}

// SetTimeout replaces the time that a receiver has to answer.
func (o *Outbox) SetTimeout(timeout time.Duration) {
	for _, r := range o.routes {
		r.sender.client.Timeout = timeout
	}
}

var Backoff = backoff
