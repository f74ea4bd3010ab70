package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tacho-telemetry/tacho/internal/broker"
)

// outage is why a service takes no batches.
type outage struct {
	cause cause
	err   error
}

// cause is the kind of an outage. Each is logged once, when it starts.
type cause int

const (
	notRunning cause = iota
	storeFails
	brokerOutOfReach
	brokerRejects
	streamFails
	brokerRestarts
)

const (
	// longestRestart is how long a restart that is on purpose may take before it counts as a failure.
	longestRestart = time.Hour
	// reconnectGrace is how long the service has to find the broker again after one.
	reconnectGrace = 5 * time.Second
)

var (
	starting = &outage{cause: notRunning, err: errors.New("starting")}
	stopping = &outage{cause: notRunning, err: errors.New("shutting down")}
)

// Ready returns nil while batches are being taken and can be stored.
func (s *Service) Ready() error {
	if err := s.queue.Reach(); err != nil {
		return err
	}
	if problem := s.outage.Load(); problem != nil {
		return problem.err
	}
	if failure := s.fetchFailure.Load(); failure != nil {
		return *failure
	}
	return s.store.Blobs().Check()
}

// check tries the store and prepares the broker. It returns nil if both work.
func (s *Service) check(ctx context.Context) *outage {
	storeErr := s.store.Blobs().Check()
	// The stream is prepared even if the store fails, so that samplers can queue their batches.
	brokerProblem := s.prepareBroker(ctx)
	if storeErr != nil {
		return &outage{cause: storeFails, err: storeErr}
	}
	if brokerProblem != nil && s.expectsRestart() {
		brokerProblem.cause = brokerRestarts
	}
	return brokerProblem
}

// ExpectRestart says that the broker will be down on purpose until done is called, which is then not logged as an error.
// done waits a few seconds at most for the connection, so that the next change can be announced.
func (s *Service) ExpectRestart() (done func()) {
	s.restartExpectedUntil.Store(new(time.Now().Add(longestRestart)))
	return func() {
		s.restartExpectedUntil.Store(new(time.Now().Add(reconnectGrace)))
		for s.queue.Reach() != nil && s.expectsRestart() {
			time.Sleep(outagePollInterval)
		}
	}
}

func (s *Service) expectsRestart() bool {
	until := s.restartExpectedUntil.Load()
	return until != nil && time.Now().Before(*until)
}

func (s *Service) prepareBroker(ctx context.Context) *outage {
	err := s.queue.Reach()
	if errors.Is(err, broker.ErrOutOfReach) {
		return &outage{cause: brokerOutOfReach, err: err}
	}
	if err != nil {
		return &outage{cause: brokerRejects, err: err}
	}
	if err := s.queue.Prepare(ctx); err != nil {
		return &outage{cause: streamFails, err: err}
	}
	return nil
}

// setOutage records the latest check, and logs what has changed since the one before.
func (s *Service) setOutage(now *outage) {
	before := s.outage.Swap(now)
	if now == nil {
		if before != nil {
			s.log.Info("taking batches")
		}
		return
	}
	s.hearing.noteOutage()
	switch {
	case before != nil && before.cause == now.cause:
	case now.cause == brokerRestarts:
		s.log.Info("waiting for the broker to restart")
	default:
		s.log.Error("not taking batches", "error", now.err)
	}
}

// noteFetch records how a fetch went. One may fail while a cluster elects a leader,
// so it takes two in a row to make the service unready.
func (s *Service) noteFetch(err error) {
	if err == nil {
		s.failedFetches = 0
		s.fetchFailure.Store(nil)
		return
	}
	s.failedFetches++
	if s.failedFetches < 2 {
		return
	}
	s.hearing.noteOutage()
	if s.expectsRestart() {
		return
	}
	failure := fmt.Errorf("fetching batches: %w", err)
	if s.fetchFailure.Swap(&failure) == nil {
		s.log.Error("not taking batches", "error", failure)
	}
}
