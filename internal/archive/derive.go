package archive

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

// turnPatience is how long a seal waits for a reader to finish with a drive's
// running derivation. After that it derives the drive by itself.
const turnPatience = time.Second

// job is one request to derive a session. It writes nothing.
type job struct {
	// header and inputs say what to derive. If the running derivation already has
	// later batches, derive adds those to both.
	header derive.Header
	inputs store.Inputs
	lanes  *lanes

	// sealed says that no more batches are awaited. The result is then encoded too.
	sealed bool
	// skipMeasures is as in derive.Options.
	skipMeasures bool
	// trial says that the header has an edit that is not stored, so that the result
	// must not be shared with readers.
	trial bool
	// afresh says to use nothing that was derived before.
	afresh bool
	// previous is the session.json that the result is to be judged in the same way as, or nil.
	previous *session.Info
}

// isLenient reports whether the first release sealed the session, and it has had no new
// batch and no rebuild since. So no repair and no edit changes how it is judged.
func (j *job) isLenient() bool {
	previous := j.previous
	if previous == nil || previous.Derivation.Strict || len(j.inputs.Batches) > previous.Inputs.Batches {
		return false
	}
	return !slices.ContainsFunc(j.header.Edits, func(e journal.Entry) bool {
		return e.N > previous.Inputs.Edits && (e.Rules != nil || len(e.Tolerances) > 0)
	})
}

// derived is what a job gives. Others may share the result, so nobody may change it.
type derived struct {
	result *session.Result
	// files is set if the job was for a sealed session.
	files store.Encoded
}

// derive carries out a job. If a bug or a session's own inputs make it fail, it
// tries again with less, so that the session ends up with a result that says why.
func (a *Archive) derive(ctx context.Context, j *job) (derived, error) {
	if j.sealed && len(j.inputs.Batches) >= longDriveBatches {
		restore := collectGarbageSooner()
		defer restore()
	}
	if !j.afresh {
		out, err := a.deriveByCache(ctx, j)
		if !isFault(err) && !errors.Is(err, derive.ErrBatchesChanged) && !errors.Is(err, ErrBusy) {
			return out, err
		}
	}

	out, failure := a.deriveAfresh(ctx, j, nil)
	if !isFault(failure) {
		return out, failure
	}
	a.log.Error("cannot derive a session", "session", j.header.Sent.ID, "error", failure)
	out, err := a.deriveAfresh(ctx, j, failure)
	if !isFault(err) {
		return out, err
	}
	return a.deriveNothing(j, failure)
}

func isFault(err error) bool {
	_, is := errors.AsType[derive.Fault](err)
	return is
}

// catchPanic turns a panic into a fault. A drive's batches come again after a
// restart, so a bug that could end the process would stop it for good.
func (a *Archive) catchPanic(id string, do func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			a.log.Error("a bug in Tacho", "session", id, "panic", value, "stack", string(debug.Stack()))
			err = derive.Fault{Err: fmt.Errorf("%v", value)}
		}
	}()
	return do()
}

// deriveByCache carries on from a session's running derivation, or starts one.
func (a *Archive) deriveByCache(ctx context.Context, j *job) (derived, error) {
	id := j.header.Sent.ID
	unlock, err := a.awaitTurn(ctx, j)
	if err != nil {
		return derived{}, err
	}
	defer unlock()
	if result := a.findShared(j); result != nil {
		return derived{result: result}, nil
	}

	var out derived
	err = j.lanes.run(ctx, func(work *allowance) error {
		drive := a.cache.take(j.header)
		err := a.catchPanic(id, func() error {
			var err error
			drive, err = a.reconcile(j, drive)
			if err != nil {
				return err
			}
			out, err = a.finish(j, drive, work, nil)
			return err
		})
		if err == nil && !j.sealed && !j.trial {
			drive.shared = &sharedResult{result: out.result, measured: !j.skipMeasures}
		}
		// What a job has fitted is kept even if it was stopped, so the next goes on from there.
		wasStopped := errors.Is(err, errLongJob) || (err != nil && errors.Is(err, ctx.Err()))
		if wasStopped || (err == nil && !j.sealed) {
			a.cache.put(id, drive)
		}
		return err
	})
	return out, err
}

func (a *Archive) awaitTurn(ctx context.Context, j *job) (unlock func(), err error) {
	if !j.sealed {
		return a.cache.turns.Lock(ctx, j.header.Sent.ID)
	}
	patience, cancel := context.WithTimeout(ctx, turnPatience)
	defer cancel()
	unlock, err = a.cache.turns.Lock(patience, j.header.Sent.ID)
	if err != nil {
		return nil, ErrBusy
	}
	return unlock, nil
}

// findShared returns the result that an earlier reader took, if it serves the job.
func (a *Archive) findShared(j *job) *session.Result {
	drive, found := a.cache.drives.Get(j.header.Sent.ID)
	if !found || drive.shared == nil || j.sealed || j.trial {
		return nil
	}
	info := drive.shared.result.Session
	sameHeader := info.Drive == j.header.Sent.Drive && len(info.Damaged) == len(j.header.Lost)
	sameInputs := info.Inputs == j.header.Inputs && drive.isStartOf(j.inputs)
	if !sameHeader || !sameInputs || (!drive.shared.measured && !j.skipMeasures) {
		return nil
	}
	return drive.shared.result
}

