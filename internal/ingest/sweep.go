package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"golang.org/x/sync/errgroup"
)

const (
	// maxSweepInterval is the longest pause between two sweeps.
	maxSweepInterval = 30 * time.Second
	// fullSweepInterval is how often a sweep looks at every session, and not only
	// at those that this service knows to be unsealed.
	fullSweepInterval = time.Hour
	// maxDraftAge is how long a temporary file may lie untouched before it is removed.
	maxDraftAge = time.Hour
	// outagePollInterval is how often a sweep looks whether an outage has ended.
	outagePollInterval = 100 * time.Millisecond
	// maxSweeping is how many sessions are swept at once, so that a long one does
	// not hold up the rest.
	maxSweeping = 8
)

// sweepUntilDone seals what a crash or a silent sampler left unsealed.
func (s *Service) sweepUntilDone(ctx context.Context) {
	interval := min(s.staleAfter/4, maxSweepInterval)
	nextFullSweep := time.Now()
	for ctx.Err() == nil {
		for s.outage.Load() != nil && ctx.Err() == nil {
			sleep(ctx, outagePollInterval)
		}
		if !time.Now().Before(nextFullSweep) {
			nextFullSweep = time.Now().Add(fullSweepInterval)
			s.prepareFullSweep()
		}
		s.sweepWatched(ctx)
		sleep(ctx, interval)
	}
}

// sweepWatched sweeps each watched session, unless it has just had a batch.
func (s *Service) sweepWatched(ctx context.Context) {
	var sweeping errgroup.Group
	sweeping.SetLimit(maxSweeping)
	s.watched.Range(func(id, heard any) bool {
		if time.Since(heard.(time.Time)) > s.staleAfter {
			sweeping.Go(func() error {
				if !s.sweep(ctx, id.(string)) {
					s.watched.CompareAndDelete(id, heard)
				}
				return nil
			})
		}
		return ctx.Err() == nil
	})
	_ = sweeping.Wait() // No sweep returns an error.
}

// prepareFullSweep has the next sweep look at every session, and removes old drafts.
func (s *Service) prepareFullSweep() {
	ids, err := s.store.Sessions()
	if err != nil {
		s.log.Warn("cannot sweep the store", "error", err)
	}
	for _, id := range ids {
		s.watched.LoadOrStore(id, time.Time{})
	}
	if err := s.store.Blobs().RemoveDrafts(time.Now().Add(-maxDraftAge)); err != nil {
		s.log.Warn("cannot remove old temporary files", "error", err)
	}
}

// sweep does what a session needs, and reports whether to keep watching it.
func (s *Service) sweep(ctx context.Context, id string) bool {
	condition, err := s.archive.Inspect(id)
	if err != nil {
		// The next sweep tries a bucket again. Any other failure waits for a full sweep.
		return errors.Is(err, blob.ErrUnreachable)
	}
	switch condition {
	case archive.UpToDate:
		return false
	case archive.NoSession:
		if err := s.archive.ExpireEarly(id, time.Now().Add(-archive.EarlyLifetime)); err != nil {
			s.log.Warn("cannot erase the uploads for a drive that never came", "session", id, "error", err)
		}
		return false
	case archive.Outdated:
		s.announce(ctx, noticeRequest{id: id, trigger: archive.IfDue, onlyIfNew: true})
		return false
	case archive.ReadyToSeal:
		s.announce(ctx, noticeRequest{id: id, trigger: archive.IfDue, onlyIfNew: true})
	case archive.Waiting:
		if s.isSilent(id) {
			s.stopWaiting(ctx, id)
		}
	}
	return true
}

// stopWaiting seals a session that lacks batches. Those may be the ones at which its
// early uploads would have been linked.
func (s *Service) stopWaiting(ctx context.Context, id string) {
	if err := s.archive.AdoptEarly(id); err != nil {
		s.log.Warn("cannot link a session's early uploads", "session", id, "error", err)
	}
	s.announce(ctx, noticeRequest{id: id, trigger: archive.StopWaiting, onlyIfNew: true})
}

// isSilent reports whether a session is known to have had no batch for too long.
func (s *Service) isSilent(id string) bool {
	last, err := s.store.LastWrite(id)
	return err == nil && s.hearing.silenceSince(last) > s.staleAfter
}
