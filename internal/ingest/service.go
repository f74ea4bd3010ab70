package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// maxInFlight bounds the batches that are taken and not yet acknowledged.
const maxInFlight = 32

// originalTries gives the session that a fork names three seconds to arrive.
const originalTries = 3

// DefaultStaleAfter is how long a session may be silent before it is sealed.
const DefaultStaleAfter = 10 * time.Minute

// Options adjusts a Service.
type Options struct {
	// StaleAfter replaces DefaultStaleAfter.
	StaleAfter time.Duration
	// Changed, if set, hears of each session that this service may have changed.
	Changed func(id string)
}

// Service takes batches from a queue into an archive.
type Service struct {
	*Archive
	queue      *broker.Queue
	staleAfter time.Duration
	changed    func(id string)

	turns    [256]sync.Mutex
	unsealed sync.Map              // the ids that the sweep keeps an eye on
	trouble  atomic.Pointer[error] // why no batches are being taken
	suspect  atomic.Bool           // a batch has failed since the last check
}

func stripe(id string) uint8 { return uint8(crc32.ChecksumIEEE([]byte(id))) }

// NewService returns a service that does nothing until it is run.
func NewService(a *Archive, q *broker.Queue, o Options) *Service {
	s := &Service{Archive: a, queue: q, staleAfter: cmp.Or(o.StaleAfter, DefaultStaleAfter), changed: o.Changed}
	if s.changed == nil {
		s.changed = func(string) {}
	}
	s.trouble.Store(new(errors.New("starting")))
	return s
}

// Ready reports whether batches are being taken and can be stored.
func (s *Service) Ready() error {
	if err := cmp.Or(s.queue.Reach(), *s.trouble.Load()); err != nil {
		return err
	}
	return s.store.Blobs().Check()
}

// Run takes batches until ctx ends, and then finishes those that it has taken.
// It outlasts a broker or a disk that fails.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.sweepUntil(ctx) })
	slots := make(chan struct{}, maxInFlight)
	for ctx.Err() == nil {
		err := cmp.Or(s.store.Blobs().Check(), s.queue.Reach(), s.queue.Prepare(ctx))
		if ctx.Err() != nil {
			break
		}
		if s.setTrouble(err); err != nil {
			sleep(ctx, 250*time.Millisecond)
			continue
		}
		s.suspect.Store(false)
		for epoch := s.queue.Reconnects(); err == nil && ctx.Err() == nil && !s.suspect.Load() && epoch == s.queue.Reconnects(); {
			slots <- struct{}{} // wait for room; only this loop fills slots
			<-slots
			err = s.queue.Fetch(ctx, maxInFlight-len(slots), func(m jetstream.Msg) {
				slots <- struct{}{}
				running.Go(func() {
					s.handle(context.WithoutCancel(ctx), m)
					<-slots
				})
			})
		}
		if err != nil {
			sleep(ctx, 100*time.Millisecond)
		}
	}
	s.trouble.Store(new(errors.New("shutting down")))
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (s *Service) setTrouble(err error) {
	switch before := *s.trouble.Swap(&err); {
	case err == nil && before != nil:
		s.log.Info("taking batches")
	case err != nil && (before == nil || firstClause(before) != firstClause(err)):
		s.log.Error("not taking batches", "error", err)
	}
}

func firstClause(err error) string {
	clause, _, _ := strings.Cut(err.Error(), ":")
	return clause
}

// handle returns when the message has been acknowledged or handed back.
func (s *Service) handle(ctx context.Context, m jetstream.Msg) {
	finished := make(chan struct{})
	go s.receive(ctx, m, func(err error) {
		defer close(finished)
		// An answer that is lost only makes the broker deliver the batch again.
		if _, newer := errors.AsType[*wire.NewerFormatError](err); newer || errors.Is(err, blob.ErrNewer) {
			s.log.Warn("leaving a batch in the stream", "subject", m.Subject(), "error", err)
			_ = m.NakWithDelay(time.Minute)
		} else if err != nil {
			s.log.Error("a batch is not saved, and will come again", "subject", m.Subject(), "error", err)
			s.metrics.batches.WithLabelValues(resultFailed).Inc()
			s.suspect.Store(true)
			_ = m.NakWithDelay(retryDelay(m))
		} else {
			_ = m.Ack()
		}
	})
	for {
		select {
		case <-finished:
			return
		case <-time.After(broker.AckWait / 3):
			_ = m.InProgress()
		}
	}
}

// retryDelay grows, so that a batch that keeps failing does not crowd the rest.
func retryDelay(m jetstream.Msg) time.Duration {
	return time.Duration(min(deliveries(m), 30)) * time.Second
}

func deliveries(m jetstream.Msg) uint64 {
	if meta, err := m.Metadata(); err == nil {
		return meta.NumDelivered
	}
	return 1
}

// receive does all that one message calls for, and then calls done. With nil,
// the message may be acknowledged: for a batch that is saved, that happens in
// the save's completion callback, after any seal and the notice.
func (s *Service) receive(ctx context.Context, m jetstream.Msg, done func(error)) {
	id := strings.TrimPrefix(m.Subject(), wire.BatchSubjectPrefix)
	message, headerErr := wire.Parse(m.Headers(), m.Data())
	b, err := message.Decode()
	if _, newer := errors.AsType[*wire.NewerFormatError](err); newer {
		done(err)
		return
	}
	if err = cmp.Or(headerErr, err); err == nil && b.Session.ID != id {
		err = fmt.Errorf("session.id: %q is not the id in the subject", b.Session.ID)
	}
	if err != nil {
		done(s.refuse(ctx, m, id, b.Session.Drive, &rejected{err, min(max(b.Seq, 0), tacho.MaxSeq), true}))
		return
	}
	drive, seq, began := b.Session.Drive, b.Seq, time.Now()
	s.accept(b, message, func(err error) {
		if err == nil {
			s.metrics.save.Observe(time.Since(began).Seconds())
			s.metrics.batches.WithLabelValues(resultSaved).Inc()
		}
		if _, refused := errors.AsType[refusal](err); refused || errors.Is(err, errNoOriginal) && deliveries(m) >= originalTries {
			err = s.refuse(ctx, m, id, drive, &rejected{reason: err, seq: seq})
		} else if err == nil || errors.Is(err, session.ErrPurged) {
			err = s.notify(ctx, id, drive, afterBatch, nil)
		}
		done(err)
	})
}

// refuse sets a message aside and tells its sender why.
func (s *Service) refuse(ctx context.Context, m jetstream.Msg, id, drive string, r *rejected) error {
	reason := r.reason
	s.metrics.batches.WithLabelValues(resultRefused).Inc()
	s.log.Warn("refused a batch", "subject", m.Subject(), "reason", reason)
	err := s.store.KeepRefused(id, store.Refusal{At: time.Now().UTC(), Reason: reason.Error(), Subject: m.Subject(), Header: m.Headers(), Body: m.Data()})
	if err != nil {
		return err
	}
	if tacho.CheckDrive(drive) != nil {
		drive = wire.UnknownDrive
	}
	if tacho.CheckDrive(id) != nil {
		return nil // no key can name such an id
	}
	return s.notify(ctx, id, drive, whenDue, r)
}
