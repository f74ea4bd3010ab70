package archive

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// A video, an attachment or an instructor's note may come before its session's first
// batch. A file is stored where it will stay, and the edit waits outside the journal,
// since nobody knows yet which drive will take the id.
//
// The uploader writes that early edit, and then looks for a batch. An ingester stores
// a batch, and then looks for early edits. So at least one of the two sees the other's
// file, and moves the edit into the journal. It does no harm if both do.

const (
	// EarlyLifetime is how long uploads wait for their drive, from the latest of them.
	EarlyLifetime = 30 * 24 * time.Hour
	// maxEarlyEdits is how many may wait under one id.
	maxEarlyEdits = 256
)

// waitingEdit is an early edit with its name in the store.
type waitingEdit struct {
	store.EarlyEdit
	name string
}

func (w waitingEdit) editor() Editor {
	return Editor{MayReplace: w.MayReplace, Drive: w.Drive, Early: true, VideoStart: w.VideoStart}
}

// isFor reports whether the edit may go to a drive.
func (w waitingEdit) isFor(sent tacho.Session) bool { return w.Drive == "" || w.Drive == sent.Drive }

// readEarly returns the early edits under an id, oldest first. It passes over those
// that cannot be read, which Verify names.
func (a *Archive) readEarly(id string) ([]waitingEdit, error) {
	names, err := a.store.ListEarly(id)
	if err != nil {
		return nil, err
	}
	var waiting []waitingEdit
	for _, name := range names {
		early, err := a.store.ReadEarly(id, name)
		switch {
		case err == nil:
			waiting = append(waiting, waitingEdit{EarlyEdit: early, name: name})
		case errors.Is(err, fs.ErrNotExist):
			// Another ingester has just moved it into the journal.
		case errors.Is(err, blob.ErrDamaged), errors.Is(err, blob.ErrNewer):
			a.log.Warn("cannot read the link to an early upload", "session", id, "error", err)
		default:
			return nil, err
		}
	}
	return waiting, nil
}

// linkEarly is link for a session that had no batch a moment ago.
func (a *Archive) linkEarly(ctx context.Context, id string, by Editor, edit journal.Edit) error {
	if err := a.unlessPurged(id, a.saveEarly(id, by, edit)); err != nil {
		return err
	}
	exists, err := a.findAddressee(id, Editor{Early: true})
	if err != nil || !exists {
		return err
	}

	if err := a.AdoptEarly(id); err != nil {
		return err
	}
	a.listener.Edited(context.WithoutCancel(ctx), id)
	// If the edit was not adopted, these say why.
	if _, err := a.findAddressee(id, by); err != nil {
		return err
	}
	return a.linkNow(ctx, id, by, edit)
}

// saveEarly stores an early edit, unless those of its drive make it needless.
func (a *Archive) saveEarly(id string, by Editor, edit journal.Edit) error {
	waiting, err := a.readEarly(id)
	if err != nil {
		return err
	}
	// Any time will do for the session's start, as long as it is the same for all.
	assumedStart := by.VideoStart
	var entries []journal.Entry
	for _, w := range waiting {
		if w.Drive != by.Drive {
			continue
		}
		earlier, _ := w.editor().lineUp(w.Edit, assumedStart) // An offset that is out of range equals no other.
		entries = append(entries, journal.Entry{N: len(entries) + 1, Edit: earlier})
	}
	needed, err := by.needs(journal.Replay(tacho.Session{}, nil, entries), &edit)
	if err != nil || !needed {
		return err
	}
	if len(waiting) >= maxEarlyEdits {
		return invalid("the id %s is at the limit of %d uploads that wait for their drive", id, maxEarlyEdits)
	}

	edit.At = time.Now().UTC().Truncate(time.Millisecond)
	return a.store.SaveEarly(id, store.EarlyEdit{
		Drive:      by.Drive,
		MayReplace: by.MayReplace,
		VideoStart: by.VideoStart,
		Edit:       edit,
	})
}

