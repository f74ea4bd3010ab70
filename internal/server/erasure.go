package server

import (
	"context"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/broker"
)

// eraseInBroker erases what the embedded broker holds of some sessions.
func (s *Server) eraseInBroker(ctx context.Context, purged, hidden []string) error {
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