// isStartOf reports whether the batches that were added are the first of the inputs.
func (d *runningDrive) isStartOf(inputs store.Inputs) bool {
	if len(d.added) > len(inputs.Batches) {
		return false
	}
	return slices.EqualFunc(d.added, inputs.Batches[:len(d.added)], func(added addedBatch, seq int) bool {
		return added.seq == seq
	})
}

// reconcile returns a derivation whose batches are the first of the job's. That is
// the given one if it can be, or else a new one.
func (a *Archive) reconcile(j *job, drive *runningDrive) (*runningDrive, error) {
	id := j.header.Sent.ID
	if !drive.isStartOf(j.inputs) {
		// The job may have listed the batches just before another was saved and fitted.
		later, err := a.listInputs(id)
		if err != nil {
			return drive, err
		}
		j.inputs = j.inputs.WithBatchesOf(later)
		j.header.Inputs.Batches = len(later.Batches)
	}
	if !drive.isStartOf(j.inputs) {
		drive = startDrive(j.header) // A hole has been filled, or a batch has gone.
	}

	if drive.hasCopy {
		isNextInput := func(seq int) bool {
			return len(drive.added) < len(j.inputs.Batches) && j.inputs.Batches[len(drive.added)] == seq
		}
		if err := a.fitWaiting(id, drive, isNextInput); err != nil {
			return drive, err
		}
	}
	if !j.sealed {
		return drive, nil
	}
	intact, err := a.areIntact(id, drive.added)
	if err != nil || intact {
		return drive, err
	}
	return startDrive(j.header), nil
}

// areIntact reports whether the store still has each batch as it was fitted. A
// sampler lets go of its copy after a seal, so a seal must notice damage.
func (a *Archive) areIntact(id string, batches []addedBatch) (bool, error) {
	for _, batch := range batches {
		file, err := a.store.ReadBatchFile(id, batch.seq)
		if blob.IsLost(err) {
			return false, nil
		}
		if err != nil || file.Checksum() != batch.checksum {
			return false, err
		}
	}
	return true, nil
}

// deriveAfresh derives a session from the store alone. failure is as in derive.Options.
func (a *Archive) deriveAfresh(ctx context.Context, j *job, failure error) (derived, error) {
	var out derived
	err := j.lanes.run(ctx, func(work *allowance) error {
		return a.catchPanic(j.header.Sent.ID, func() error {
			drive := startDrive(j.header)
			if failure != nil {
				drive.Samples = nil
			}
			var err error
			out, err = a.finish(j, drive, work, failure)
			return err
		})
	})
	return out, err
}

// finish gives a derivation the job's batches that it lacks, and takes its result.
func (a *Archive) finish(j *job, drive *runningDrive, work *allowance, failure error) (derived, error) {
	sent := j.header.Sent
	if !drive.hasCopy {
		if err := a.readCopy(sent.ID, drive.Sequence(), work); err != nil {
			return derived{}, err
		}
		drive.hasCopy = true
	}
	fit := func(saved savedBatch) error { return a.fit(drive, saved) }
	if err := a.readEach(sent, j.inputs.Batches[len(drive.added):], drive.Sequence(), work, fit); err != nil {
		return derived{}, err
	}

	result, err := drive.Result(j.header, derive.Options{
		Tools:        a.tools(j.header, j.inputs, work),
		Sealed:       j.sealed,
		SkipMeasures: j.skipMeasures,
		Lenient:      j.isLenient(),
		Failure:      failure,
	})
	if err != nil {
		return derived{}, err
	}
	return encodeIfSealed(j, result)
}

func (a *Archive) tools(h derive.Header, inputs store.Inputs, work *allowance) derive.Tools {
	return derive.Tools{
		Source: func(sequence *derive.Sequence) error { return a.readBatches(h.Sent, inputs, sequence, work) },
		Measure: func(drive *perf.Drive, rules *perf.Rules) *perf.Report {
			a.metrics.work.measures.Add(1)
			return a.measure(drive, rules)
		},
	}
}

func encodeIfSealed(j *job, result *session.Result) (derived, error) {
	if !j.sealed {
		return derived{result: result}, nil
	}
	files, err := store.EncodeResult(result)
	if err != nil {
		return derived{}, derive.Fault{Err: err}
	}
	return derived{result: result, files: files}, nil
}

// deriveNothing returns a result with no curves and no events. It counts the
// batches by their heads, so that their sampler gets its answer.
func (a *Archive) deriveNothing(j *job, failure error) (derived, error) {
	progress, _, err := a.describeUnsealed(j.header.Sent.ID, j.inputs)
	if err != nil {
		return derived{}, err
	}
	result, err := derive.Start(j.header).Result(j.header, derive.Options{Sealed: j.sealed, Failure: failure})
	if err != nil {
		return derived{}, err
	}
	result.Session.Batches = progress.Batches
	result.Session.Samples = progress.Samples
	return encodeIfSealed(j, result)
}
