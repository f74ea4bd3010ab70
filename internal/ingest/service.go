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
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/broker"
	"github.com/tacho-telemetry/tacho/internal/store"
)

const (
	// maxInFlight bounds the batches that are taken and not yet saved.
	maxInFlight = 32
	// maxDecodedBytes bounds the memory of those batches.
	maxDecodedBytes = 96 << 20
	// maxAwaitingNotice bounds the messages that are saved and not yet answered.
	maxAwaitingNotice = 1024
)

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

	// decoding holds a token for each message that is being decoded.
	decoding     chan struct{}
	decodedBytes *semaphore.Weighted
	// awaitingNotice holds a token for each message that is saved and not yet answered.
	awaitingNotice chan struct{}
	turns          noticeTurns

	// watched has the ids that sweeps look at until they are sealed. Each has the
	// time.Time at which this service last wrote its notice, or the zero time.
	watched sync.Map
	hearing hearing

	// failedFetches counts those since the last that worked. Only Run uses it.
	failedFetches int
	// fetchFailure says why fetches keep failing, or is nil.
	fetchFailure atomic.Pointer[error]
	// outage says why no batches are being taken. It is nil while they are.
	outage atomic.Pointer[outage]
	// restartExpectedUntil is the time until which the broker is down on purpose, or nil.
	restartExpectedUntil atomic.Pointer[time.Time]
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

		decoding:       make(chan struct{}, runtime.GOMAXPROCS(0)),
		decodedBytes:   semaphore.NewWeighted(maxDecodedBytes),
		awaitingNotice: make(chan struct{}, maxAwaitingNotice),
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

	// inFlight holds a token for each batch that is taken and not yet saved.
	inFlight := make(chan struct{}, maxInFlight)
	take := func(message jetstream.Msg) {
		inFlight <- struct{}{}
		running.Go(func() {
			s.handle(context.WithoutCancel(ctx), message, func() { <-inFlight })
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

		if err := s.fetch(ctx, maxInFlight-len(inFlight), take); err != nil {
			return err
		}
	}
	return nil
}

// fetch hands up to n batches to take, and notes whether more are waiting.
func (s *Service) fetch(ctx context.Context, n int, take func(jetstream.Msg)) error {
	backlog := false
	err := s.queue.Fetch(ctx, n, func(message jetstream.Msg) {
		metadata, err := message.Metadata()
		backlog = err == nil && metadata.NumPending > 0
		take(message)
	})
	if ctx.Err() != nil {
		return nil
	}
	s.noteFetch(err)
	if err == nil {
		s.hearing.noteAnswer(time.Now(), backlog)
	}
	return err
}

// sleep waits for a time, or until ctx ends.
func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
