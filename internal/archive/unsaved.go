package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file serves those who follow a drive live, and so know more of it than the store does.

// Header returns all that a session is built from, except its batches.
func (a *Archive) Header(id string) (derive.Header, error) {
	h, err := a.currentHeader(id)
	return h.Header, err
}

// EarlyHeader is Header for a drive that has no batch yet. Its journal is the one
// that the early edits will make.
func (a *Archive) EarlyHeader(sent tacho.Session) (derive.Header, error) {
	waiting, err := a.readEarly(sent.ID)
	if err != nil {
		return derive.Header{}, err
	}
	h := derive.Header{Sent: sent, Rules: a.Rules()}
	for _, w := range waiting {
		if !w.isFor(sent) {
			continue
		}
		if edit, needed := w.editFor(h); needed {
			h = h.WithEdit(edit)
		}
	}
	return h, nil
}

// ReadBatch returns one of a session's stored batches, or nil if that is lost or has not come.
func (a *Archive) ReadBatch(sent tacho.Session, seq int) (*tacho.Batch, error) {
	saved, err := a.readBatch(sent, seq)
	if blob.IsLost(err) {
		return nil, nil
	}
	return saved.batch, err
}

// ReadCopy calls visit with each batch of a fork's copy of its original.
func (a *Archive) ReadCopy(ctx context.Context, id string, visit func(*tacho.Batch) error) error {
	sequence := derive.NewSequence(func(batch *tacho.Batch, _ bool) error { return visit(batch) })
	return a.readCopy(id, sequence, unlimited(ctx))
}

// SinceSealing returns how long ago this process last began to seal a session.
func (a *Archive) SinceSealing() time.Duration { return time.Since(time.UnixMilli(a.lastSeal.Load())) }

// Unsaved is a drive in progress, as far as it has been heard.
type Unsaved struct {
	// Sent is the drive's header. Its token is empty if the drive has not given one.
	Sent tacho.Session
	// Duration is the time of the latest sample, in seconds.
	Duration float64
	// Faults are those that have been found so far.
	Faults []perf.Fault
}

// EditUnsaved is AppendEdit for a drive in progress. It takes a note, a fault or a
// dismissal at any moment that has been heard, saved or not, and the undoing of an edit.
// It derives nothing, so whether a dismissal applies is known only at the seal.
func (a *Archive) EditUnsaved(ctx context.Context, drive Unsaved, edit journal.Edit) (journal.Entry, error) {
	if err := edit.Validate(); err != nil {
		return journal.Entry{}, invalid("%v", err)
	}
	correction, err := edit.Resolve(journal.Record{Duration: drive.Duration, Faults: drive.Faults})
	if err != nil {
		return journal.Entry{}, invalid("%v", err)
	}
	edit.Correction = correction

	id := drive.Sent.ID
	unlock, err := a.editing.Lock(ctx, id)
	if err != nil {
		return journal.Entry{}, err
	}
	defer unlock()
	edit.At = time.Now().UTC().Truncate(time.Millisecond)
	entry, err := a.appendUnderived(drive.Sent, edit)
	if errors.Is(err, session.ErrNotFound) {
		entry, err = a.appendEarly(drive.Sent, edit)
	}
	if err != nil {
		return journal.Entry{}, err
	}
	return entry, a.settle(context.WithoutCancel(ctx), id)
}

// appendUnderived adds an edit to a session's journal, and leaves its derived files.
func (a *Archive) appendUnderived(sent tacho.Session, edit journal.Edit) (journal.Entry, error) {
	if err := a.Find(sent.ID); err != nil {
		return journal.Entry{}, err
	}
	// The early edits go first, so that they keep the numbers that they were shown with.
	if err := a.AdoptEarly(sent.ID); err != nil {
		return journal.Entry{}, err
	}
	for {
		h, err := a.currentHeader(sent.ID)
		if err != nil {
			return journal.Entry{}, err
		}
		if sent.Drive != "" && sent.Drive != h.Sent.Drive {
			return journal.Entry{}, fmt.Errorf("the id %s %w", sent.ID, ErrOtherDrive)
		}
		if err := edit.CheckUndo(h.Edits); err != nil {
			return journal.Entry{}, invalid("%v", err)
		}
		entry := journal.Entry{N: h.Inputs.Edits + 1, Edit: edit}
		err = a.store.CreateEdit(sent.ID, entry.N, edit)
		if !errors.Is(err, fs.ErrExist) {
			return entry, err
		}
	}
}

// appendEarly leaves an edit to wait for its drive's first batch.
func (a *Archive) appendEarly(sent tacho.Session, edit journal.Edit) (journal.Entry, error) {
	h, err := a.EarlyHeader(sent)
	if err != nil {
		return journal.Entry{}, err
	}
	if err := edit.CheckUndo(h.Edits); err != nil {
		return journal.Entry{}, invalid("%v", err)
	}
	if len(h.Edits) >= maxEarlyEdits {
		return journal.Entry{}, invalid("a drive takes %d edits before its first batch is saved", maxEarlyEdits)
	}
	early := store.EarlyEdit{Drive: sent.Drive, Edit: edit}
	if n := numberNamedBy(&edit); n != nil {
		early.Names = &h.Edits[*n-1].Edit
	}
	err = a.unlessPurged(sent.ID, a.store.SaveEarly(sent.ID, early))
	return journal.Entry{N: len(h.Edits) + 1, Edit: edit}, err
}

// settle follows an edit that derived nothing. The drive's first batch, or its last,
// may have come meanwhile.
func (a *Archive) settle(ctx context.Context, id string) error {
	err := a.Find(id)
	if errors.Is(err, session.ErrNotFound) {
		return nil
	}
	if err == nil {
		err = a.AdoptEarly(id)
	}
	if err == nil {
		_, err = a.Refresh(ctx, id, IfDue)
	}
	if errors.Is(err, session.ErrPurged) {
		return err
	}
	if err != nil {
		a.log.Warn("an edit is saved, but its derived files are not", "session", id, "error", err)
	}
	a.listener.Edited(ctx, id)
	return nil
}

// numberNamedBy returns the field in which an edit names another by its number, or nil.
func numberNamedBy(edit *journal.Edit) *int {
	switch {
	case edit.Undo > 0:
		return &edit.Undo
	case edit.Redo > 0:
		return &edit.Redo
	case edit.DismissFault != nil && edit.DismissFault.Of > 0:
		return &edit.DismissFault.Of
	}
	return nil
}

// correctionFor is editFor for an early edit that is no upload.
func (w waitingEdit) correctionFor(h derive.Header) (edit journal.Edit, needed bool) {
	edit = w.Edit
	if edit.DismissFault != nil {
		edit.DismissFault = new(*edit.DismissFault)
	}
	if n := numberNamedBy(&edit); n != nil && w.Names != nil {
		*n = numberOf(h.Edits, *w.Names)
		if *n == 0 {
			return edit, false
		}
	}
	return edit, numberOf(h.Edits, edit) == 0
}

// numberOf returns the number that an edit has in a journal, or 0. An edit has the time
// at which it was made, so it is not taken for a later one that says the same.
func numberOf(entries []journal.Entry, edit journal.Edit) int {
	i := slices.IndexFunc(entries, func(entry journal.Entry) bool { return reflect.DeepEqual(entry.Edit, edit) })
	if i < 0 {
		return 0
	}
	return entries[i].N
}
