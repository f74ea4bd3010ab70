package ingest

import (
	"context"
	"time"
)

// SweepAfter looks at every session, as a service would that has heard no batch
// for some time since now.
func (s *Service) SweepAfter(ctx context.Context, uptime time.Duration) {
	s.hearing.noteOutage()
	started := time.Now()
	for passed := time.Duration(0); passed <= uptime; passed += time.Second {
		s.hearing.noteAnswer(started.Add(passed), false)
	}
	s.prepareFullSweep()
	s.sweepWatched(ctx)
}
