// Package store keeps sessions as durable files in a folder, which several
// processes may share. docs/formats.md describes the files.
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
	"time"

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

// What can be wrong with a session's id.
var (
	ErrNotFound = errors.New("there is no session")
	ErrPurged   = errors.New("was purged")
)

// Store is one data folder. Paths within it use slashes on every system.
type Store struct {
	root       string
	fsys       disk.FS // nil if the store is read-only
	refusedCap int64

	saver        saver
	pathLocks    locks
	sessionLocks locks

	mu         sync.Mutex
	synced     map[string]bool // folders whose own entries are durable
	failedSize int             // of the largest save that failed since the last good Check
	checking   sync.Mutex
}

// Open opens a data folder for writing through fsys, and makes it if need be.
func Open(dir string, fsys disk.FS) (*Store, error) {
	s := newStore(dir)
	s.fsys = fsys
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
	s := newStore(dir)
	if _, err := os.ReadDir(s.Path(sessionsDir)); err != nil {
		return nil, fmt.Errorf("%s is not a Tacho data folder: %w", dir, err)
	}
	return s, nil
}

func newStore(dir string) *Store {
	s := &Store{root: dir, refusedCap: maxRefusedBytes, synced: map[string]bool{}}
	s.saver.init(s.write)
	s.pathLocks.prefix = filepath.Join(s.Path(locksDir), "path-")
	s.sessionLocks.prefix = filepath.Join(s.Path(locksDir), "session-")
	return s
}

// Writable reports whether the store was opened for writing.
func (s *Store) Writable() bool { return s.fsys != nil }

// Close waits for every save and its callback.
func (s *Store) Close() { s.saver.close() }

// Path returns where a path within the store is on this system.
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
	dir, err := os.Open(s.Path(rel))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// write is what the saver does with each job.
func (s *Store) write(rel string, data []byte, mode Mode) error {
	if !s.Writable() {
		return errors.New("the store is read-only")
	}
	draft, err := disk.WriteDraft(s.fsys, s.Path(draftsDir), disk.Bytes(data))
	if err == nil {
		err = s.place(draft, rel, mode)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failedSize = max(s.failedSize, len(data))
		return fmt.Errorf("saving %s: %w", rel, err)
	}
	return err
}

// place gives a draft its name, under that path's lock.
func (s *Store) place(draft disk.Draft, rel string, mode Mode) error {
	unlock, err := s.pathLocks.lock(rel)
	if err != nil {
		draft.Discard()
		return err
	}
	defer unlock()
	if err := s.makeDir(path.Dir(rel)); err != nil {
		draft.Discard()
		return err
	}
	if mode == Replace {
		return draft.Replace(s.Path(rel))
	}
	return draft.Create(s.Path(rel))
}

// makeDir makes a folder durable, with those above it. One that exists is
// synced too, once, since whoever made it may have died before doing so.
func (s *Store) makeDir(rel string) error {
	if rel == "." {
		return nil
	}
	s.mu.Lock()
	known := s.synced[rel]
	s.mu.Unlock()
	if _, err := os.Stat(s.Path(rel)); err == nil && known {
		return nil
	}
	if err := s.makeDir(path.Dir(rel)); err != nil {
		return err
	}
	if err := s.fsys.Mkdir(s.Path(rel)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := s.fsys.SyncDir(s.Path(path.Dir(rel))); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.synced) > 50_000 {
		clear(s.synced)
	}
	s.synced[rel] = true
	return nil
}

// Check reports whether the store can be written, by writing as much as the
// largest save that has failed.
func (s *Store) Check() error {
	s.checking.Lock()
	defer s.checking.Unlock()
	s.mu.Lock()
	size := max(s.failedSize, 4096)
	s.mu.Unlock()
	probe := path.Join(sessionsDir, ".probe")
	if err := s.write(probe, make([]byte, size), Replace); err != nil {
		return fmt.Errorf("the data folder cannot be written: %w", err)
	}
	s.mu.Lock()
	s.failedSize = 0
	s.mu.Unlock()
	return s.fsys.RemoveAll(s.Path(probe))
}

// RemoveDrafts deletes the temporary files that crashes left behind. One that
// was written to lately may belong to another process.
func (s *Store) RemoveDrafts(olderThan time.Time) error {
	names, err := s.list(draftsDir)
	for _, name := range names {
		draft := s.Path(path.Join(draftsDir, name))
		if info, statErr := os.Stat(draft); statErr == nil && strings.HasSuffix(name, ".tmp") && info.ModTime().Before(olderThan) {
			err = errors.Join(err, s.fsys.RemoveAll(draft))
		}
	}
	return err
}
