package archive

import (
	"errors"
	"io/fs"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Condition is what a session still needs, as the sweep sees it.
type Condition int

const (
	// UpToDate is a session that needs nothing.
	UpToDate Condition = iota
	// Outdated is a session whose session.json is behind its inputs or damaged,
	// or one whose purge may have been cut off.
	Outdated
	// ReadyToSeal is a session that is being recorded, and has all its batches.
	ReadyToSeal
	// Waiting is a session that is being recorded, and lacks batches.
	Waiting
	// NoSession is an id that has no batch. Uploads may wait under it.
	NoSession
)

// Inspect returns a session's condition, and changes nothing in the store.
func (a *Archive) Inspect(id string) (Condition, error) {
	inputs, err := a.inputs(id)
	if errors.Is(err, session.ErrNotFound) {
		return NoSession, nil
	}
	if errors.Is(err, session.ErrPurged) {
		return Outdated, nil
	}
	if err != nil {
		return UpToDate, err
	}

	stored, err := a.store.ReadSession(id)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && isResumed(stored, len(inputs.Batches)):
		if a.hasAllBatches(id, inputs) {
			return ReadyToSeal, nil
		}
		return Waiting, nil
	case errors.Is(err, blob.ErrDamaged):
		return Outdated, nil
	case err != nil:
		return UpToDate, err
	case isOutdated(stored, inputs):
		return Outdated, nil
	default:
		a.cache.forget(id) // Another process may have sealed it.
		return UpToDate, nil
	}
}
