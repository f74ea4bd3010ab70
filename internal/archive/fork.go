package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// A fork is a drive that continues another from some moment. Before its first
// batch is stored, it gets its own copy of the original up to that moment, so it
// outlives the original.

// original is the sealed session that a fork continues.
type original struct {
	info   *session.Info
	inputs store.Inputs
}

// findOriginal returns a fork's original, if the fork can continue it.
func (a *Archive) findOriginal(fork tacho.Session) (original, error) {
	id := fork.Fork.ID
	inputs, err := a.inputs(id)
	if errors.Is(err, session.ErrNotFound) {
		return original{}, fmt.Errorf("%w %s", ErrNoOriginal, id)
	}
	if errors.Is(err, session.ErrPurged) {
		return original{}, refused("session.fork.id: %v", err)
	}
	if err != nil {
		return original{}, err
	}

	info, err := a.store.ReadSession(id)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && isResumed(info, len(inputs.Batches))) {
		return original{}, fmt.Errorf("a fork waits until the session %s is sealed", id)
	}
	if err != nil {
		return original{}, err
	}
	if moment := fork.Fork.T; moment.Seconds() > info.Duration {
		return original{}, refused("session.fork.t_us: %d is after the end of the session %s, which lasts %g s",
			moment, id, info.Duration)
	}
	if slices.ContainsFunc(info.Children, func(c session.Child) bool { return c.ID == fork.ID }) {
		return original{}, refused("session.id: %s is a road user in the session %s", fork.ID, id)
	}
	return original{info: info, inputs: inputs}, nil
}

// newForkClaim gives a fork its original's rules, so that the two compare. The
// fork also takes the original's header where it gives none of its own.
func (a *Archive) newForkClaim(fork tacho.Session) (store.Claim, error) {
	// This check comes before the claim, so that a fork that is refused leaves its id free.
	if _, err := a.findOriginal(fork); err != nil {
		return store.Claim{}, err
	}
	state, err := a.state(fork.Fork.ID)
	if err != nil {
		return store.Claim{}, err
	}
	fork.Driver = cmp.Or(fork.Driver, state.Session.Driver)
	fork.Scenario = cmp.Or(fork.Scenario, state.Session.Scenario)
	fork.MaxGap = cmp.Or(fork.MaxGap, state.Session.MaxGap)
	if len(fork.Metadata) == 0 {
		fork.Metadata = state.Session.Metadata
	}
	if fork.Reports == nil {
		fork.Reports = state.Session.Reports
	}
	return store.Claim{Session: fork, Rules: state.Rules}, nil
}

// copyOriginal gives a fork its own copy of the samples and corrections before
// its moment, unless it has one.
func (a *Archive) copyOriginal(ctx context.Context, fork tacho.Session) error {
	_, err := a.store.ReadOrigin(fork.ID)
	if !blob.IsLost(err) {
		return err // It is nil if the fork has its copy.
	}
	a.copying.Store(fork.ID, time.Now())
	defer a.copying.Delete(fork.ID)

	from, err := a.findOriginal(fork)
	if err != nil {
		return err
	}
	h, err := a.readHeader(from.info.ID, from.inputs)
	if err != nil {
		return err
	}
	copied, err := a.copyBatches(ctx, fork, from, h.Sent)
	if err != nil {
		return err
	}
	state := h.State()
	for i, edit := range state.Inherited(fork.Fork.T) {
		err := a.store.CreateEdit(fork.ID, i+1, edit)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return a.store.SaveOrigin(fork.ID, store.Origin{
		Sessions: append([]string{from.info.ID}, from.info.Origins...),
		Batches:  copied,
	})
}

// copyBatches stores the fork's copies of the original's batches, and returns
// their numbers. sent is the original's header. It refuses a copy that would not be whole.
func (a *Archive) copyBatches(ctx context.Context, fork tacho.Session, from original, sent tacho.Session) ([]int, error) {
	numbers := []int{}
	copier := derive.NewCopier(fork, from.info)
	sequence := derive.NewSequence(func(batch *tacho.Batch, afterGap bool) error {
		copied := copier.Copy(batch, afterGap)
		if copied == nil {
			return nil
		}
		numbers = append(numbers, copied.Seq)
		return a.store.SaveCopy(copied)
	})
	err := a.readBatches(sent, from.inputs, sequence, unlimited(ctx))
	if err != nil && !errors.Is(err, store.ErrCopyTooLarge) && !isFault(err) {
		return nil, err
	}
	if err == nil && from.info.Error == "" {
		err = sequence.SetAside() // An earlier release may have sealed what is over a limit of today's.
	}

	reasons := slices.Concat(lostErrors(sequence), []error{err}, missingBatches(from.info, from.inputs))
	if reason := errors.Join(reasons...); reason != nil {
		return nil, refused("session.fork.id: the session %s cannot be copied: %v", from.info.ID, reason)
	}
	return numbers, nil
}
