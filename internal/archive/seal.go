package archive

import (
	"errors"
	"io/fs"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// To seal a session is to derive its curves, events and report from its inputs
// (its batches and edits), and to write them to the store. session.json is
// written last, so a session is sealed exactly when it has that file.
//
// A session is first sealed when all its batches are there, or when the sweep
// stops waiting for the rest. It is sealed again whenever it has more inputs than
// session.json counts, as after an edit or a late batch.
//
// The session's lock keeps out other writers on this machine, but no lock spans
// machines. So after each seal the inputs are listed again. If they have changed
// meanwhile, this seal may have written over some files of a later one, and the
// session is sealed once more. Whoever writes last has then seen every input.

// Trigger is why Refresh is called, which decides whether it seals.
type Trigger int

const (
	// IfDue seals a session whose batches are all there, or that has more inputs
	// than when it was sealed.
	IfDue Trigger = iota
	// AfterBatch is IfDue for a caller that has just stored a batch. The batch
	// may have replaced one, which changes no count.
	AfterBatch
	// StopWaiting is IfDue, and also seals a session that still lacks batches.
	StopWaiting
	// rewrite is IfDue, and also seals again a session that looks up to date.
	rewrite
)

// Refresh seals a session if the trigger calls for that, and returns the session
// as it then is. For a session that was purged, it erases whatever is left and
// returns session.ErrPurged.
func (a *Archive) Refresh(id string, trigger Trigger) (*session.Info, error) {
	unlock, err := a.blobs.Lock(id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return a.refreshLocked(id, trigger)
}

// refreshLocked is Refresh for a caller that holds the session's lock.
func (a *Archive) refreshLocked(id string, trigger Trigger) (*session.Info, error) {
	inputs, err := a.inputsOrErase(id)
	if err != nil {
		return nil, err
	}
	for {
		current, due, err := a.checkDue(id, inputs, trigger)
		if err != nil || !due {
			return current, err
		}
		sealed, written, err := a.seal(id, inputs, current)
		if err != nil || !written {
			return sealed, err
		}

		latest, err := a.inputsOrErase(id)
		if err != nil {
			return nil, err
		}
		if latest.Same(inputs) {
			return sealed, nil
		}
		inputs = latest
		trigger = rewrite
	}
}

// inputsOrErase is inputs. For a purged session it also erases what is left,
// such as a file that was being written while the purge ran.
func (a *Archive) inputsOrErase(id string) (store.Inputs, error) {
	inputs, err := a.inputs(id)
	if errors.Is(err, session.ErrPurged) {
		a.forgetProgress(id)
		if err := a.store.Purge(id); err != nil {
			return store.Inputs{}, err
		}
	}
	return inputs, err
}

// checkDue reports whether a session should be sealed now. If not, current
// describes the session. If so, current is its session.json, or nil if it has
// none that can be read.
func (a *Archive) checkDue(id string, inputs store.Inputs, trigger Trigger) (current *session.Info, due bool, err error) {
	stored, err := a.store.ReadSession(id)
	if errors.Is(err, fs.ErrNotExist) {
		return a.checkFirstSealDue(id, inputs, trigger)
	}
	if errors.Is(err, blob.ErrDamaged) {
		return nil, true, nil
	}
	if err != nil {
		return nil, false, err
	}

	a.forgetProgress(id)
	if trigger == rewrite || isOutdated(stored, inputs) {
		return stored, true, nil
	}
	if trigger == AfterBatch {
		due, err = a.repeatNeedsSeal(stored)
		if err != nil {
			return nil, false, err
		}
	}
	return stored, due, nil
}

// checkFirstSealDue is checkDue for a session that has never been sealed.
func (a *Archive) checkFirstSealDue(id string, inputs store.Inputs, trigger Trigger) (*session.Info, bool, error) {
	if trigger == StopWaiting {
		return nil, true, nil
	}
	info, allThere, err := a.describeUnsealed(id, inputs)
	if err != nil {
		return nil, false, err
	}
	if allThere {
		return nil, true, nil
	}
	return info, false, nil
}

// repeatNeedsSeal reports whether a batch that session.json already counts calls
// for another seal.
func (a *Archive) repeatNeedsSeal(stored *session.Info) (bool, error) {
	if stored.DriveStatus() == tacho.Interrupted {
		// The batch may have replaced one that was cut off.
		return true, nil
	}
	if !a.blobs.Shared() {
		return false, nil
	}
	// The batch may have come again because an ingester on another machine died,
	// perhaps just after it wrote an older file over a newer result.
	_, err := a.store.ReadResult(stored, session.Everything)
	if blob.IsLost(err) {
		return true, nil
	}
	return false, err
}

// seal derives a session and writes its files. previous is its session.json, or
// nil. If inputs have been lost since then, seal writes nothing and returns previous.
func (a *Archive) seal(id string, inputs store.Inputs, previous *session.Info) (info *session.Info, written bool, err error) {
	a.forgetProgress(id)
	began := time.Now()
	result, err := a.deriveStored(id, inputs, true)
	if err != nil {
		return nil, false, err
	}
	info = result.Session
	if previous != nil && isWorse(info, previous) {
		return previous, false, nil
	}
	if err := a.store.WriteResult(result); err != nil {
		return nil, false, err
	}

	a.metrics.noteSeal(result, time.Since(began))
	if previous == nil {
		a.metrics.noteFirstSeal(info)
	}
	a.log.Info("sealed", "session", id, "status", info.Status, "samples", info.Samples, "revision", info.Revision)
	return info, true, nil
}

// isOutdated reports whether a sealed session now has more to be built from. One
// that was sealed without some damaged file always may, since the file may have
// been repaired.
func isOutdated(sealed *session.Info, inputs store.Inputs) bool {
	if hasLostInputs(sealed, inputs.Counts()) {
		return false
	}
	return inputs.Counts() != sealed.Inputs || len(sealed.Damaged) > 0
}

// hasLostInputs reports whether a sealed session has fewer inputs than it was built from.
func hasLostInputs(sealed *session.Info, now session.Counts) bool {
	return now.Batches < sealed.Inputs.Batches || now.Edits < sealed.Inputs.Edits
}

// isWorse reports whether fresh lacks inputs that sealed was built from. Then
// sealed is the best record there is, and must stay.
func isWorse(fresh, sealed *session.Info) bool {
	return hasLostInputs(sealed, fresh.Inputs) || len(fresh.Damaged) > len(sealed.Damaged)
}
