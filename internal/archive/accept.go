package archive

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// admitPatience is how long a batch waits for another of its session to be
// admitted. That takes long only while a fork's original is being copied, and once a
// copy has taken this long, no more batches wait for it.
const admitPatience = time.Second

// Accept stores a valid batch in the background, as the message that it was
// decoded from. It keeps the batch, which the caller must not use afterwards.
//
// It calls done once. The error is nil when the batch is durable, whether it was
// stored now or before. The caller then calls Refresh with the trigger.
func (a *Archive) Accept(ctx context.Context, batch *tacho.Batch, message wire.Message, done func(Trigger, error)) {
	if err := a.admit(ctx, batch); err != nil {
		done(IfDue, err)
		return
	}
	id := batch.Session.ID
	file := store.NewBatchFile(batch, message)
	a.store.SaveBatch(file, blob.Create, func(err error) {
		if errors.Is(err, fs.ErrExist) {
			a.acceptAgain(batch, file, done)
			return
		}
		if err != nil {
			done(IfDue, err)
			return
		}
		if header, found := a.noteStored(id, batch.Seq, new(store.HeadOf(batch))); found {
			a.feed(header, savedBatch{batch: batch, checksum: file.Checksum()})
		}
		done(AfterBatch, nil)
	})
}

// acceptAgain is for a batch whose number is already stored.
func (a *Archive) acceptAgain(batch *tacho.Batch, file store.BatchFile, done func(Trigger, error)) {
	id := batch.Session.ID
	replace, err := a.compareWithStored(batch)
	if err != nil {
		done(IfDue, err)
		return
	}
	if !replace {
		a.noteStored(id, batch.Seq, nil)
		done(afterRepeat(batch.Seq), nil)
		return
	}
	// A save's callback must not wait to save to its own path.
	go a.store.SaveBatch(file, blob.Replace, func(err error) {
		a.forget(id)
		done(afterRepeat(batch.Seq), err)
	})
}

// compareWithStored reports whether a batch should take the place of the stored
// one. If not, an error of nil says that the store has all of it.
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
		// A drive that fell silent may since have been given up, with tags.
		return stored.Interrupted && len(batch.Tags) > len(stored.Tags), nil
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
func (a *Archive) admit(ctx context.Context, batch *tacho.Batch) error {
	id := batch.Session.ID
	volume := derive.VolumeOf(batch)
	if err := volume.Check(); err != nil {
		return refused("%v", err)
	}
	if err := a.checkNotPurged(id); err != nil {
		return err
	}

	waitingSince := time.Now()
	if copyBegan, copying := a.copying.Load(id); copying {
		waitingSince = copyBegan.(time.Time)
	}
	patience, cancel := context.WithDeadline(ctx, waitingSince.Add(admitPatience))
	defer cancel()
	unlock, err := a.ledgerLocks.Lock(patience, id)
	if err != nil {
		return ErrBusy
	}
	defer unlock()

	l, err := a.admitByLedger(batch)
	if l == nil && err == nil {
		l, err = a.admitByListing(ctx, batch)
	}
	if err != nil {
		return err
	}
	if err := l.addVolume(batch.Seq, volume); err != nil {
		return refused("%v", err)
	}
	if batch.Last {
		l.open = min(l.open, batch.Seq)
	} else if !l.has(batch.Seq) {
		l.open = max(l.open, batch.Seq+1)
	}
	return nil
}

// admitByLedger returns the session's ledger if that shows that the batch belongs.
// It returns nil if it takes a listing to decide.
func (a *Archive) admitByLedger(batch *tacho.Batch) (*ledger, error) {
	l, found := a.ledgers.Get(batch.Session.ID)
	if !found || batch.Last {
		return nil, nil
	}
	owner := l.header.Sent
	if owner.Drive != batch.Session.Drive || isAnotherRig(batch.Session, owner) {
		return nil, nil
	}
	if l.batches > 0 {
		// The store may have been put back to an earlier state.
		if _, err := a.readHead(owner.ID, l.batches-1); err != nil {
			return nil, nil
		}
	}
	if l.has(batch.Seq) {
		return l, nil // Accept compares it with the stored one.
	}
	beforeEnd, err := a.isBeforeEnd(l, batch.Seq)
	if err != nil || !beforeEnd {
		return nil, err
	}
	return l, nil
}

// admitByListing returns the session's ledger if the batch belongs.
func (a *Archive) admitByListing(ctx context.Context, batch *tacho.Batch) (*ledger, error) {
	id := batch.Session.ID
	inputs, err := a.listInputs(id)
	if err != nil {
		return nil, err
	}
	owner, err := a.claimFor(batch.Session, inputs)
	if err != nil {
		return nil, err
	}
	if err := a.checkBelongs(batch, owner.Session, inputs); err != nil {
		return nil, err
	}
	if len(inputs.Batches) == 0 && owner.Session.Fork != nil {
		if err := a.copyOriginal(ctx, owner.Session); err != nil {
			return nil, err
		}
	}
	if len(inputs.Batches) == 0 {
		if inputs, err = a.giveSeatedDriver(owner, inputs); err != nil {
			return nil, err
		}
	}
	h, err := a.readHeaderWith(owner, inputs)
	if err != nil {
		return nil, err
	}
	return a.updateLedger(h.Header, inputs)
}

func (a *Archive) checkBelongs(batch *tacho.Batch, owner tacho.Session, inputs store.Inputs) error {
	id := batch.Session.ID
	if owner.Drive != batch.Session.Drive {
		return refused("the id %s belongs to another drive: send this one under another id", id)
	}
	if len(inputs.Batches) == 0 {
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

// claimFor returns the claim on sent's id. If there is none, sent claims it.
func (a *Archive) claimFor(sent tacho.Session, inputs store.Inputs) (claim, error) {
	existing, err := a.readClaim(sent.ID, inputs)
	if !blob.IsLost(err) || len(inputs.Batches) > 0 {
		return existing, err
	}
	mode := blob.Create
	if errors.Is(err, blob.ErrDamaged) {
		mode = blob.Replace
	}

	proposed, err := a.newClaim(sent)
	if err != nil {
		return claim{}, err
	}
	err = a.store.SaveClaim(proposed, mode)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return claim{}, err
	}
	// Another drive may have claimed the id first, so the file decides.
	winner, err := a.store.ReadClaim(sent.ID)
	return claim{Claim: winner}, err
}

func (a *Archive) newClaim(sent tacho.Session) (store.Claim, error) {
	if sent.Fork != nil {
		return a.newForkClaim(sent)
	}
	return store.Claim{Session: sent, Rules: a.Rules()}, nil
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
func (a *Archive) checkBeforeEnd(batch *tacho.Batch, inputs store.Inputs) error {
	id := batch.Session.ID
	highest := inputs.Batches[len(inputs.Batches)-1]
	if batch.Seq < highest {
		if endsForGood(store.HeadOf(batch)) {
			return refused("batch %d is marked last, but the session %s has a batch %d", batch.Seq, id, highest)
		}
		return nil
	}

	head, err := a.readHead(id, highest)
	if blob.IsLost(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if endsForGood(head) {
		return refused("the session %s ended with batch %d, so it has no batch %d", id, highest, batch.Seq)
	}
	return nil
}
