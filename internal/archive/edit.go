package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// errOvertaken says that another machine changed a session while an edit was
// being tried. The edit is then tried again.
var errOvertaken = errors.New("another edit came first")

// Change is what an edit or a rebuild did, or would do, to a session's result.
type Change struct {
	ID     string          `json:"id"`
	Before journal.Verdict `json:"before"`
	After  journal.Verdict `json:"after"`
	// Skipped lists the edits that do not apply afterwards.
	Skipped []journal.Skip `json:"skipped,omitempty"`

	entry journal.Entry
}

// Edit adds an edit to a session's journal, and seals the session again if it
// was sealed. The edit is tried in memory first, so one that fails changes nothing.
func (a *Archive) Edit(ctx context.Context, id string, edit journal.Edit) error {
	_, err := a.AppendEdit(ctx, id, edit)
	return err
}

// AppendEdit is Edit for a caller that wants the entry as it was stored.
func (a *Archive) AppendEdit(ctx context.Context, id string, edit journal.Edit) (journal.Entry, error) {
	change, err := a.applyEdit(ctx, id, edit, editOptions{})
	return change.entry, err
}

type editOptions struct {
	// dryRun only works out what the edit would do.
	dryRun bool
	// adjust, if set, sees the session as it is, under its lock. It may change the
	// edit. It returns false if the edit has nothing to add to the journal.
	adjust func(now journal.State, edit *journal.Edit) (bool, error)
}

func (a *Archive) applyEdit(ctx context.Context, id string, edit journal.Edit, options editOptions) (Change, error) {
	if err := edit.Validate(); err != nil {
		return Change{}, invalid("%v", err)
	}
	if _, err := a.inputs(id); err != nil {
		return Change{}, err
	}
	change, err := a.editUnderLock(id, edit, options)
	if err != nil {
		return Change{}, err
	}
	if !options.dryRun {
		a.listener.Edited(ctx, id)
	}
	return change, nil
}

func (a *Archive) editUnderLock(id string, edit journal.Edit, options editOptions) (Change, error) {
	unlock, err := a.blobs.Lock(id)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	for {
		change, err := a.tryEdit(id, edit, options)
		if !errors.Is(err, errOvertaken) {
			return change, err
		}
	}
}

// editBase is a session as one try of an edit finds it.
type editBase struct {
	id     string
	inputs store.Inputs
	header header
	// result is the session before the edit.
	result *session.Result
	// sealed says that the session has a session.json.
	sealed bool
	// stored is that file, or nil if it cannot be read.
	stored *session.Info
}

func (a *Archive) readEditBase(id string) (editBase, error) {
	// The inputs are listed first. An edit that comes after that takes the number
	// that this one expects, which this one then notices.
	inputs, err := a.inputs(id)
	if err != nil {
		return editBase{}, err
	}
	// Loading every part also finds any file that is too new to replace.
	result, _, err := a.load(id, session.Everything)
	if err != nil {
		return editBase{}, err
	}
	h, err := a.readHeader(id, inputs)
	if err != nil {
		return editBase{}, err
	}
	stored, err := a.store.ReadSession(id)
	if errors.Is(err, blob.ErrUnreachable) {
		return editBase{}, err
	}
	sealed := !errors.Is(err, fs.ErrNotExist)
	return editBase{id: id, inputs: inputs, header: h, result: result, sealed: sealed, stored: stored}, nil
}

func (a *Archive) tryEdit(id string, edit journal.Edit, options editOptions) (Change, error) {
	base, err := a.readEditBase(id)
	if err != nil {
		return Change{}, err
	}
	needed, err := base.complete(&edit, options)
	if err != nil {
		return Change{}, err
	}
	if !options.dryRun {
		if err := a.repairClaim(&base); err != nil {
			return Change{}, err
		}
	}
	after, err := a.deriveEdited(base, edit, options)
	if err != nil {
		return Change{}, err
	}
	number := base.header.Inputs.Edits + 1
	for _, skip := range after.Session.Skipped {
		if skip.N == number {
			return Change{}, invalid("%s", skip.Reason)
		}
	}

	change := Change{
		ID:      id,
		Before:  journal.VerdictOf(base.result.Performance),
		After:   journal.VerdictOf(after.Performance),
		Skipped: after.Session.Skipped,
	}
	if edit.Rules != nil || !change.Before.SameResult(change.After) {
		// The journal keeps every verdict that a session has had.
		edit.Before = new(change.Before)
		needed = true
	}
	change.entry = journal.Entry{N: number, Edit: edit}

	if options.dryRun {
		return change, nil
	}
	if !needed {
		_, err := a.refreshLocked(id, rewrite)
		return change, err
	}
	return change, a.commitEdit(base, change.entry, after)
}

