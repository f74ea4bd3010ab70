package archive

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// To seal a session is to derive its curves, events and report from its inputs
// (its batches and edits), and to write them to the store. session.json is written
// last. It has the digests of the other files, and counts the inputs.
//
// A session is first sealed when all its batches are there, or when the sweep stops
// waiting for the rest. If more batches come after that, the session is resumed: it
// shows as recording, and is sealed again in the same two cases. An edit (edit.go)
// and a reader who finds a damaged file (load.go) write the result that they have
// derived themselves, through writeAndCheck.
//
// The session's lock usually keeps other writers away, but it does not span
// machines, and a frozen process is not waited for. So after each write the inputs
// are listed again. If they have changed meanwhile, this write may have gone over
// some files of a later one, and the session is sealed once more. Whoever writes last
// has then seen every input. If that writer dies first, its batch comes again, and
// the digests show what it left wrong. They show it to any reader too.

// Refresh seals a session if the trigger calls for that, and returns the session
// as it then is. For a session that was purged, it erases whatever is left and
// returns session.ErrPurged.
func (a *Archive) Refresh(ctx context.Context, id string, trigger Trigger) (*session.Info, error) {
	if trigger.afterBatch {
		info, err := a.describeByLedger(id, trigger)
		if info != nil || err != nil {
			return info, err
		}
	}
	unlock, err := a.blobs.Lock(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return a.refreshLocked(ctx, id, trigger)
}

// describeByLedger describes a session if its ledger shows that no seal is due.
// It returns nil if it takes a listing to decide.
func (a *Archive) describeByLedger(id string, trigger Trigger) (*session.Info, error) {
	if _, found := a.ledgers.Get(id); !found {
		return nil, nil
	}
	purged, err := a.store.Purged(id)
	if err != nil || purged {
		return nil, err
	}

	defer a.ledgerLocks.Hold(id)()
	l, found := a.ledgers.Get(id)
	if !found || l.count() == 0 {
		return nil, nil
	}
	if ok, err := a.readNewEdits(l); !ok {
		return nil, err
	}
	progress, allThere, err := a.describeProgress(l)
	if err != nil {
		return nil, err
	}

	stored, err := a.store.ReadSession(id)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && isResumed(stored, l.count()):
		if allThere {
			return nil, nil
		}
		return progress, nil
	case errors.Is(err, blob.ErrUnreachable):
		return nil, err
	case err == nil && stored.Inputs == progress.Inputs && len(stored.Damaged) == 0 && !repeatsLast(trigger, stored):
		a.cache.forget(id)
		return stored, nil
	default:
		return nil, nil
	}
}

