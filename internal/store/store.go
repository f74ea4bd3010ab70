// Package store keeps sessions as durable files in a folder or an S3 bucket,
// which several processes may share. docs/formats.md describes the files.
//
// It knows where each file lives and how it is encoded. What the files must
// hold is package ingest's business.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// The folders at the top of a store.
const (
	sessionsDir = "sessions"
	purgedDir   = "purged"
	refusedDir  = "refused"
	draftsDir   = "tmp"
	locksDir    = "locks"
)

// Store is one data folder, or one prefix in a bucket. Paths within it use
// slashes on every system.
type Store struct {
	files  backend
	bucket *bucket // the same, or nil for a folder

	root       string  // the folder on this machine
	fsys       disk.FS // nil if the store is read-only
	refusedCap int64
	lastRules  atomic.Pointer[parsedRules]

	saver        saver
	pathLocks    locks
	sessionLocks locks

	mu         sync.Mutex
	failedSize int          // of the largest save that failed since the last good Check
	catalog    *flock.Flock // holds a catalog for this process
	checking   sync.Mutex
}

// Open opens a data folder for writing through fsys, and makes it if need be.
func Open(dir string, fsys disk.FS) (*Store, error) {
	s := newStore(dir, fsys)
	for _, sub := range []string{sessionsDir, draftsDir, locksDir} {
		if err := disk.MakeDirs(fsys, s.Path(sub)); err != nil {
			return nil, fmt.Errorf("the data folder cannot be written: %w", err)
		}
	}
	return s, nil
}

// OpenReadOnly opens a data folder that exists. It never writes there, so it
// is safe beside a running ingester and on a backup.
func OpenReadOnly(dir string) (*Store, error) {
	s := newStore(dir, nil)
	if _, err := os.ReadDir(s.Path(sessionsDir)); err != nil {
		return nil, fmt.Errorf("%s is not a Tacho data folder: %w", dir, err)
	}
	return s, nil
}

func newStore(dir string, fsys disk.FS) *Store {
	s := &Store{root: dir, fsys: fsys, refusedCap: maxRefusedBytes}
	s.files = &folder{root: dir, fsys: fsys, locks: &s.pathLocks, synced: map[string]bool{}}
	s.saver.init(s.write)
	s.pathLocks.prefix = filepath.Join(s.Path(locksDir), "path-")
	s.sessionLocks.prefix = filepath.Join(s.Path(locksDir), "session-")
	return s
}

// Writable reports whether the store was opened for writing.
func (s *Store) Writable() bool { return s.fsys != nil }

// Shared reports whether there may be writers that Lock does not keep out.
func (s *Store) Shared() bool { return s.bucket != nil }

// Close waits for every save and its callback.
func (s *Store) Close() {
	if s.saver.close(); s.bucket != nil {
		s.bucket.transport.close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.catalog != nil {
		_ = s.catalog.Close() // closing the descriptor frees the lock in any case
	}
}

// CatalogPath returns the file for this process's catalog. Ingesters that share
// a data folder share it. Those on a bucket each take the first that is free.
func (s *Store) CatalogPath() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for n, name := 2, "catalog.db"; s.Shared() && s.catalog == nil; n, name = n+1, fmt.Sprintf("catalog-%d.db", n) {
		lock := flock.New(s.Path(path.Join(locksDir, name)))
		if locked, err := lock.TryLock(); err != nil {
			break // a catalog that is shared works too
		} else if locked {
			s.catalog = lock
		}
	}
	if s.catalog == nil {
		return s.Path("catalog.db")
	}
	return s.Path(filepath.Base(s.catalog.Path()))
}

// Path returns where a path within the store is on this system. A bucket has
// only its local files there: catalogs, locks, drafts and an embedded broker's.
func (s *Store) Path(rel string) string { return filepath.Join(s.root, filepath.FromSlash(rel)) }

func sessionPath(id string, parts ...string) string {
	return path.Join(sessionsDir, id, path.Join(parts...))
}

// Lock keeps other goroutines and processes on this machine from working on a
// session. A holder must not lock a second session.
func (s *Store) Lock(id string) (unlock func(), err error) { return s.sessionLocks.lock(id) }

// Sessions returns the ids that have a folder, in order.
func (s *Store) Sessions() ([]string, error) {
	names, err := s.list(sessionsDir)
	return slices.DeleteFunc(names, func(name string) bool { return tacho.CheckID(name) != nil }), err
}

// list returns the names in a folder in order, and none if it is missing.
func (s *Store) list(rel string) ([]string, error) {
	names, _, err := s.files.list(path.Dir(rel), path.Base(rel))
	return names[0], err
}

// remove deletes a file or a whole folder, if it is there.
func (s *Store) remove(rel string) error { return s.files.remove(rel) }

// write is what the saver does with each job.
func (s *Store) write(rel string, data []byte, mode Mode) error {
	if !s.Writable() {
		return errors.New("the store is read-only")
	}
	err := s.files.put(rel, data, mode)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failedSize = max(s.failedSize, len(data))
		return fmt.Errorf("saving %s: %w", rel, err)
	}
	return err
}

// Check reports whether the store can be written, by writing to it. In a
// folder, that is as much as the largest save that has failed.
func (s *Store) Check() error {
	s.checking.Lock()
	defer s.checking.Unlock()
	s.mu.Lock()
	size := max(s.failedSize, 4096)
	s.mu.Unlock()
	if err := s.files.probe(size); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failedSize = 0
	return nil
}

// RemoveDrafts deletes the temporary files that crashes left behind. One that
// was written to lately may belong to another process.
func (s *Store) RemoveDrafts(olderThan time.Time) error {
	names, err := namesIn(s.Path(draftsDir))
	for _, name := range names {
		draft := s.Path(path.Join(draftsDir, name))
		if info, statErr := os.Stat(draft); statErr == nil && strings.HasSuffix(name, ".tmp") && info.ModTime().Before(olderThan) {
			err = errors.Join(err, s.fsys.RemoveAll(draft))
		}
	}
	return err
}
