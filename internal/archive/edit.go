package archive

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// errOvertaken says that another process changed a session while an edit was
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

// Edit adds an edit to a session's journal, and brings the derived files of a sealed
// session up to date. The edit is tried in memory first, so one that fails changes nothing.
func (a *Archive) Edit(ctx context.Context, id string, edit journal.Edit) error {
	_, err := a.AppendEdit(ctx, id, edit)
	return err
}

// AppendEdit is Edit for a caller that wants the entry as it was stored.
func (a *Archive) AppendEdit(ctx context.Context, id string, edit journal.Edit) (journal.Entry, error) {
	return a.AppendEditOn(ctx, id, edit, Terms{})
}

// Terms say how an edit meets those that others have made. They are applied in the
// same step that adds the edit, so no other can come in between.
type Terms struct {
	// Seen, if set, is the number of the latest entry that the edit's author had seen. An
	// edit that would overwrite a later change fails with a *journal.ConflictError.
	Seen *int
	// KeepTrimStart and KeepTrimEnd make a trim leave that side as it is.
	KeepTrimStart, KeepTrimEnd bool
}

// AppendEditOn is AppendEdit on some terms.
func (a *Archive) AppendEditOn(ctx context.Context, id string, edit journal.Edit, terms Terms) (journal.Entry, error) {
	change, err := a.applyEdit(ctx, id, edit, editOptions{Terms: terms})
	return change.entry, err
}

// mergeTrim gives a trim the sides that it is to keep.
func (terms Terms) mergeTrim(now journal.State, edit *journal.Edit) error {
	if edit.Trim == nil {
		return nil
	}
	// The caller's trim stays as it is, since the edit may be tried again.
	edit.Trim = new(*edit.Trim)
	if terms.KeepTrimStart {
		edit.Trim.Start = now.Trim().Start
	}
	if terms.KeepTrimEnd {
		edit.Trim.End = now.Trim().End
	}
	return edit.Validate()
}

type editOptions struct {
	Terms
	// dryRun only works out what the edit would do.
	dryRun bool
	// afresh derives the session from its samples, and writes the result even if
	// the journal gains nothing.
	afresh bool
	// adjust, if set, sees the session as it is just before the edit. It may change the
	// edit. It returns false if the edit has nothing to add to the journal.
	adjust func(now journal.State, edit *journal.Edit) (bool, error)
}

func (a *Archive) applyEdit(ctx context.Context, id string, edit journal.Edit, options editOptions) (Change, error) {
	if err := edit.Validate(); err != nil {
		return Change{}, invalid("%v", err)
	}
	change, err := a.editInTurn(ctx, id, edit, options)
	if err != nil {
		return Change{}, err
	}
	if !options.dryRun {
		a.listener.Edited(context.WithoutCancel(ctx), id)
	}
	return change, nil
}

func (a *Archive) editInTurn(ctx context.Context, id string, edit journal.Edit, options editOptions) (Change, error) {
	unlock, err := a.editing.Lock(ctx, id)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	for {
		change, err := a.tryEdit(ctx, id, edit, options)
		if !errors.Is(err, errOvertaken) {
			return change, err
		}
	}
}

// editBase is a session as one try of an edit finds it.
type editBase struct {
	found
	header header
	// result is the session before the edit. It may have no curves.
	result *session.Result
}

func (a *Archive) readEditBase(ctx context.Context, f found, edit journal.Edit) (editBase, error) {
	if f.info != nil {
		if err := a.store.CheckReplaceable(f.info); err != nil {
			return editBase{}, err
		}
	}
	// Of the edits to a drive in progress, only a dismissal needs its faults.
	best, err := a.bestResult(ctx, &f, session.Parts{Performance: edit.DismissFault != nil})
	if err != nil {
		return editBase{}, err
	}
	h, err := a.readHeader(f.id, f.inputs)
	if err != nil {
		return editBase{}, err
	}
	return editBase{found: f, header: h, result: best.result}, nil
}

func (a *Archive) tryEdit(ctx context.Context, id string, edit journal.Edit, options editOptions) (Change, error) {
	unlock, err := a.blobs.Lock(ctx, id)
	if err != nil {
		return Change{}, err
	}
	unlock = sync.OnceFunc(unlock)
	defer unlock()

	// The inputs are listed first. An edit that comes after that takes the number
	// that this one expects, which this one then notices.
	f, err := a.find(id, session.Parts{Events: true, Performance: true})
	if err != nil {
		return Change{}, err
	}
	if !f.sealed {
		// The edit may have to wait for readers, and the drive's seal must not wait with it.
		unlock()
	}
	return a.editFound(ctx, f, edit, options)
}

