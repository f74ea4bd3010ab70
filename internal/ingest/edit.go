package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Change is what an edit or a rebuild did, or would do, to a session's result.
type Change struct {
	ID      string          `json:"id"`
	Before  journal.Verdict `json:"before"`
	After   journal.Verdict `json:"after"`
	Skipped []journal.Skip  `json:"skipped,omitempty" doc:"The edits that do not apply afterwards"`
	entry   journal.Entry
}

// ErrInputsLost says that a session cannot be built again as it was.
var ErrInputsLost = errors.New("cannot be built again, so it keeps its last good result")

// editing says what edit does beside adding to the journal.
type editing struct {
	dryRun bool
	// prepare sees the session as it is, under its lock. It may adjust the edit,
	// or return false if there is nothing to add to the journal.
	prepare func(now journal.State, e *journal.Edit) (bool, error)
}

// edit adds e to a session's journal and writes the derived files again. It
// tries the edit in memory first, so one that fails changes nothing.
func (a *Archive) edit(id string, e journal.Edit, how editing) (Change, error) {
	if err := e.Validate(); err != nil {
		return Change{}, invalid{err}
	}
	if _, err := a.inputs(id); err != nil {
		return Change{}, err
	}
	unlock, err := a.store.Blobs().Lock(id)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	for {
		change, err := a.tryEdit(id, e, how)
		if !errors.Is(err, fs.ErrExist) { // else another machine took the edit's number
			return change, err
		}
	}
}

func (a *Archive) tryEdit(id string, e journal.Edit, how editing) (Change, error) {
	// The inputs are listed first, so an edit that comes between takes this one's number.
	in, err := a.inputs(id)
	if err != nil {
		return Change{}, err
	}
	before, _, err := a.load(id, session.Everything) // which also finds a file that is too new to replace
	if err != nil {
		return Change{}, err
	}
	h, err := a.header(id, in)
	if err != nil {
		return Change{}, err
	}
	needed, err := prepare(&e, h, before, how)
	if err == nil && h.claimLost && !how.dryRun {
		err = a.store.SaveClaim(h.claim, blob.Replace)
	}
	if err != nil {
		return Change{}, err
	}
	old, err := a.store.ReadSession(id)
	if errors.Is(err, blob.ErrUnreachable) {
		return Change{}, err
	}
	sealed, n := !errors.Is(err, fs.ErrNotExist), in.Counts().Edits+1
	after, err := a.derive(id, in, sealed, e)
	if err != nil {
		return Change{}, err
	} else if old != nil && (worse(after.Session, old) || lostInputs(old, in.Counts())) {
		if now, err := a.inputs(id); err == nil && now.Counts() != in.Counts() {
			return Change{}, fs.ErrExist // old is newer than the list, and nothing is lost
		}
		if how.prepare != nil || len(h.lost) > 0 || before.Session.Inputs.Edits != in.Counts().Edits || !relabels(e) {
			return Change{}, fmt.Errorf("the session %s %w: tacho verify names the damaged files", id, ErrInputsLost)
		}
		after = relabel(before, after.Session)
	}
	if i := slices.IndexFunc(after.Session.Skipped, func(s journal.Skip) bool { return s.N == n }); i >= 0 {
		return Change{}, invalid{errors.New(after.Session.Skipped[i].Reason)}
	}
	change := Change{ID: id, Before: journal.VerdictOf(before.Performance), After: journal.VerdictOf(after.Performance), Skipped: after.Session.Skipped}
	if e.Rules != nil || !change.Before.SameResult(change.After) {
		e.Before, needed = new(change.Before), true
	}
	switch change.entry = (journal.Entry{N: n, Edit: e}); {
	case how.dryRun:
	case needed:
		err = a.commit(change.entry, in, after, sealed)
	default:
		_, err = a.settleLocked(id, rewrite)
	}
	return change, err
}

// prepare completes an edit, and reports whether it belongs in the journal.
func prepare(e *journal.Edit, h header, now *session.Result, how editing) (needed bool, err error) {
	e.At = time.Now().UTC().Truncate(time.Millisecond)
	e.Correction, err = e.Resolve(journal.Record{
		Duration: now.Session.Duration, Trim: now.Session.Trim, States: now.Session.States, Events: now.Trainee.Events, Marks: now.Trainee.Marks, Faults: now.Performance.Faults,
	})
	if err = cmp.Or(err, e.CheckUndo(h.edits)); err != nil {
		return false, invalid{err}
	} else if how.prepare != nil {
		return how.prepare(h.state(), e)
	}
	return true, nil
}

// commit has succeeded once the entry is durable. Readers notice derived files
// that are behind it, and derive the session themselves.
func (a *Archive) commit(e journal.Entry, before store.Inputs, after *session.Result, sealed bool) error {
	id := after.Session.ID
	err := a.store.CreateEdit(id, e.N, e.Edit)
	if err != nil {
		return err
	} else if sealed {
		err = a.store.WriteResult(after)
	}
	if err == nil {
		_, err = a.settleLocked(id, a.afterEdit(id, e.N, before, sealed))
	}
	if errors.Is(err, session.ErrPurged) {
		return err
	} else if err != nil {
		a.log.Warn("an edit is saved, but its derived files are not", "session", id, "error", err)
	}
	return nil
}

// afterEdit says how to settle a session that was just written with edit n. If
// more has come since, that may have gone over another ingester's later result.
func (a *Archive) afterEdit(id string, n int, before store.Inputs, sealed bool) sealing {
	if !sealed || !a.store.Blobs().Shared() {
		return whenDue
	}
	before.Edits = []int{n}
	if now, err := a.store.Inputs(id); err == nil && now.Same(before) {
		return whenDue
	}
	return rewrite
}

// relabels reports whether an edit needs no samples.
func relabels(e journal.Edit) bool {
	e.At, e.Author, e.Name, e.Driver, e.Deleted = time.Time{}, "", nil, nil, nil
	return e.Summary(time.UTC) == ""
}

// relabel returns the last good result of a session that has lost samples, with
// the name, driver and deletion that it has now.
func relabel(good *session.Result, now *session.Info) *session.Result {
	r, info, report := *good, *good.Session, *good.Performance
	info.Name, info.Driver, report.Driver = now.Name, now.Driver, now.Driver
	if info.Status, info.Was = cmp.Or(info.Was, info.Status), ""; now.Status == tacho.Deleted {
		info.Status, info.Was = tacho.Deleted, info.Status
	}
	info.Inputs.Edits, info.Revision = now.Inputs.Edits, info.Inputs.Batches+now.Inputs.Edits
	r.Session, r.Performance = &info, &report
	return &r
}
