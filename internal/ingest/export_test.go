package ingest

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// Handle lets a test deliver one message, and see exactly when it is answered.
func (s *Service) Handle(ctx context.Context, m jetstream.Msg) { s.handle(ctx, m) }
