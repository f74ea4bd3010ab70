package archive

import (
	"errors"
	"io/fs"
	"strconv"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// Accept stores a valid batch in the background, as the message that it was
// decoded from. It calls done once: with nil when the batch is durable, whether
// it was stored now or before. The caller then calls Refresh with AfterBatch.
func (a *Archive) Accept(batch *tacho.Batch, message wire.Message, done func(error)) {
	if err := a.admit(batch); err != nil {
		done(err)
		return
	}
	a.store.SaveBatch(batch, message, blob.Create, func(err error) {
		if !errors.Is(err, fs.ErrExist) {
			done(err)
			return
		}
		replace, err := a.compareWithStored(batch)
		if !replace {
			done(err)
			return
		}
		// A save's callback must not wait to save to its own path.
		go a.store.SaveBatch(batch, message, blob.Replace, done)
	})
}

// compareWithStored decides about a batch whose number is already stored. It
// reports whether the batch should take the stored one's place. If not, an error
// of nil says that the store has all of it.
func (a *Archive) compareWithStored(batch *tacho.Batch) (replace bool, err error) {
	id := batch.Session.ID
	stored, err := a.store.ReadBatch(id, batch.Seq)
	switch {
	case blob.IsLost(err):
		a.log.Warn("replacing a damaged batch with the one sent again", "error", err)
		return true, nil
	case err != nil:
		return false, err
	case sameSamples(batch, stored):
		return false, nil
	case batch.Interrupted && startsWith(stored, batch):
		// This is a late copy of a batch that was cut off and has since been completed.
		return false, nil
	case stored.Interrupted && startsWith(batch, stored):
		// The sending of a file was cut off, and the file is now sent again.
		return true, nil
	default:
		return false, refused("batch %d of the session %s is stored with other samples: "+
			"send another drive under another id", batch.Seq, id)
	}
}

// admit claims the id for the batch's drive, and checks that the batch belongs.
func (a *Archive) admit(batch *tacho.Batch) error {
	id := batch.Session.ID
	inputs, err := a.inputs(id)
	if err != nil && !errors.Is(err, session.ErrNotFound) {
		return err
	}
	owner, err := a.claimFor(batch.Session, inputs)
	if err != nil {
		return err
	}
	if owner.Drive != batch.Session.Drive {
		return refused("the id %s belongs to another drive: send this one under another id", id)
	}

	if len(inputs.Batches) == 0 {
		if owner.Fork != nil {
			return a.copyOriginal(owner)
		}
		return nil
	}
	if inputs.Has(batch.Seq) {
		return nil // Accept compares it with the stored one.
	}
	if isAnotherRig(batch.Session, owner) {
		return refused("session.driver: the id %s belongs to a drive by another driver: "+
			"send this one under another id", id)
	}
	return a.checkBeforeEnd(batch, inputs)
}

// claimFor returns the drive that owns sent's id. If none does, sent claims it.
func (a *Archive) claimFor(sent tacho.Session, inputs store.Inputs) (tacho.Session, error) {
	existing, err := a.readClaim(sent.ID, inputs)
	if !blob.IsLost(err) || len(inputs.Batches) > 0 {
		return existing.Session, err
	}
	mode := blob.Create
	if errors.Is(err, blob.ErrDamaged) {
		mode = blob.Replace
	}

	proposed, err := a.newClaim(sent)
	if err != nil {
		return tacho.Session{}, err
	}
	err = a.store.SaveClaim(proposed, mode)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return tacho.Session{}, err
	}
	// Another drive may have claimed the id first, so the file decides.
	winner, err := a.store.ReadClaim(sent.ID)
	return winner.Session, err
}

func (a *Archive) newClaim(sent tacho.Session) (store.Claim, error) {
	if sent.Fork != nil {
		return a.newForkClaim(sent)
	}
	return store.Claim{Session: sent, Rules: a.rules}, nil
}

// isAnotherRig reports whether a batch with the owner's token still comes from
// elsewhere. A drive that gives no token has its start time as one, so two rigs
// that start at the same moment share it. Their drivers tell them apart.
func isAnotherRig(sent, owner tacho.Session) bool {
	hasDefaultToken := sent.Drive == strconv.FormatInt(sent.StartedAt.UnixMicro(), 10)
	bothNameDrivers := sent.Driver != "" && owner.Driver != ""
	return hasDefaultToken && bothNameDrivers && sent.Driver != owner.Driver
}

// checkBeforeEnd refuses a new batch that would put one after the drive's last.
// A batch that was cut off does not end a drive for good, since the rest may follow.
func (a *Archive) checkBeforeEnd(batch *tacho.Batch, inputs store.Inputs) error {
	id := batch.Session.ID
	highest := inputs.Batches[len(inputs.Batches)-1]
	if batch.Seq < highest {
		if batch.Last && !batch.Interrupted {
			return refused("batch %d is marked last, but the session %s has a batch %d", batch.Seq, id, highest)
		}
		return nil
	}

	head, err := a.store.ReadHead(id, highest)
	if blob.IsLost(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if head.Last && !head.Interrupted {
		return refused("the session %s ended with batch %d, so it has no batch %d", id, highest, batch.Seq)
	}
	return nil
}
