package pages

import (
	"context"

	"github.com/tacho-telemetry/tacho/internal/session"
)

// relatedSessions are the sessions that share samples with one.
type relatedSessions struct {
	// HasOriginal says that the session is a fork, and what it was forked from is still here.
	HasOriginal bool
	// Copies holds the ids of the sessions that have copies of its samples.
	Copies []string
}

func (s *server) relatedTo(ctx context.Context, info *session.Info) (relatedSessions, error) {
	copies, err := s.Catalog.Copies(ctx, info.ID)
	if err != nil {
		return relatedSessions{}, err
	}
	related := relatedSessions{Copies: copies}
	if info.Fork != nil {
		related.HasOriginal = s.Archive.ExistsFor(ctx, info.Fork.ID) == nil
	}
	return related, nil
}
