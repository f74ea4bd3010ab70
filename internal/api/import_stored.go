package api

// This file adds to an import's answer what the store knows, and the file does not say.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// warnOfTwins names a session that may be the same drive. A file gets another id if it is
// sent with another driver or profile.
func (s *Server) warnOfTwins(ctx context.Context, answer *Import, name string) {
	if answer.Existed || !UserOf(ctx).Role.May(access.View) {
		return
	}
	start := answer.StartedAt.Format(time.RFC3339Nano)
	sameStart := catalog.Query{Filter: catalog.Filter{From: start, To: start, Search: name}, Limit: 100}
	page, err := s.Catalog.List(ctx, sameStart)
	if err != nil {
		return // A drive can be saved while the catalog is out of order.
	}
	for _, row := range page.Items {
		if row["name"] == name && row["duration_s"] == answer.Duration {
			const warning = "The session %s has the same name, start and length. If it is this drive, edit or delete it, or the drive counts twice."
			answer.Warnings = append(answer.Warnings, fmt.Sprintf(warning, row["id"]))
			return
		}
	}
}

// mayLearnDriver reports whether an import names no driver, and its caller may see whose drive it is. A rig's token may not.
func mayLearnDriver(ctx context.Context, answer *Import) bool {
	return roster.Key(answer.Driver) == "" && UserOf(ctx).SeesEverything()
}

// addSeatedDriver says who would get a drive that is not sent yet.
func (s *Server) addSeatedDriver(ctx context.Context, answer *Import, header tacho.Session) error {
	if header.Rig == "" || !mayLearnDriver(ctx, answer) {
		return nil
	}
	person, _, err := s.Archive.Roster().Occupant(header.Rig, header.StartedAt)
	answer.Driver = person.Name
	return err
}

// addWhatIsStored adds what the ingester found out about a drive to what the reading did.
func (s *Server) addWhatIsStored(ctx context.Context, answer *Import) error {
	stored, err := s.Archive.Load(ctx, answer.ID, session.Parts{})
	if err != nil {
		return fmt.Errorf("%s is saved, but cannot be read: %w", answer.ID, err)
	}
	if mayLearnDriver(ctx, answer) {
		answer.Driver = stored.Session.Driver
	}
	for _, warning := range stored.Session.Warnings {
		if !slices.Contains(answer.Warnings, warning) {
			answer.Warnings = append(answer.Warnings, warning)
		}
	}
	return nil
}
