package outbox

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// Forget erases all that is held about a person, sent or not, for every kind of receiver,
// configured or not. Call it after their sessions are purged, while the roster still has them.
func (o *Outbox) Forget(ctx context.Context, personID string) error {
	if o == nil {
		return nil
	}
	people, err := o.archive.Roster().Current()
	if err != nil {
		return err
	}
	person, found := people.LastRecord(personID)
	if !found {
		person.ID = personID
	}
	var drivers []string
	for _, spelling := range person.Spellings() {
		// Somebody else may have taken the name of a person who has left.
		if owner, isTaken := people.Resolve(spelling); spelling != "" && (!isTaken || owner.ID == personID) {
			drivers = append(drivers, digest(roster.Key(spelling)))
		}
	}

	for _, r := range o.routes {
		r.watcher.noting.Lock()
		defer r.watcher.noting.Unlock()
	}
	for _, kind := range kinds {
		f := files{store: o.archive.Store(), kind: kind}
		if err := f.forget(ctx, digest(personID), drivers); err != nil {
			return err
		}
	}
	for _, r := range o.routes {
		r.sender.list(ctx)
	}
	return nil
}

// forget takes the digests of a person's id and of their spellings.
func (f files) forget(ctx context.Context, person string, drivers []string) error {
	ids, err := f.messageIDs()
	if err != nil {
		return err
	}
	for _, id := range ids {
		m, err := f.readMessage(id)
		isTheirs := m.Owner.Person == person || slices.Contains(drivers, m.Owner.Driver)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = nil
		case errors.Is(err, blob.ErrDamaged): // It may be theirs, and can never be sent.
			err = f.blobs().Remove(f.messagePath(id))
		case err == nil && isTheirs:
			err = f.removeMessage(m)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return f.blobs().Remove(f.path("people", person))
}

// undoIfErased removes what was just written, if a purge or an erasure has run meanwhile
// and so may have missed it. next is the message's entry.
func (w *watcher) undoIfErased(m message, next entry) error {
	if m.Session != "" {
		purged, err := w.files.store.Purged(m.Session)
		if err != nil || !purged {
			return err
		}
		return w.files.store.Purge(m.Session)
	}
	if m.Voids {
		return nil
	}
	for _, p := range next.Passes {
		if purged, err := w.files.store.Purged(p.Session); err != nil || !purged {
			return err
		}
	}
	if err := w.files.removeMessage(m); err != nil {
		return err
	}
	return w.files.blobs().Remove(w.files.entryPath(m.topic, m.Entry))
}
