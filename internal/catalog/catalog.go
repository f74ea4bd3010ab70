// Package catalog is a SQLite index of the store, for lists and aggregates. It
// is disposable: it rebuilds itself when it is deleted, damaged or behind.
package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tacho-telemetry/tacho/internal/session"
)

// Source is what the catalog is filled from.
type Source struct {
	Sessions func() ([]string, error)
	// Stamp is cheap, and changes when the session does.
	Stamp func(id string) string
	// Summary returns nil for a session that is no more.
	Summary func(id string) (*session.Result, error)
}

// Catalog answers queries about many sessions.
type Catalog struct {
	path   string
	source Source
	zone   *time.Location
	log    *slog.Logger

	writing chan struct{} // a lock that a request can give up waiting for
	db      *sql.DB       // nil until it is opened and filled
	file    os.FileInfo
	// traces is set while the file may still hold parts of a purged session.
	traces     bool
	scrubAfter time.Time

	mu         sync.Mutex
	dirty      map[string]bool
	unreadable map[string]error
}

// New returns the catalog in the file at path, which it opens at first use.
// Days follow zone.
func New(path string, source Source, zone *time.Location, log *slog.Logger) *Catalog {
	return &Catalog{path: path, source: source, zone: zone, log: log, writing: make(chan struct{}, 1), dirty: map[string]bool{}, unreadable: map[string]error{}}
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
	var last error
	for tick := 1; ctx.Err() == nil; tick++ {
		db, err := c.current(ctx)
		if err == nil && tick%30 == 0 {
			err = c.compare(ctx, db)
		}
		if err != nil && last == nil && ctx.Err() == nil {
			c.log.Warn("cannot update the catalog", "error", err)
		}
		last = err
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
}

// Close closes the file.
func (c *Catalog) Close() {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	if c.scrubAfter = (time.Time{}); c.db != nil {
		if err := c.scrub(context.Background()); err != nil {
			c.log.Warn("the catalog may hold parts of a purged session: delete it", "file", c.path, "error", err)
		}
	}
	c.closeFile()
}

// scrub rewrites the file, since SQLite leaves copies of deleted rows in its
// pages even with secure_delete. Where that is slow, a run of purges shares one.
func (c *Catalog) scrub(ctx context.Context) error {
	began := time.Now()
	if !c.traces || began.Before(c.scrubAfter) {
		return nil
	}
	if _, err := c.db.ExecContext(ctx, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
		return err
	}
	if c.traces = false; time.Since(began) > time.Second/2 {
		c.scrubAfter = time.Now().Add(10 * time.Since(began))
	}
	return nil
}

func (c *Catalog) closeFile() {
	if c.db != nil {
		_ = c.db.Close() // nothing in it is lost
		c.db = nil
	}
}

// Flush applies the changes that were noted.
func (c *Catalog) Flush(ctx context.Context) error {
	_, err := c.current(ctx)
	return err
}

// current returns the database with every change that was noted. If those
// cannot be written, as on a full disk, it returns it with the error.
func (c *Catalog) current(ctx context.Context) (*sql.DB, error) {
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if file, err := os.Stat(c.path); c.db != nil && (err != nil || !os.SameFile(file, c.file)) {
		c.closeFile()
	}
	err := c.update(ctx)
	if corrupt(err) {
		c.discard(err)
		err = c.update(ctx)
	}
	return c.db, err
}

func corrupt(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && (e.Code()&0xff == sqlite3.SQLITE_CORRUPT || e.Code()&0xff == sqlite3.SQLITE_NOTADB)
}

// discard needs c.writing.
func (c *Catalog) discard(why error) {
	c.log.Warn("rebuilding the catalog", "reason", why)
	c.closeFile()
	_ = os.Remove(c.path) // if it stays, opening it fails again and says so
}

// query runs read on the current database, and once more on a rebuilt one if
// it finds damage.
func (c *Catalog) query(ctx context.Context, read func(*sql.DB) error) error {
	for try := 0; ; try++ {
		db, err := c.current(ctx)
		if db == nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if err = read(db); !corrupt(err) || try > 0 {
			return err
		}
		c.writing <- struct{}{}
		if c.db == db {
			c.discard(err)
		}
		<-c.writing
	}
}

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
	c.mu.Lock()
	ids := slices.Collect(maps.Keys(c.dirty))
	clear(c.dirty)
	c.mu.Unlock()
	for from := 0; from < len(ids); from += 1000 {
		if err := c.refresh(ctx, ids[from:min(from+1000, len(ids))]); err != nil {
			for _, id := range ids[from:] {
				c.Changed(id)
			}
			return err
		}
	}
	return c.scrub(ctx)
}

func (c *Catalog) open(ctx context.Context) (*sql.DB, error) {
	if _, err := os.Stat(c.path); err != nil {
		for _, suffix := range []string{"-wal", "-shm"} {
			_ = os.Remove(c.path + suffix) // of a file that is gone
		}
	}
	options := "?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)" +
		"&_pragma=cache_size(-32000)"
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(c.path)}).EscapedPath()+options)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	err = transact(ctx, db, func(tx *sql.Tx) error {
		var has int32
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&has); err != nil || has == version(c.zone) {
			return err
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf("DROP TABLE IF EXISTS sessions; DROP TABLE IF EXISTS tags; %s PRAGMA user_version = %d", schema(), version(c.zone)))
		return err
	})
	if err == nil {
		c.file, err = os.Stat(c.path)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // the first error says more
		return err
	}
	return tx.Commit()
}

// compare notes each session that the store and the catalog disagree on.
func (c *Catalog) compare(ctx context.Context, db *sql.DB) error {
	stamps := map[string]string{}
	err := scan(ctx, db, "SELECT id, stamp FROM sessions", nil, func(cells []any) {
		id, _ := cells[0].(string)
		stamps[id], _ = cells[1].(string)
	})
	if err != nil {
		return err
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
	for id := range stamps {
		c.Changed(id)
	}
	return nil
}

func (c *Catalog) refresh(ctx context.Context, ids []string) error {
	// The store is read inside the transaction, so that of two processes that
	// share the file, the later writer has the later view.
	return transact(ctx, c.db, func(tx *sql.Tx) error {
		w, err := newWriter(ctx, tx, c.zone)
		for i := 0; err == nil && i < len(ids); i++ {
			id, stamp := ids[i], c.source.Stamp(ids[i])
			summary, readErr := c.source.Summary(id)
			if c.noteRead(id, readErr); readErr == nil {
				var had bool
				had, err = w.put(ctx, id, stamp, summary)
				c.traces = c.traces || had && summary == nil
			}
		}
		return err
	})
}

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

// scan calls visit with the cells of each row, which it may keep.
func scan(ctx context.Context, db *sql.DB, query string, args []any, visit func([]any)) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	pointers := make([]any, len(columns))
	for err == nil && rows.Next() {
		cells := make([]any, len(columns))
		for i := range cells {
			pointers[i] = &cells[i]
		}
		if err = rows.Scan(pointers...); err == nil {
			visit(cells)
		}
	}
	return cmp.Or(err, rows.Err())
}
