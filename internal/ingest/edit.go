package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Change is what an edit or a rebuild did, or would do, to a session's result.
type Change struct {
	ID     string          `json:"id"`
	Before journal.Verdict `json:"before"`
	After  journal.Verdict `json:"after"`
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
	before, err := a.Load(id, store.Everything) // which also finds a file that is too new to replace
	if err != nil {
		return Change{}, err
	}
	unlock, err := a.store.Lock(id)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	for {
		change, err := a.tryEdit(before, e, how)
		if !errors.Is(err, fs.ErrExist) { // else another machine took the edit's number
			return change, err
		}
	}
}

func (a *Archive) tryEdit(before *store.Result, e journal.Edit, how editing) (Change, error) {
	id := before.Session.ID
	in, err := a.inputs(id)
	if err != nil {
		return Change{}, err
	}
	h, err := a.header(id, in)
	if err != nil {
		return Change{}, err
	}
	needed := true
	if how.prepare != nil {
		if needed, err = how.prepare(h.state(), &e); err != nil {
			return Change{}, err
		}
	}
	old, err := a.store.ReadSession(id)
	sealed := !errors.Is(err, fs.ErrNotExist)
	if h.claimLost && !how.dryRun {
		if err := a.store.SaveClaim(h.claim, store.Replace); err != nil {
			return Change{}, err
		}
	}
	after, err := a.derive(id, in, sealed, e)
	if err != nil {
		return Change{}, err
	} else if old != nil && (worse(after.Session, old) || lostInputs(old, in.Counts())) {
		if how.prepare != nil || len(h.lost) > 0 || before.Session.Inputs.Edits != in.Counts().Edits || !relabels(e) {
			return Change{}, fmt.Errorf("the session %s %w: tacho verify names the damaged files", id, ErrInputsLost)
		}
		after = relabel(before, after.Session)
	}
	change := Change{id, journal.VerdictOf(before.Performance), journal.VerdictOf(after.Performance)}
	if how.dryRun {
		return change, nil
	}
	if e.At = time.Now().UTC().Truncate(time.Millisecond); e.Rules != nil || !change.Before.SameResult(change.After) {
		e.Before, needed = &change.Before, true
	}
	if !needed {
		_, err = a.settleLocked(id, rewrite)
		return change, err
	}
	if err := a.store.CreateEdit(id, in.Counts().Edits+1, e); err != nil {
		return Change{}, err
	}
	if sealed {
		if err := a.store.WriteResult(after); err != nil {
			return Change{}, err
		}
	}
	_, err = a.settleLocked(id, whenDue)
	return change, err
}

// relabels reports whether an edit needs no samples.
func relabels(e journal.Edit) bool {
	return e.Scenario == nil && e.StartedAt == nil && e.Video == nil && e.RemoveVideo == "" && len(e.AddTags)+len(e.RemoveTags) == 0
}

// relabel returns the last good result of a session that has lost samples, with
// the name, driver and deletion that it has now.
func relabel(good *store.Result, now *store.Session) *store.Result {
	r, info, report := *good, *good.Session, *good.Performance
	info.Name, info.Driver, report.Driver = now.Name, now.Driver, now.Driver
	if info.Status, info.Was = cmp.Or(info.Was, info.Status), ""; now.Status == tacho.Deleted {
		info.Status, info.Was = tacho.Deleted, info.Status
	}
	info.Inputs.Edits, info.Revision = now.Inputs.Edits, info.Inputs.Batches+now.Inputs.Edits
	r.Session, r.Performance = &info, &report
	return &r
}