// editFound is for a caller that holds the session's lock if, and only if, it is sealed.
func (a *Archive) editFound(ctx context.Context, f found, edit journal.Edit, options editOptions) (Change, error) {
	base, err := a.readEditBase(ctx, f, edit)
	if err != nil {
		return Change{}, err
	}
	needed, err := base.complete(&edit, options)
	if err != nil {
		return Change{}, err
	}
	if base.header.claim.lost != nil && !options.dryRun {
		if err := a.repairClaim(&base); err != nil {
			return Change{}, err
		}
		options.afresh = true // The claim may have had other rules.
	}
	after, err := a.deriveEdited(ctx, &base, edit, options.afresh)
	if err != nil {
		return Change{}, err
	}
	number := base.header.Inputs.Edits + 1
	skipped := after.result.Session.Skipped
	for _, skip := range skipped {
		if skip.N == number {
			return Change{}, invalid("%s", skip.Reason)
		}
	}

	change := Change{
		ID:      f.id,
		Before:  journal.VerdictOf(base.result.Performance),
		After:   journal.VerdictOf(after.result.Performance),
		Skipped: skipped,
	}
	if edit.Rules != nil || !change.Before.SameResult(change.After) {
		// The journal keeps every verdict that a session has had.
		edit.Before = new(change.Before)
		needed = true
	}
	change.entry = journal.Entry{N: number, Edit: edit}

	// From here on, a client that hangs up must not leave the work half done.
	ctx = context.WithoutCancel(ctx)
	switch {
	case options.dryRun:
		return change, nil
	case needed:
		return change, a.commitEdit(ctx, base, change.entry, after)
	case base.sealed && options.afresh:
		// The result counts an edit that changes nothing, and that is not stored.
		after.files.Session.SetEdits(base.header.Inputs.Edits)
		return change, a.writeAndCheck(ctx, base.inputs, after.files)
	default:
		return change, nil
	}
}

// complete fills in whatever an edit takes from the session as it is now, and checks
// that it is on its terms. It reports whether the edit belongs in the journal.
func (base editBase) complete(edit *journal.Edit, options editOptions) (bool, error) {
	now := base.header.State()
	if err := options.mergeTrim(now, edit); err != nil {
		return false, invalid("%v", err)
	}
	if err := base.resolve(edit); err != nil {
		return false, invalid("%v", err)
	}
	completed, err := now.CompleteReversal(*edit)
	if err != nil {
		return false, invalid("%v", err)
	}
	*edit = completed
	edit.At = time.Now().UTC().Truncate(time.Millisecond)

	if options.adjust != nil {
		needed, err := options.adjust(now, edit)
		if err != nil || !needed {
			return false, err
		}
	}
	if options.Seen == nil {
		return true, nil
	}
	return true, now.CheckUnseen(*edit, *options.Seen)
}

// resolve fills in the exact moments of what an edit names. It fails if that is not there.
func (base editBase) resolve(edit *journal.Edit) error {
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
		return err
	}
	edit.Correction = correction
	return edit.CheckUndo(base.header.Edits)
}

// repairClaim writes a claim that had to be recovered from a batch.
func (a *Archive) repairClaim(base *editBase) error {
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

// commitEdit has succeeded once the entry is durable. If the derived files then
// cannot be written, readers notice that they are behind and derive the session
// themselves.
func (a *Archive) commitEdit(ctx context.Context, base editBase, entry journal.Entry, after derived) error {
	err := a.store.CreateEdit(base.id, entry.N, entry.Edit)
	if errors.Is(err, fs.ErrExist) {
		return errOvertaken
	}
	if err != nil {
		return err
	}

	if base.sealed {
		err = a.writeAndCheck(ctx, base.inputs.WithEdit(entry.N), after.files)
	} else {
		// The session may have been sealed meanwhile, without this edit.
		_, err = a.Refresh(ctx, base.id, IfDue)
	}
	if errors.Is(err, session.ErrPurged) {
		return err
	}
	if err != nil {
		a.log.Warn("an edit is saved, but its derived files are not", "session", base.id, "error", err)
	}
	return nil
}
