package archive

import (
	"context"
	"errors"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Purge erases a session for good, however damaged it is. Its id can never be
// used again. Purging it a second time finishes a purge that was cut off.
func (a *Archive) Purge(ctx context.Context, id string) error {
	inputs, err := a.inputs(id)
	if err != nil && !errors.Is(err, session.ErrPurged) && !a.hasRefusedBatches(id) && !a.hasEarlyEdits(id) {
		if errors.Is(err, session.ErrNotFound) {
			return a.offerNearest(id, err)
		}
		return err
	}
	// The drive's token is read first, since the listener needs it afterwards.
	drive := ""
	if claim, err := a.readClaim(id, inputs); err == nil {
		drive = claim.Session.Drive
	}

	return a.purge(ctx, id, drive)
}

// PurgeDrive is Purge for a drive of which the store may have nothing yet, as when it is
// only on the wall. drive is its token, or empty if that is not known.
func (a *Archive) PurgeDrive(ctx context.Context, id, drive string) error {
	if err := tacho.CheckID(id); err != nil {
		return invalid("%v", err)
	}
	return a.purge(ctx, id, drive)
}

func (a *Archive) purge(ctx context.Context, id, drive string) error {
	if err := a.erase(id); err != nil {
		// The tombstone may have been written all the same.
		a.listener.Purged(ctx, id, "")
		return err
	}
	if err := a.store.RemoveIdleCatalogs(); err != nil {
		a.log.Warn("a stopped ingester's catalog may still name a purged session: delete it", "error", err)
	}
	a.listener.Purged(ctx, id, drive)
	return nil
}

// hasRefusedBatches reports whether batches are set aside under an id. They may
// be all that the store holds of a drive.
func (a *Archive) hasRefusedBatches(id string) bool {
	if tacho.CheckID(id) != nil {
		return false
	}
	names, err := a.store.Refused(id)
	return err == nil && len(names) > 0
}

func (a *Archive) erase(id string) error {
	unlock, err := a.blobs.Lock(context.Background(), id)
	if err != nil {
		return err
	}
	defer unlock()
	a.forget(id)
	return a.store.Purge(id)
}
