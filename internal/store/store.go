// Package store knows the path and the encoding of each file of a session.
// docs/formats.md describes those files.
//
// Package blob keeps the bytes, and package archive decides what the files
// must hold and when they are written.
package store

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/disk"
)

// Store is the sessions' files in one data folder or bucket.
type Store struct {
	blobs   *blob.Store
	stamper *blob.Stamper
	// refusedCap is how many bytes of refused batches are kept.
	refusedCap int64
	// lastRules are the rules of the claim that was read last.
	lastRules atomic.Pointer[parsedRules]
	// catalogName chooses this process's catalog file, once.
	catalogName func() string
	// curveCache has the curves that were read last.
	curveCache curveCache
}

// Open opens a data folder for writing through fsys, and makes it if need be.
func Open(dir string, fsys disk.FS) (*Store, error) {
	return newStore(blob.Open(dir, sessionsDir, fsys))
}

// OpenReadOnly opens a data folder that exists. It never writes there, so it
// is safe beside a running ingester and on a backup.
func OpenReadOnly(dir string) (*Store, error) {
	return newStore(blob.OpenReadOnly(dir, sessionsDir))
}

// OpenBucket opens a bucket for writing, and makes it if need be. What stays on
// this machine goes in localDir. ctx covers only the opening.
func OpenBucket(ctx context.Context, address blob.Bucket, localDir string) (*Store, error) {
	return newStore(blob.OpenBucket(ctx, address, localDir))
}

// OpenBucketReadOnly opens a bucket that exists, and never writes to it or to
// this machine. Its requests end when ctx does.
func OpenBucketReadOnly(ctx context.Context, address blob.Bucket) (*Store, error) {
	return newStore(blob.OpenBucketReadOnly(ctx, address, sessionsDir))
}

// newStore takes the two results of opening a blob store.
func newStore(blobs *blob.Store, openErr error) (*Store, error) {
	if openErr != nil {
		return nil, openErr
	}
	s := &Store{
		blobs:      blobs,
		stamper:    blobs.NewStamper(sessionsDir, sessionFile, batchesDir, journalDir),
		refusedCap: maxRefusedBytes,
	}
	s.catalogName = sync.OnceValue(s.reserveCatalog)
	return s, nil
}

// Blobs returns the bytes beneath the store, with its locks and its health.
func (s *Store) Blobs() *blob.Store {
	return s.blobs
}

// Close waits for every save and its callback.
func (s *Store) Close() {
	s.blobs.Close()
}

// Sessions returns the ids that have a folder, in order.
func (s *Store) Sessions() ([]string, error) {
	names, err := s.blobs.List(sessionsDir)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return tacho.CheckID(name) != nil }), nil
}

// Survey is Sessions for a caller that goes on to compare their stamps.
func (s *Store) Survey() ([]string, error) {
	if err := s.stamper.Survey(); err != nil {
		return nil, err
	}
	return s.Sessions()
}

// Stamp returns text that changes when a session does, and is never newer than
// the session. In a bucket it costs no request, and changes only with a Survey.
func (s *Store) Stamp(id string) string {
	return s.stamper.Stamp(id)
}

// LastWrite returns when a batch of the session was last stored.
func (s *Store) LastWrite(id string) (time.Time, error) {
	return s.blobs.LastWrite(sessionPath(id, batchesDir))
}
