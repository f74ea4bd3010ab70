package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// The callers of the methods in this file hold Catalog.writing.

const (
	sqliteOptions = "?_txlock=immediate" +
		"&_pragma=busy_timeout(10000)" + // milliseconds
		"&_pragma=synchronous(normal)" +
		"&_pragma=cache_size(-32000)" // KiB
	maxConnections = 4

	// After a scrub that took longer than slowScrub, the next waits scrubPause times as long as it took.
	slowScrub  = time.Second / 2
	scrubPause = 10
)

// open opens the file, and empties it if it has another schema or time zone.
func (c *Catalog) open(ctx context.Context) (*sql.DB, error) {
	if _, err := os.Stat(c.path); err != nil {
		// These would belong to a file that is gone.
		_ = os.Remove(c.path + "-wal")
		_ = os.Remove(c.path + "-shm")
		_ = os.Remove(c.path + "-journal")
	}
	db, err := sql.Open("sqlite", dataSourceName(c.path))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)

	err = transact(ctx, db, func(tx *sql.Tx) error { return ensureSchema(ctx, tx, schemaVersion(c.zone)) })
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	c.file, err = os.Stat(c.path)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// dataSourceName returns what the SQLite driver takes to open the file at path.
func dataSourceName(path string) string {
	journal := "wal"
	if disk.IsWindowsShare(path) {
		journal = "delete" // A write-ahead log needs shared memory, which a network share does not give.
	}
	// The separators are escaped too, or SQLite would take the start of //nas/share for a host.
	return "file:" + url.PathEscape(path) + sqliteOptions + "&_pragma=journal_mode(" + journal + ")"
}

func ensureSchema(ctx context.Context, tx *sql.Tx, version int32) error {
	var stored int32
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&stored); err != nil {
		return err
	}
	if stored == version {
		return nil
	}
	const drop = "DROP TABLE IF EXISTS sessions; DROP TABLE IF EXISTS tags; DROP TABLE IF EXISTS extras;" +
		" DROP TABLE IF EXISTS drivers; DROP TABLE IF EXISTS members;"
	_, err := tx.ExecContext(ctx, fmt.Sprintf("%s %s PRAGMA user_version = %d", drop, schema(), version))
	return err
}

// fileWasReplaced reports whether the open file is no longer the one at the path.
func (c *Catalog) fileWasReplaced() bool {
	file, err := os.Stat(c.path)
	return err != nil || !os.SameFile(file, c.file)
}

func (c *Catalog) closeFile() {
	if c.db != nil {
		_ = c.db.Close() // All that it holds can be read from the store again.
		c.db = nil
		c.people = nil
	}
}

// discard deletes a damaged file, so that the next update builds a new one.
func (c *Catalog) discard(why error) {
	c.log.Warn("rebuilding the catalog", "reason", why)
	c.closeFile()
	_ = os.Remove(c.path) // If it stays, opening it fails again and says so.
}

func isCorrupt(err error) bool {
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	primaryCode := sqliteErr.Code() & 0xff // The higher bits only add detail.
	return primaryCode == sqlite3.SQLITE_CORRUPT || primaryCode == sqlite3.SQLITE_NOTADB
}

// scrub rewrites the file after a purge, since SQLite leaves copies of deleted
// rows in its pages even with secure_delete. Where that is slow, a run of purges
// shares one scrub.
func (c *Catalog) scrub(ctx context.Context) error {
	began := time.Now()
	if !c.needsScrub || c.people == nil || began.Before(c.scrubAfter) {
		return nil
	}
	if err := c.writePeople(ctx, c.people); err != nil { // This drops the drivers that no session has.
		return err
	}
	if _, err := c.db.ExecContext(ctx, "VACUUM"); err != nil {
		return err
	}
	var isBusy bool
	var logPages, movedPages int
	err := c.db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&isBusy, &logPages, &movedPages)
	if err != nil {
		return err
	}
	if isBusy { // A long query still reads the old pages.
		c.scrubAfter = time.Now().Add(scrubPause * time.Since(began))
		return nil
	}
	c.needsScrub = false
	if took := time.Since(began); took > slowScrub {
		c.scrubAfter = time.Now().Add(scrubPause * took)
	}
	return nil
}