// refreshLocked is Refresh for a caller that holds the session's lock.
func (a *Archive) refreshLocked(ctx context.Context, id string, trigger Trigger) (*session.Info, error) {
	inputs, err := a.inputsOrErase(id)
	if err != nil {
		return nil, err
	}
	for {
		need, err := a.checkNeed(id, inputs, trigger)
		if err != nil || !need.seal {
			return need.current, err
		}
		sealed, written, err := a.seal(ctx, id, &inputs, need.previous)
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

// writeAndCheck writes a result that was derived from some inputs. If those are no
// longer the latest, it seals the session again. The caller holds the session's lock.
func (a *Archive) writeAndCheck(ctx context.Context, inputs store.Inputs, files store.Encoded) error {
	id := files.Session.ID
	if err := a.store.WriteResult(files); err != nil {
		return err
	}
	latest, err := a.inputsOrErase(id)
	if err != nil || latest.Same(inputs) {
		return err
	}
	_, err = a.refreshLocked(ctx, id, rewrite)
	return err
}

// inputsOrErase is inputs. For a purged session it also erases what is left,
// such as a file that was being written while the purge ran.
func (a *Archive) inputsOrErase(id string) (store.Inputs, error) {
	inputs, err := a.inputs(id)
	if errors.Is(err, session.ErrPurged) {
		a.forget(id)
		if err := a.store.Purge(id); err != nil {
			return store.Inputs{}, err
		}
	}
	return inputs, err
}

// need says whether a session should be sealed now.
type need struct {
	seal bool
	// current describes a session that should not be.
	current *session.Info
	// previous is the session.json of one that should, or nil if none can be read.
	previous *session.Info
}

func (a *Archive) checkNeed(id string, inputs store.Inputs, trigger Trigger) (need, error) {
	stored, err := a.store.ReadSession(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return a.checkNeedWhileRecording(id, inputs, trigger, nil)
	case errors.Is(err, blob.ErrDamaged):
		return need{seal: true}, nil
	case err != nil:
		return need{}, err
	case isResumed(stored, len(inputs.Batches)):
		return a.checkNeedWhileRecording(id, inputs, trigger, stored)
	case trigger.rewrite || isOutdated(stored, inputs):
		return need{seal: true, previous: stored}, nil
	case repeatsLast(trigger, stored):
		return a.checkNeedAfterRepeat(stored)
	default:
		a.cache.forget(id)
		return need{current: stored}, nil
	}
}

// checkNeedWhileRecording is for a session that has never been sealed, or is resumed.
func (a *Archive) checkNeedWhileRecording(
	id string, inputs store.Inputs, trigger Trigger, previous *session.Info,
) (need, error) {
	if trigger.stopWaiting {
		return need{seal: true, previous: previous}, nil
	}
	progress, allThere, err := a.describeUnsealed(id, inputs)
	if err != nil {
		return need{}, err
	}
	if allThere {
		return need{seal: true, previous: previous}, nil
	}
	return need{current: progress}, nil
}

// repeatsLast reports whether the batch that came again may be the one that a
// session was sealed after. A sampler that gets no answer always sends that one.
func repeatsLast(trigger Trigger, stored *session.Info) bool {
	return trigger.isRepeat && trigger.repeatedSeq >= stored.Batches-1
}

// checkNeedAfterRepeat is for a session whose inputs are all counted in session.json.
func (a *Archive) checkNeedAfterRepeat(stored *session.Info) (need, error) {
	if stored.DriveStatus() == tacho.Interrupted {
		// The batch may have replaced one that was cut off.
		return need{seal: true, previous: stored}, nil
	}
	// Another ingester may have died just after it wrote an older file over a newer result.
	err := a.store.CheckDigests(stored)
	if !blob.IsLost(err) {
		return need{current: stored}, err
	}
	if err := a.store.CheckReplaceable(stored); errors.Is(err, blob.ErrNewer) {
		return need{current: stored}, nil
	}
	return need{seal: true, previous: stored}, nil
}

// seal derives a session and writes its files. It may bring inputs up to date.
// If the result is worse than previous, it writes nothing and returns previous.
func (a *Archive) seal(
	ctx context.Context, id string, inputs *store.Inputs, previous *session.Info,
) (info *session.Info, written bool, err error) {
	began := time.Now()
	a.lastSeal.Store(began.UnixMilli())
	h, err := a.readHeader(id, *inputs)
	if err != nil {
		return nil, false, err
	}
	j := &job{header: h.Header, inputs: *inputs, lanes: a.sealing, sealed: true, previous: previous}
	out, err := a.derive(ctx, j)
	if err != nil {
		return nil, false, err
	}
	*inputs = j.inputs
	info = out.files.Session
	// A resumed session is always written. If it lacks a damaged batch, that is how its
	// sampler comes to hear of it and send it again.
	if previous != nil && !isResumed(previous, len(inputs.Batches)) && isWorse(info, previous) {
		return previous, false, nil
	}
	a.metrics.noteErrors(out.result)
	if err := a.store.WriteResult(out.files); err != nil {
		return nil, false, err
	}

	a.metrics.noteSeal(info, previous == nil, time.Since(began))
	a.log.Info("sealed", "session", id, "status", info.Status, "samples", info.Samples, "revision", info.Revision)
	return info, true, nil
}

// isResumed reports whether a session that was sealed as interrupted has had more
// batches since. Its session.json then stands for nothing until it is sealed again.
func isResumed(sealed *session.Info, batches int) bool {
	return sealed.DriveStatus() == tacho.Interrupted && batches > sealed.Inputs.Batches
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

// isWorse reports whether fresh lacks something that sealed has. Then sealed is the
// best record there is, and must stay.
func isWorse(fresh, sealed *session.Info) bool {
	if hasLostInputs(sealed, fresh.Inputs) || len(fresh.Damaged) > len(sealed.Damaged) {
		return true
	}
	if fresh.Inputs.Batches > sealed.Inputs.Batches || sealed.Derivation.Failed {
		return false
	}
	// The batches are the same. A session from an earlier release may be over a limit of today's.
	isCutShort := fresh.Samples < sealed.Samples || (fresh.Error != "" && sealed.DriveStatus() == tacho.Complete)
	return isCutShort || fresh.Derivation.Failed
}
