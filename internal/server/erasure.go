package server

import "context"

// eraseElsewhere erases what the parts beside the archive hold of a person and their sessions.
func (s *Server) eraseElsewhere(ctx context.Context, person string, _ []string) error {
	return s.outbox.Forget(ctx, person)
}
