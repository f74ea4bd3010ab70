package archive

import (
	"errors"
	"io/fs"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// progress is how far an unsealed session's batches reach with none missing.
type progress struct {
	batches int
	samples int
	// ended says that the last of those batches is the drive's last.
	ended bool
}

// describeUnsealed describes a session from the heads of its batches, without
// decoding any. It reports whether the batches are all there.
func (a *Archive) describeUnsealed(id string, inputs store.Inputs) (info *session.Info, allThere bool, err error) {
	h, err := a.readHeader(id, inputs)
	if err != nil {
		return nil, false, err
	}
	reached, err := a.advanceProgress(id, inputs)
	if err != nil {
		return nil, false, err
	}
	info = h.Describe(tacho.Recording)
	info.Batches = reached.batches
	info.Samples = reached.samples
	return info, reached.ended, nil
}

// advanceProgress reads the heads of the batches that are new since it last ran.
func (a *Archive) advanceProgress(id string, inputs store.Inputs) (progress, error) {
	a.mu.Lock()
	reached := a.progress[id]
	a.mu.Unlock()
	if !inputs.HasFirst(reached.batches) {
		reached = progress{} // A file has gone, so count again from the start.
	}

	for !reached.ended && inputs.Has(reached.batches) {
		head, err := a.store.ReadHead(id, reached.batches)
		if blob.IsLost(err) {
			break // The batch is not counted, so its sampler sends it again.
		}
		if err != nil {
			return progress{}, err
		}
		reached.batches++
		reached.samples += head.Samples
		reached.ended = head.Last
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.progress[id] = reached
	return reached, nil
}

func (a *Archive) forgetProgress(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.progress, id)
}

// Condition is what a session still needs, as the sweep sees it.
type Condition int

const (
	// UpToDate is a session that needs nothing, or no session at all.
	UpToDate Condition = iota
	// Outdated is a session whose session.json is behind its inputs or damaged,
	// or one whose purge may have been cut off.
	Outdated
	// ReadyToSeal is a session that has all its batches, and is not sealed.
	ReadyToSeal
	// Waiting is a session that lacks batches, and is not sealed.
	Waiting
)

// Inspect returns a session's condition, and changes nothing.
func (a *Archive) Inspect(id string) (Condition, error) {
	inputs, err := a.inputs(id)
	if errors.Is(err, session.ErrNotFound) {
		return UpToDate, nil
	}
	if errors.Is(err, session.ErrPurged) {
		return Outdated, nil
	}
	if err != nil {
		return UpToDate, err
	}

	stored, err := a.store.ReadSession(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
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
		return UpToDate, nil
	}
}

// hasAllBatches reports whether an unsealed session is known to have all its batches.
func (a *Archive) hasAllBatches(id string, inputs store.Inputs) bool {
	_, allThere, err := a.describeUnsealed(id, inputs)
	return err == nil && allThere
}
