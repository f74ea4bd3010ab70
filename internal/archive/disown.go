package archive

import (
	"context"
	"errors"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Disown blanks a person's name wherever it is the driver in a session that has since been
// given to somebody else: in its batches, its journal and its claim. No sample and no result
// changes. If a batch cannot be written again, it leaves the rest too, and a census still finds it.
func (a *Archive) Disown(ctx context.Context, id string, person *roster.History) error {
	unlock, err := a.blobs.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	defer a.forget(id)
	inputs, err := a.inputs(id)
	if isGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	h, err := a.readHeader(id, inputs)
	if err != nil || person.Has(h.State().Session.Driver) {
		return err // If it has just been given back to them, it is to be purged instead.
	}

	// The batches go first, since a census reads only the claim and the journal.
	for _, seq := range inputs.Batches {
		err := a.store.RemoveDriver(id, seq, person.Has)
		if blob.IsLost(err) || errors.Is(err, blob.ErrNewer) || errors.Is(err, store.ErrWouldChange) {
			a.log.Warn("a session keeps the name of a person who is being erased", "error", err)
			return nil
		}
		if err != nil {
			return err
		}
	}
	for _, entry := range h.Edits {
		if entry.Driver == nil || !person.Has(*entry.Driver) {
			continue
		}
		entry.Driver = new("")
		if err := a.store.ReplaceEdit(id, entry.N, entry.Edit); err != nil {
			return err
		}
	}
	if h.claim.lost != nil || !person.Has(h.claim.Session.Driver) {
		return nil
	}
	h.claim.Session.Driver = ""
	return a.store.SaveClaim(h.claim.Claim, blob.Replace)
}
