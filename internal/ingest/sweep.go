package ingest

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// fullSweepEvery is how often every session is looked at, and not only those
// that this service knows to be unsealed.
const fullSweepEvery = time.Hour

// sweepUntil seals what a crash or a silent sampler left unsealed.
func (s *Service) sweepUntil(ctx context.Context) {
	for full := time.Now(); ctx.Err() == nil; sleep(ctx, min(s.staleAfter/4, 30*time.Second)) {
		// Silence means nothing while batches cannot get in.
		for *s.trouble.Load() != nil && ctx.Err() == nil {
			sleep(ctx, 100*time.Millisecond)
		}
		if now := time.Now(); !now.Before(full) {
			full = now.Add(fullSweepEvery)
			ids, err := s.store.Sessions()
			if err = errors.Join(err, s.store.Blobs().RemoveDrafts(now.Add(-time.Hour))); err != nil {
				s.log.Warn("cannot sweep the store", "error", err)
			}
			for _, id := range ids {
				s.unsealed.Store(id, nil)
			}
		}
		s.unsealed.Range(func(id, _ any) bool {
			s.sweep(ctx, id.(string))
			return ctx.Err() == nil
		})
	}
}

func (s *Service) watch(info *session.Info) {
	if info.Files == nil {
		s.unsealed.Store(info.ID, nil)
	}
}

func (s *Service) sweep(ctx context.Context, id string) {
	in, err := s.inputs(id)
	if errors.Is(err, blob.ErrUnreachable) {
		return // until the next sweep
	} else if err != nil {
		if s.unsealed.Delete(id); errors.Is(err, session.ErrPurged) {
			s.announce(ctx, id, whenDue)
		}
		return
	}
	info, err := s.store.ReadSession(id)
	if errors.Is(err, blob.ErrUnreachable) {
		return
	} else if !errors.Is(err, fs.ErrNotExist) {
		if s.unsealed.Delete(id); blob.IsLost(err) || err == nil && stale(info, in) {
			s.announce(ctx, id, whenDue)
		}
		return
	}
	last, err := s.store.LastWrite(id)
	if _, whole, _ := s.recording(id, in); whole || err == nil && time.Since(last) > s.staleAfter {
		s.announce(ctx, id, giveUp)
	}
}
