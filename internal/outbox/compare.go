package outbox

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

// A process may die between a seal and noting it. So at its start, and now and then, a
// watcher compares each session's stamp with those that have been noted, as the catalog
// does. It reads only the sessions that differ. Both files here only save work.

const (
	seenFile       = "seen.json"
	seenFormat     = "tacho.outbox-seen/1"
	followedFile   = "followed.json"
	followedFormat = "tacho.outbox-followed/1"
)

// seen has a mark for each session as it was when it was last noted.
type seen struct {
	Format   string `json:"format"`
	Sessions marks  `json:"sessions"`
}

// followed has the version of the roster whose changes have all been noted.
type followed struct {
	Format  string `json:"format"`
	Version int    `json:"roster_version"`
}

func (w *watcher) saveFollowed(version int) error {
	content := followed{Format: followedFormat, Version: version}
	if err := w.files.blobs().SaveJSON(w.files.path(followedFile), content, blob.Replace); err != nil {
		return err
	}
	w.followed = version
	return nil
}

func (w *watcher) compare(ctx context.Context) error {
	if err := w.prepare(ctx); err != nil {
		return err
	}
	noted, err := w.readSeen()
	if err != nil {
		return err
	}
	ids, err := w.files.store.Survey()
	if err != nil {
		return err
	}
	// An ask for earlier results changes every mark.
	ask := ""
	if from := w.earlier.askedFrom; from != nil {
		ask = from.UTC().String()
	}
	now := make(marks, 0, len(ids))
	for _, id := range ids {
		// The stamp is taken first, so that a change during the look shows next time.
		m := markOf(id, w.files.store.Stamp(id), ask)
		if noted.has(m) || w.note(ctx, subject{session: id}) {
			now = append(now, m)
		}
		w.noteChanged(ctx) // A new drive does not wait for a long comparison.
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	slices.Sort(now)
	if !slices.Equal(now, noted) {
		content := seen{Format: seenFormat, Sessions: now}
		if err := w.files.blobs().SaveJSON(w.files.path(seenFile), content, blob.Replace); err != nil {
			return err
		}
	}
	w.hasCompared = true
	return nil
}

// prepare reads all that looking at a subject needs.
func (w *watcher) prepare(ctx context.Context) error {
	if err := w.begin(ctx); err != nil {
		return err
	}
	from, err := w.files.askedFrom()
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.earlier.askedFrom = from
	w.mu.Unlock()
	return w.followRoster()
}

// readSeen returns no marks if the roster has had changes that nobody followed, since those may bear on any drive.
func (w *watcher) readSeen() (marks, error) {
	if !w.hasCompared {
		var stored followed
		err := w.files.blobs().ReadJSON(w.files.path(followedFile), followedFormat, &stored)
		if err != nil && !blob.IsLost(err) {
			return nil, err
		}
		w.followed = stored.Version
		if stored.Version != w.roster.Version() {
			return nil, nil
		}
	}
	var stored seen
	err := w.files.blobs().ReadJSON(w.files.path(seenFile), seenFormat, &stored)
	if blob.IsLost(err) {
		return nil, nil
	}
	return stored.Sessions, err
}