// AdoptEarly moves the early edits of a session's drive into its journal, and erases
// the uploads that were for other drives. The session must have a batch. It derives
// nothing, so it waits for no reader, and the caller then calls Refresh.
func (a *Archive) AdoptEarly(id string) error {
	waiting, err := a.readEarly(id)
	if err != nil || len(waiting) == 0 {
		return err
	}
	for _, w := range waiting {
		if err := a.adopt(id, w); err != nil {
			return err
		}
	}
	if err := a.removeUnlinked(id, waiting); err != nil {
		return err
	}
	for _, w := range waiting {
		if err := a.store.RemoveEarly(id, w.name); err != nil {
			return err
		}
	}
	return nil
}

// adopt adds an early edit to the journal, unless it is there or does not belong.
func (a *Archive) adopt(id string, w waitingEdit) error {
	for {
		h, err := a.currentHeader(id)
		if err != nil {
			return err
		}
		if !w.isFor(h.Sent) {
			a.log.Warn("erasing an upload or a note for a drive whose id another has taken", "session", id, "drive", w.Drive)
			return nil
		}
		edit, needed := w.editFor(h.Header)
		if !needed {
			return nil
		}
		err = a.store.CreateEdit(id, h.Inputs.Edits+1, edit)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// editFor returns what an early edit adds to a session's journal, if anything. Nobody
// is left to hear that a video cannot be linked, so the session then says so.
func (w waitingEdit) editFor(h derive.Header) (edit journal.Edit, needed bool) {
	isUpload := w.Edit.Video != nil || w.Edit.MissingVideo != nil || w.Edit.Attachment != nil
	if !isUpload {
		return w.correctionFor(h)
	}
	now := h.State()
	by := w.editor()
	edit, err := by.lineUp(w.Edit, now.Session.StartedAt)
	if err != nil {
		edit.MissingVideo = &journal.MissingVideo{Name: edit.Video.Name, Reason: err.Error()}
		edit.Video = nil
	}
	needed, _ = by.needs(now, &edit) // An error says that the session has another under that name.
	return edit, needed
}

// removeUnlinked removes the files of some early edits, unless the journal links them.
func (a *Archive) removeUnlinked(id string, waiting []waitingEdit) error {
	h, err := a.currentHeader(id)
	if err != nil || len(h.Lost) > 0 {
		return err // An edit that is lost may link any of them.
	}
	var linked []string
	for _, entry := range h.Edits {
		linked = append(linked, store.UploadPaths(id, entry.Edit)...)
	}
	for _, w := range waiting {
		paths := store.UploadPaths(id, w.Edit)
		unlinked := slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(linked, path) })
		if err := a.removeAll(unlinked); err != nil {
			return err
		}
	}
	return nil
}

// ExpireEarly erases the uploads under an id that has no session, if all of them came
// before a time.
func (a *Archive) ExpireEarly(id string, before time.Time) error {
	edits, files, err := a.store.StaleUploads(id, before)
	if err != nil || len(edits) == 0 {
		return err // Files with no early edit may be those of a session that is being restored.
	}
	// The drive may come at any moment. Once the edits have gone and there is still no
	// session, nobody can link the files.
	for _, paths := range [][]string{edits, files} {
		inputs, err := a.inputs(id)
		if !errors.Is(err, session.ErrNotFound) {
			return err
		}
		if len(inputs.Edits) > 0 {
			return nil // A journal may link the files.
		}
		if err := a.removeAll(paths); err != nil {
			return err
		}
	}
	a.store.RemoveEmptyFolders(id)
	a.log.Warn("erased the uploads for a drive that never came", "session", id)
	return nil
}

func (a *Archive) removeAll(paths []string) error {
	for _, path := range paths {
		if err := a.blobs.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// hasEarlyEdits reports whether uploads wait under an id. They may be all that the
// store holds of a drive.
func (a *Archive) hasEarlyEdits(id string) bool {
	if tacho.CheckID(id) != nil {
		return false
	}
	names, err := a.store.ListEarly(id)
	return err == nil && len(names) > 0
}
