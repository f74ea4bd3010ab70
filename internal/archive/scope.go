package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file holds a request to the scope in its context. A session outside that scope has
// the same error as one that does not exist, whether it is whole, damaged or purged.

// hiddenID stands for a session outside the reader's scope. No session can have it as its id.
const hiddenID = "another drive"

// Describe returns a session without reading its samples, whoever's it is. Its error is
// session.ErrNotFound or session.ErrPurged if there is no such session.
func (a *Archive) Describe(id string) (*session.Info, error) {
	if tacho.CheckID(id) != nil {
		return nil, notFound(id)
	}
	summary, err := a.Summary(id)
	if err != nil {
		return nil, err
	}
	if summary != nil {
		return summary.Session, nil
	}
	if err := a.checkNotPurged(id); errors.Is(err, session.ErrPurged) {
		return nil, err
	}
	return nil, notFound(id)
}

// Sees reports whether the context's scope has a driver's sessions.
func (a *Archive) Sees(ctx context.Context, driver string) (bool, error) {
	scope := access.ScopeOf(ctx)
	if !scope.IsLimited() {
		return true, nil
	}
	people, err := a.roster.Current()
	if err != nil {
		return false, err
	}
	return people.Sees(scope, driver), nil
}

// ExistsFor is Exists for a request. To a limited scope, only its own sessions exist, and no other id is offered.
func (a *Archive) ExistsFor(ctx context.Context, id string) error {
	if !access.ScopeOf(ctx).IsLimited() {
		return a.Exists(id)
	}
	driver := "" // A session that cannot be read is nobody's.
	info, err := a.Describe(id)
	if errors.Is(err, blob.ErrUnreachable) {
		return blob.ErrUnreachable // The rest of the error may name a file of the session.
	}
	if err == nil {
		driver = info.Driver
	}
	return a.checkSeen(ctx, id, driver)
}

func (a *Archive) checkSeen(ctx context.Context, id, driver string) error {
	isSeen, err := a.Sees(ctx, driver)
	if err == nil && !isSeen {
		return notFound(id)
	}
	return err
}

// Limit fails unless the context's scope has a session. It changes the description so that
// it names no session outside that scope: a fork of one continues hiddenID.
func (a *Archive) Limit(ctx context.Context, info *session.Info) error {
	if !access.ScopeOf(ctx).IsLimited() {
		return nil
	}
	if err := a.checkSeen(ctx, info.ID, info.Driver); err != nil {
		return err
	}
	shown := func(id string) string {
		if a.ExistsFor(ctx, id) != nil {
			return hiddenID
		}
		return id
	}
	// Other readers share what the description points to.
	if info.Fork != nil {
		info.Fork = &tacho.Fork{ID: shown(info.Fork.ID), T: info.Fork.T}
	}
	info.Origins = slices.Clone(info.Origins)
	for i, id := range info.Origins {
		info.Origins[i] = shown(id)
	}
	return nil
}
