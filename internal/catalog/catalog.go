// Package catalog is a SQLite index of the store, for lists and aggregates. It
// is disposable: it rebuilds itself when it is deleted, damaged or behind.
package catalog

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
)

const (
	// updateEvery is how often Run applies the changes that were noted.
	updateEvery = 2 * time.Second
	// updatesPerComparison makes Run compare the catalog with the store once a minute.
	updatesPerComparison = 30
)

// Source is what the catalog is filled from.
type Source struct {
	// Sessions returns the id of every session.
	Sessions func() ([]string, error)
	// Stamp is cheap, and changes when the session does.
	Stamp func(id string) string
	// Summary returns nil for a session that no longer exists.
	Summary func(id string) (*session.Result, error)
	// Roster returns the same pointer for as long as the roster is the same. It may be nil.
	Roster func() (*roster.Roster, error)
}

// Catalog answers queries about many sessions.
type Catalog struct {
	path   string
	source Source
	zone   *time.Location
	log    *slog.Logger

	// writing guards the five fields below, and every write to the file. It is a
	// channel so that a request can give up waiting for it.
	writing chan struct{}
	// db is nil until the file is opened and compared with the store.
	db *sql.DB
	// file identifies the file that db has open, to notice when it is deleted or replaced.
	file os.FileInfo
	// people is the roster that the tables of people follow. It is nil if they must be written again.
	people *roster.Roster
	// needsScrub is set while the file may still hold parts of a purged session.
	needsScrub bool
	// scrubAfter is the earliest time for the next scrub.
	scrubAfter time.Time

	// mu guards the two fields below.
	mu sync.Mutex
	// dirty has the sessions that must be read again before the next query.
	dirty map[string]bool
	// unreadable has the sessions whose latest read failed, with the reasons.
	unreadable map[string]error
}

// New returns the catalog in the file at path, which it opens at first use.
// Days follow zone.
func New(path string, source Source, zone *time.Location, log *slog.Logger) *Catalog {
	return &Catalog{
		path:       path,
		source:     source,
		zone:       zone,
		log:        log,
		writing:    make(chan struct{}, 1),
		dirty:      map[string]bool{},
		unreadable: map[string]error{},
	}
}

// Zone returns the time zone that days follow.
func (c *Catalog) Zone() *time.Location { return c.zone }

// Changed notes that a session must be read again before the next query.
func (c *Catalog) Changed(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dirty[id] = true
}

// Unreadable returns the sessions that could not be read, with the reasons.
func (c *Catalog) Unreadable() map[string]error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.unreadable)
}

// Run keeps the catalog current until ctx ends. Once a minute it compares it
// with the store, for changes that no notice told of.
func (c *Catalog) Run(ctx context.Context) {
	failing := false // so that a run of failures is logged once
	for round := 1; ctx.Err() == nil; round++ {
		db, err := c.current(ctx)
		if err == nil && round%updatesPerComparison == 0 {
			err = c.compare(ctx, db)
		}
		if err != nil && !failing && ctx.Err() == nil {
			c.log.Warn("cannot update the catalog", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(updateEvery):
		}
	}
}

// Flush applies the changes that were noted.
func (c *Catalog) Flush(ctx context.Context) error {
	_, err := c.current(ctx)
	return err
}

// Scrub applies the changes that were noted, and then leaves no trace in the file or its
// log of any row that has gone, even if an earlier run of the program removed that row.
func (c *Catalog) Scrub(ctx context.Context) error {
	c.lock()
	c.needsScrub = true
	c.scrubAfter = time.Time{}
	c.unlock()
	if err := c.Flush(ctx); err != nil {
		return err
	}
	c.lock()
	defer c.unlock()
	if c.needsScrub {
		return errors.New("a long query keeps the catalog from being rewritten")
	}
	return nil
}

// Close closes the file, after any scrub that was put off.
func (c *Catalog) Close() {
	c.lock()
	defer c.unlock()
	c.scrubAfter = time.Time{}
	if c.db == nil {
		return
	}
	if err := c.scrub(context.Background()); err != nil {
		c.log.Warn("the catalog may hold parts of a purged session: delete it", "file", c.path, "error", err)
	}
	c.closeFile()
}

func (c *Catalog) lock() { c.writing <- struct{}{} }

func (c *Catalog) unlock() { <-c.writing }

// current returns the database with every change that was noted. If those
// cannot be written, as on a full disk, it returns both the database and the error.
func (c *Catalog) current(ctx context.Context) (*sql.DB, error) {
	select {
	case c.writing <- struct{}{}:
		defer c.unlock()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.db != nil && c.fileWasReplaced() {
		c.closeFile()
	}
	err := c.update(ctx)
	if isCorrupt(err) {
		c.discard(err)
		err = c.update(ctx)
	}
	return c.db, err
}

// query runs read on the current database, and once more on a rebuilt one if
// it finds damage.
func (c *Catalog) query(ctx context.Context, read func(*sql.DB) error) error {
	db, err := c.readable(ctx)
	if err != nil {
		return err
	}
	err = read(db)
	if !isCorrupt(err) {
		return err
	}

	c.lock()
	if c.db == db { // Otherwise another query has found the damage first.
		c.discard(err)
	}
	c.unlock()

	db, err = c.readable(ctx)
	if err != nil {
		return err
	}
	return read(db)
}

// readable returns the current database, or one that is behind if the changes cannot be written.
func (c *Catalog) readable(ctx context.Context) (*sql.DB, error) {
	db, err := c.current(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err() // Any other error follows from that.
	}
	if db == nil {
		return nil, err
	}
	return db, nil
}
