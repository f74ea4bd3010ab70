// Package blob keeps files durably in a folder or an S3 bucket, which several
// processes may share. It has the locks, the background saver, and the version
// and checksum that every stored file carries. It knows nothing of sessions.
//
// Paths within a store use slashes on every system.
package blob

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// These folders are on this machine, even for a bucket.
const (
	draftsDir = "tmp"
	locksDir  = "locks"
)

// minProbeSize is how many bytes Check writes when no save has failed.
const minProbeSize = 4096

var errReadOnly = errors.New("the store is read-only")

// Store is one data folder, or one prefix in a bucket.
type Store struct {
	backend backend
	// bucket is the same value as backend, or nil if the store is a folder.
	bucket *bucket
	// localDir is the folder on this machine.
	localDir string
	// fsys writes in localDir. It is nil if the store is read-only.
	fsys disk.FS

	saver *saver
	// keyLocks are the locks that callers take with Lock.
	keyLocks *locks
	log      atomic.Pointer[slog.Logger]

	// checking lets one Check run at a time.
	checking sync.Mutex

	mu sync.Mutex
	// largestFailure is the size of the largest save that has failed since the
	// last Check that succeeded.
	largestFailure int
	// reserved are the locks that Reserve has taken. Close frees them.
	reserved []*flock.Flock
}

// Open opens a data folder for writing through fsys, and makes it if need be.
// mainDir names the folder in it that holds most of the data. That folder may
// be on a volume of its own, so it is where Check writes.
func Open(dir, mainDir string, fsys disk.FS) (*Store, error) {
	s := newStore(dir, fsys)
	s.backend = newFolder(dir, mainDir, fsys, s.newLocks("path-"))
	for _, name := range []string{mainDir, draftsDir, locksDir} {
		if err := disk.MakeDirs(fsys, s.LocalPath(name)); err != nil {
			return nil, fmt.Errorf("the data folder cannot be written: %w", err)
		}
	}
	return s, nil
}

// OpenReadOnly opens a data folder that has a folder mainDir. It never writes
// there, so it is safe beside a running ingester and on a backup.
func OpenReadOnly(dir, mainDir string) (*Store, error) {
	s := newStore(dir, nil)
	s.backend = newFolder(dir, mainDir, nil, nil)
	if _, err := os.ReadDir(s.LocalPath(mainDir)); err != nil {
		return nil, fmt.Errorf("%s is not a Tacho data folder: %w", dir, err)
	}
	return s, nil
}

// newStore returns a store that still lacks its back end.
func newStore(localDir string, fsys disk.FS) *Store {
	s := &Store{localDir: localDir, fsys: fsys}
	s.saver = newSaver(s.write)
	s.keyLocks = s.newLocks("session-")
	s.log.Store(slog.New(slog.DiscardHandler))
	return s
}

// newLocks returns the locks whose files start with a name. Released programs may
// share the folder, so the names cannot change.
func (s *Store) newLocks(name string) *locks {
	return &locks{
		prefix: filepath.Join(s.localDir, locksDir, name),
		gaveUp: func(file string, reason error) {
			s.log.Load().Warn("going on without a lock", "file", file, "reason", reason)
		},
	}
}

// SetLog says where the store tells of trouble that it has got past.
func (s *Store) SetLog(log *slog.Logger) {
	s.log.Store(log)
}

// Close waits for every save and its callback, and frees what was reserved.
func (s *Store) Close() {
	s.saver.close()
	if s.bucket != nil {
		s.bucket.transport.close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lock := range s.reserved {
		_ = lock.Close() // Closing the descriptor frees the lock in any case.
	}
	s.reserved = nil
}

// Writable reports whether the store was opened for writing.
func (s *Store) Writable() bool {
	return s.fsys != nil
}

// LocalPath returns where a path within the store is on this machine. For a
// bucket, only the files that stay on this machine are there.
func (s *Store) LocalPath(rel string) string {
	return filepath.Join(s.localDir, filepath.FromSlash(rel))
}

// Lock keeps the other goroutines of this process from locking the same key, and
// fails only if ctx ends first. It keeps out the other processes on this machine
// too, but waits for one of those for only a second. So it saves them from doing
// the same work, and nothing may depend on it to keep them apart.
func (s *Store) Lock(ctx context.Context, key string) (unlock func(), err error) {
	return s.keyLocks.lock(ctx, key)
}

// IsLocked reports whether a goroutine of this process has locked a key.
func (s *Store) IsLocked(key string) bool {
	return s.keyLocks.keys.IsLocked(key)
}

// Reserve takes a name for this process, until release or Close is called. It
// reports false if another process on this machine has the name.
func (s *Store) Reserve(name string) (release func(), reserved bool, err error) {
	lock := flock.New(s.LocalPath(path.Join(locksDir, name)))
	locked, err := lock.TryLock()
	if err != nil || !locked {
		return nil, false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reserved = append(s.reserved, lock)
	return func() { _ = lock.Close() }, true, nil
}

// Read returns a whole file. Its error is a FileError.
func (s *Store) Read(rel string) ([]byte, error) {
	return s.ReadStart(rel, wholeFile)
}

// ReadStart returns a file's first size bytes, or all of a shorter file.
func (s *Store) ReadStart(rel string, size int) ([]byte, error) {
	data, err := s.backend.read(rel, size)
	if err != nil {
		return nil, unreadable(rel, err)
	}
	return data, nil
}

// Exists reports whether there is a file, which must be a small one, at a path.
func (s *Store) Exists(rel string) (bool, error) {
	_, err := s.backend.read(rel, wholeFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// List returns the names in a folder in order. A missing folder has none.
func (s *Store) List(dir string) ([]string, error) {
	return s.backend.list(dir)
}

// ListAll lists some folders of one parent. In a bucket that takes one listing,
// however many folders there are.
func (s *Store) ListAll(parent string, dirs ...string) (Listing, error) {
	return s.backend.listAll(parent, dirs)
}

// Stat describes the files in a folder.
func (s *Store) Stat(dir string) ([]Entry, error) {
	return s.backend.stat(dir)
}

// Remove durably deletes a file or a whole folder, if it is there.
func (s *Store) Remove(rel string) error {
	return s.backend.remove(rel)
}

// Sync makes durable whatever a listing has shown of a folder. Another process
// may have created a file there and not yet synced the folder.
func (s *Store) Sync(dir string) error {
	return s.backend.sync(dir)
}

// write is what the saver does with each job.
func (s *Store) write(rel string, data []byte, mode Mode) error {
	if !s.Writable() {
		return errReadOnly
	}
	err := s.backend.put(rel, data, mode)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.largestFailure = max(s.largestFailure, len(data))
	return fmt.Errorf("saving %s: %w", rel, err)
}

// Check reports whether the store can be written, by writing to it. In a folder
// it writes as much as the largest save that has failed, so that a disk with a
// little room left does not pass.
func (s *Store) Check() error {
	s.checking.Lock()
	defer s.checking.Unlock()

	s.mu.Lock()
	size := max(s.largestFailure, minProbeSize)
	s.mu.Unlock()

	if err := s.backend.probe(size); err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.largestFailure = 0
	return nil
}

// Digest returns the SHA-256 of data in hexadecimal. A CRC could not tell
// stored files apart, because data that ends in its own CRC always has the same one.
func Digest(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
