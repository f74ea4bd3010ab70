package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// deriveEdited returns a session as it would be after an edit, in the cheapest way
// that gives the right result. It may bring the base's inputs up to date.
func (a *Archive) deriveEdited(ctx context.Context, base *editBase, edit journal.Edit, afresh bool) (derived, error) {
	edited := base.header.WithEdit(edit)
	if !afresh && base.storedHasEveryEdit() {
		if edit.OnlyRelabels() {
			return encodeRevision(derive.Relabel(base.stored, edited), base.info)
		}
		if derive.CanRevise(base.info, base.header.Header, edited) {
			return a.revise(ctx, base, edited)
		}
	}

	j := &job{
		header:       edited,
		inputs:       base.inputs,
		lanes:        a.reading,
		sealed:       base.sealed,
		skipMeasures: true,
		trial:        true,
		afresh:       afresh && base.sealed,
	}
	if !afresh {
		j.previous = base.info
	}
	after, err := a.derive(ctx, j)
	if err != nil {
		return derived{}, err
	}
	base.inputs = j.inputs
	info := after.result.Session
	lacksSomething := base.info != nil && (isWorse(info, base.info) || hasLostInputs(base.info, base.inputs.Counts()))
	if !lacksSomething {
		return after, nil
	}
	if info.Error != "" && len(info.Damaged) == 0 {
		return derived{}, a.cannotDerive(base, info.Error)
	}
	return derived{}, a.cannotDerive(base, filesAreLost)
}

// storedHasEveryEdit reports whether the stored result is the session as it is now.
// It may be so even though some batches have been lost since it was sealed.
func (base editBase) storedHasEveryEdit() bool {
	return base.result == base.stored && len(base.header.Lost) == 0 && base.info.Inputs.Edits == base.header.Inputs.Edits
}

func (a *Archive) revise(ctx context.Context, base *editBase, edited derive.Header) (derived, error) {
	var result *session.Result
	err := a.reading.run(ctx, func(work *allowance) error {
		return a.catchPanic(base.id, func() error {
			var err error
			result, err = derive.Revise(base.stored, base.header.Header, edited, a.tools(edited, base.inputs, work))
			return err
		})
	})
	switch {
	case errors.Is(err, derive.ErrBatchesChanged):
		return derived{}, a.cannotDerive(base, filesAreLost)
	case isFault(err):
		return derived{}, a.cannotDerive(base, err.Error())
	case err != nil:
		return derived{}, err
	default:
		return encodeRevision(result, base.info)
	}
}

func encodeRevision(result *session.Result, stored *session.Info) (derived, error) {
	files, err := store.EncodeRevision(result, stored)
	if err != nil {
		return derived{}, err
	}
	return derived{result: result, files: files}, nil
}

const filesAreLost = "tacho verify names the damaged files"

// cannotDerive returns the error for an edit whose result would be worse than the stored one.
func (a *Archive) cannotDerive(base *editBase, reason string) error {
	latest, err := a.inputs(base.id)
	if err == nil && latest.Counts() != base.inputs.Counts() {
		// Nothing is lost: session.json is only newer than the list of inputs.
		return errOvertaken
	}
	return fmt.Errorf("the session %s %w: %s", base.id, ErrInputsLost, reason)
}
