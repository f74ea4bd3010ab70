package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// sessionsPerTransaction bounds how long a transaction keeps other processes from writing.
const sessionsPerTransaction = 1000

// update opens the file if need be, and reads each dirty session again. The
// caller holds c.writing.
func (c *Catalog) update(ctx context.Context) error {
	if c.db == nil {
		db, err := c.open(ctx)
		if err != nil {
			return fmt.Errorf("opening the catalog: %w", err)
		}
		if err := c.compare(ctx, db); err != nil {
			return errors.Join(err, db.Close())
		}
		c.db = db
	}
	followed := c.people
	if err := c.followRoster(ctx); err != nil {
		return err
	}
	if followed != nil && followed != c.people && c.people.LacksAnyOf(followed) {
		c.needsScrub = true // Another ingester may be erasing them.
	}
	for pending := c.takeDirty(); len(pending) > 0; {
		n := min(len(pending), sessionsPerTransaction)
		if err := c.refresh(ctx, pending[:n]); err != nil {
			for _, id := range pending {
				c.Changed(id)
			}
			return err
		}
		pending = pending[n:]
	}
	return c.scrub(ctx)
}

func (c *Catalog) takeDirty() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := slices.Collect(maps.Keys(c.dirty))
	clear(c.dirty)
	return ids
}

// compare marks as dirty each session that the store and the catalog disagree on.
func (c *Catalog) compare(ctx context.Context, db *sql.DB) error {
	rows, err := statement{text: "SELECT id, stamp FROM sessions"}.rows(ctx, db)
	if err != nil {
		return err
	}
	stamps := make(map[string]string, len(rows))
	for _, cells := range rows {
		id, _ := cells[0].(string)
		stamp, _ := cells[1].(string)
		stamps[id] = stamp
	}
	ids, err := c.source.Sessions()
	if err != nil {
		return err
	}
	for _, id := range ids {
		if stamps[id] != c.source.Stamp(id) {
			c.Changed(id)
		}
		delete(stamps, id)
	}
	for id := range stamps { // These have gone from the store.
		c.Changed(id)
	}
	return nil
}

// refresh replaces the rows of some sessions. One that cannot be read keeps the rows that it has.
//
// The store is read inside the transaction, so that of two processes that share
// the file, the later writer has the later view.
func (c *Catalog) refresh(ctx context.Context, ids []string) error {
	return transact(ctx, c.db, func(tx *sql.Tx) error {
		w, err := newWriter(ctx, tx, c.zone, c.people)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := c.refreshOne(ctx, w, id); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Catalog) refreshOne(ctx context.Context, w *writer, id string) error {
	// The stamp is taken first, so that a change during the read shows at the next comparison.
	stamp := c.source.Stamp(id)
	summary, readErr := c.source.Summary(id)
	c.noteRead(id, readErr)
	if readErr != nil {
		return nil
	}
	existed, err := w.remove(ctx, id)
	if err != nil {
		return err
	}
	if summary != nil {
		return w.add(ctx, summary, stamp)
	}
	if existed {
		c.needsScrub = true
	}
	return nil
}

// noteRead records how the read of a session went, and logs the first of a run of failures.
func (c *Catalog) noteRead(id string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		delete(c.unreadable, id)
		return
	}
	if c.unreadable[id] == nil {
		c.log.Warn("cannot read a session", "session", id, "error", err)
	}
	c.unreadable[id] = err
}
