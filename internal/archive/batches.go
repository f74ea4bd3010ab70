package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Batches calls visit with each batch that a session is built from, in order.
// It fails if any is damaged or has gone.
func (a *Archive) Batches(id string, visit func(*tacho.Batch) error) error {
	inputs, err := a.inputs(id)
	if err != nil {
		return err
	}
	claim, err := a.readClaim(id, inputs)
	if err != nil {
		return err
	}
	sequence := derive.NewSequence(func(batch *tacho.Batch, _ bool) error { return visit(batch) })
	if err := a.readBatches(claim.Session, inputs, sequence, unlimited(context.Background())); err != nil {
		return err
	}
	lost := lostErrors(sequence)
	if info, err := a.store.ReadSession(id); err == nil {
		lost = append(lost, missingBatches(info, inputs)...)
	}
	return errors.Join(lost...)
}

// readBatches adds a session's stored batches to a sequence, in order. A file
// that is lost is no error: the sequence is told of it.
func (a *Archive) readBatches(sent tacho.Session, inputs store.Inputs, sequence *derive.Sequence, work *allowance) error {
	if sent.Fork != nil {
		if err := a.readCopy(sent.ID, sequence, work); err != nil {
			return err
		}
	}
	add := func(saved savedBatch) error { return sequence.Add(saved.batch) }
	return a.readEach(sent, inputs.Batches, sequence, work, add)
}

// readEach reads some batches until the sequence has ended, and has add put each in it.
func (a *Archive) readEach(
	sent tacho.Session, numbers []int, sequence *derive.Sequence, work *allowance, add func(savedBatch) error,
) error {
	for _, seq := range numbers {
		if sequence.Ended() {
			break
		}
		if err := work.check(); err != nil {
			return err
		}
		saved, err := a.readBatch(sent, seq)
		if blob.IsLost(err) {
			sequence.AddLost(lostFile(err))
			continue
		}
		if err != nil {
			return err
		}
		work.spend(saved.batch)
		if err := add(saved); err != nil {
			return err
		}
	}
	return nil
}

// readCopy adds a fork's copy of its original to a sequence.
func (a *Archive) readCopy(id string, sequence *derive.Sequence, work *allowance) error {
	origin, err := a.store.ReadOrigin(id)
	if blob.IsLost(err) {
		// origin still lists the copies that could be found.
		sequence.AddLost(lostFile(err))
	} else if err != nil {
		return err
	}
	for _, seq := range origin.Batches {
		if err := work.check(); err != nil {
			return err
		}
		a.metrics.work.batchesRead.Add(1)
		batch, err := a.store.ReadCopy(id, seq)
		if blob.IsLost(err) {
			sequence.AddLost(lostFile(err))
			continue
		}
		if err != nil {
			return err
		}
		work.spend(batch)
		if err := sequence.AddCopy(batch); err != nil {
			return err
		}
	}
	sequence.EndCopy()
	return nil
}

// readBatch reads a batch, and checks that it was not copied in from another drive.
func (a *Archive) readBatch(sent tacho.Session, seq int) (savedBatch, error) {
	return a.readBatchBy(store.BatchFile.Decode, sent, seq)
}

func (a *Archive) readBatchBy(decode func(store.BatchFile) (*tacho.Batch, error), sent tacho.Session, seq int) (savedBatch, error) {
	a.metrics.work.batchesRead.Add(1)
	file, err := a.store.ReadBatchFile(sent.ID, seq)
	if err != nil {
		return savedBatch{}, err
	}
	batch, err := decode(file)
	if err != nil {
		return savedBatch{}, err
	}
	if batch.Session.Drive != sent.Drive {
		return savedBatch{}, blob.Damaged(store.BatchPath(sent.ID, seq), "it is of another drive")
	}
	return savedBatch{batch: batch, checksum: file.Checksum()}, nil
}

func lostErrors(sequence *derive.Sequence) []error {
	var errs []error
	for _, file := range sequence.Lost() {
		errs = append(errs, file.Err)
	}
	return errs
}

// missingBatches returns an error for each batch that a sealed session had, and has no more.
func missingBatches(info *session.Info, inputs store.Inputs) []error {
	var errs []error
	for seq := range info.Batches {
		if !inputs.Has(seq) {
			errs = append(errs, &blob.FileError{Path: store.BatchPath(info.ID, seq), Err: fs.ErrNotExist})
		}
	}
	// Of the batches after a gap, session.json has only a count, so they cannot be named.
	unnamed := info.Inputs.Batches - len(inputs.Batches) - len(errs)
	if unnamed > 0 {
		reason := fmt.Errorf("was built from %s that the store no longer has", hint.Count(unnamed, "batch", "batches"))
		errs = append(errs, &blob.FileError{Path: store.SessionPath(info.ID), Err: reason})
	}
	return errs
}
