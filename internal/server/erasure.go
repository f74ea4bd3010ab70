package server

import (
	"context"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/broker"
)

// eraseElsewhere erases what the parts beside the archive hold of a person and their sessions.
func (s *Server) eraseElsewhere(ctx context.Context, person string, purged, hidden []string) error {
	if err := s.outbox.Forget(ctx, person); err != nil {
		return fmt.Errorf("the outbox: %w", err)
	}
	if s.broker.embedded == nil {
		return nil // The files of a server that runs elsewhere are out of reach.
	}
	done := s.ingester.ExpectRestart()
	defer done()
	if err := s.broker.embedded.Rewrite(ctx, broker.Drop{Purged: purged, Hidden: hidden}); err != nil {
		return fmt.Errorf("the broker's files: %w", err)
	}
	return nil
}