// complete fills in an edit's time and the exact moments of what it names. It
// reports whether the edit belongs in the journal.
func (base editBase) complete(edit *journal.Edit, options editOptions) (bool, error) {
	now := base.result
	correction, err := edit.Resolve(journal.Record{
		Duration: now.Session.Duration,
		Trim:     now.Session.Trim,
		States:   now.Session.States,
		Events:   now.Trainee.Events,
		Marks:    now.Trainee.Marks,
		Faults:   now.Performance.Faults,
	})
	if err != nil {
		return false, invalid("%v", err)
	}
	if err := edit.CheckUndo(base.header.Edits); err != nil {
		return false, invalid("%v", err)
	}
	edit.Correction = correction
	edit.At = time.Now().UTC().Truncate(time.Millisecond)

	if options.adjust == nil {
		return true, nil
	}
	return options.adjust(base.header.State(), edit)
}

// repairClaim writes a claim that had to be recovered from a batch.
func (a *Archive) repairClaim(base *editBase) error {
	if base.header.claim.lost == nil {
		return nil
	}
	if err := a.store.SaveClaim(base.header.claim.Claim, blob.Replace); err != nil {
		return err
	}
	repaired, err := a.readHeader(base.id, base.inputs)
	if err != nil {
		return err
	}
	base.header = repaired
	return nil
}

// deriveEdited returns the session as it would be after an edit.
func (a *Archive) deriveEdited(base editBase, edit journal.Edit, options editOptions) (*session.Result, error) {
	after, err := a.derive(base.header.WithEdit(edit), base.inputs, base.sealed)
	if err != nil {
		return nil, err
	}
	counts := base.inputs.Counts()
	lacksInputs := base.stored != nil && (isWorse(after.Session, base.stored) || hasLostInputs(base.stored, counts))
	if !lacksInputs {
		return after, nil
	}

	latest, err := a.inputs(base.id)
	if err == nil && latest.Counts() != counts {
		// Nothing is lost: session.json is only newer than the list of inputs.
		return nil, errOvertaken
	}
	// A session that has lost samples can still be renamed and deleted, as long
	// as its last good result has every edit so far.
	hasEveryEdit := len(base.header.Lost) == 0 && base.result.Session.Inputs.Edits == counts.Edits
	if hasEveryEdit && options.adjust == nil && edit.OnlyRelabels() {
		return relabel(base.result, after.Session), nil
	}
	return nil, fmt.Errorf("the session %s %w: tacho verify names the damaged files", base.id, ErrInputsLost)
}

// relabel returns a session's last good result, with the name, the driver and the
// deletion that it has now.
func relabel(good *session.Result, now *session.Info) *session.Result {
	info := *good.Session
	info.Name = now.Name
	info.Driver = now.Driver
	info.SetStatus(info.DriveStatus(), now.Status == tacho.Deleted)
	info.Inputs.Edits = now.Inputs.Edits
	info.Revision = info.Inputs.Batches + info.Inputs.Edits

	report := *good.Performance
	report.Driver = now.Driver

	result := *good
	result.Session = &info
	result.Performance = &report
	return &result
}

// commitEdit has succeeded once the entry is durable. If the derived files then
// cannot be written, readers notice that they are behind and derive the session
// themselves.
func (a *Archive) commitEdit(base editBase, entry journal.Entry, after *session.Result) error {
	err := a.store.CreateEdit(base.id, entry.N, entry.Edit)
	if errors.Is(err, fs.ErrExist) {
		return errOvertaken
	}
	if err != nil {
		return err
	}

	err = a.writeEdited(base, entry.N, after)
	if errors.Is(err, session.ErrPurged) {
		return err
	}
	if err != nil {
		a.log.Warn("an edit is saved, but its derived files are not", "session", base.id, "error", err)
	}
	return nil
}

// writeEdited brings the derived files up to date with edit number n.
func (a *Archive) writeEdited(base editBase, n int, after *session.Result) error {
	trigger := IfDue
	if base.sealed {
		if err := a.store.WriteResult(after); err != nil {
			return err
		}
		if a.blobs.Shared() && !a.onlyEditIsNew(base, n) {
			// That write may have gone over another machine's later result.
			trigger = rewrite
		}
	}
	_, err := a.refreshLocked(base.id, trigger)
	return err
}

// onlyEditIsNew reports whether edit n is known to be the only input since base.
func (a *Archive) onlyEditIsNew(base editBase, n int) bool {
	expected := base.inputs
	expected.Edits = []int{n}
	latest, err := a.store.Inputs(base.id)
	return err == nil && latest.Same(expected)
}
