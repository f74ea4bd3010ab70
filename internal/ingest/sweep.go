package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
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
)

// sweepUntilDone seals what a crash or a silent sampler left unsealed.
func (s *Service) sweepUntilDone(ctx context.Context) {
	interval := min(s.staleAfter/4, maxSweepInterval)
	nextFullSweep := time.Now()
	for ctx.Err() == nil {
		// Silence means nothing while batches cannot get in.
		for s.outage.Load() != nil && ctx.Err() == nil {
			sleep(ctx, outagePollInterval)
		}
		if !time.Now().Before(nextFullSweep) {
			nextFullSweep = time.Now().Add(fullSweepInterval)
			s.prepareFullSweep()
		}
		s.watched.Range(func(id, _ any) bool {
			s.sweep(ctx, id.(string))
			return ctx.Err() == nil
		})
		sleep(ctx, interval)
	}
}

// prepareFullSweep has the next sweep look at every session, and removes old drafts.
func (s *Service) prepareFullSweep() {
	ids, err := s.store.Sessions()
	if err != nil {
		s.log.Warn("cannot sweep the store", "error", err)
	}
	for _, id := range ids {
		s.watch(id)
	}
	if err := s.store.Blobs().RemoveDrafts(time.Now().Add(-maxDraftAge)); err != nil {
		s.log.Warn("cannot remove old temporary files", "error", err)
	}
}

// watch has the sweep look at a session until it is sealed.
func (s *Service) watch(id string) {
	s.watched.Store(id, nil)
}

func (s *Service) sweep(ctx context.Context, id string) {
	condition, err := s.archive.Inspect(id)
	if errors.Is(err, blob.ErrUnreachable) {
		return // The next sweep tries again.
	}
	if err != nil {
		s.watched.Delete(id) // The next full sweep tries again.
		return
	}
	switch condition {
	case archive.UpToDate:
		s.watched.Delete(id)
	case archive.Outdated:
		s.watched.Delete(id)
		s.announce(ctx, id, archive.IfDue)
	case archive.ReadyToSeal:
		s.announce(ctx, id, archive.IfDue)
	case archive.Waiting:
		if s.isSilent(id) {
			s.announce(ctx, id, archive.StopWaiting)
		}
	}
}

// isSilent reports whether a session is known to have had no batch for too long.
func (s *Service) isSilent(id string) bool {
	last, err := s.store.LastWrite(id)
	return err == nil && time.Since(last) > s.staleAfter
}
