// Package ingest takes batches from NATS into an archive. It validates each one,
// has it saved, tells its sender by a notice, and only then acknowledges it. Its
// sweep seals the sessions that no batch will seal.
//
// Any number of services may share one stream and one store, and any of them
// may take any batch.
package ingest

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// maxInFlight bounds the batches that are taken and not yet answered.
const maxInFlight = 32

// These pauses keep a service that is failing from spinning.
const (
	pauseAfterFailedCheck = 250 * time.Millisecond
	pauseAfterFailedFetch = 100 * time.Millisecond
)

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
	archive    *archive.Archive
	store      *store.Store
	queue      *broker.Queue
	log        *slog.Logger
	metrics    *metrics
	staleAfter time.Duration
	changed    func(id string)

	// noticeTurns lets one goroutine at a time write a session's notice. That only
	// saves retries, since the broker refuses a write that was overtaken.
	noticeTurns [256]sync.Mutex
	// watched is the set of ids that the next sweep looks at.
	watched sync.Map
	// outage says why no batches are being taken. It is nil while they are.
	outage atomic.Pointer[outage]
	// batchFailed says that a batch has failed since the store and the broker
	// were last checked.
	batchFailed atomic.Bool
}

// NewService returns a service that takes no batches until it is run. It becomes
// the archive's listener, so that edits and purges reach the notices too.
func NewService(sessions *archive.Archive, queue *broker.Queue, log *slog.Logger, options Options) *Service {
	s := &Service{
		archive:    sessions,
		store:      sessions.Store(),
		queue:      queue,
		log:        log,
		metrics:    newMetrics(),
		staleAfter: cmp.Or(options.StaleAfter, DefaultStaleAfter),
		changed:    options.Changed,
	}
	if s.changed == nil {
		s.changed = func(string) {}
	}
	s.outage.Store(starting)
	sessions.SetListener(archiveListener{s})
	return s
}

// Run takes batches until ctx ends, and then finishes those that it has taken.
// It outlasts a broker or a disk that fails.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.sweepUntilDone(ctx) })

	// inFlight holds a token for each batch that is taken and not yet answered.
	inFlight := make(chan struct{}, maxInFlight)
	take := func(message jetstream.Msg) {
		inFlight <- struct{}{}
		running.Go(func() {
			s.Handle(context.WithoutCancel(ctx), message)
			<-inFlight
		})
	}

	for {
		problem := s.check(ctx)
		if ctx.Err() != nil {
			break
		}
		s.setOutage(problem)
		if problem != nil {
			sleep(ctx, pauseAfterFailedCheck)
			continue
		}
		if err := s.fetchWhileHealthy(ctx, inFlight, take); err != nil {
			sleep(ctx, pauseAfterFailedFetch)
		}
	}
	s.outage.Store(stopping)
}

// fetchWhileHealthy returns when there is a reason to check the store and the
// broker again: a fetch or a batch has failed, or the connection is a new one.
func (s *Service) fetchWhileHealthy(ctx context.Context, inFlight chan struct{}, take func(jetstream.Msg)) error {
	s.batchFailed.Store(false)
	reconnects := s.queue.Reconnects()
	for ctx.Err() == nil && !s.batchFailed.Load() && s.queue.Reconnects() == reconnects {
		// Wait until there is room. Only this goroutine adds tokens, so the room stays.
		inFlight <- struct{}{}
		<-inFlight

		room := maxInFlight - len(inFlight)
		if err := s.queue.Fetch(ctx, room, take); err != nil {
			return err
		}
	}
	return nil
}

// sleep waits for a time, or until ctx ends.
func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
