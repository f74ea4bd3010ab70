package store

import (
	"errors"
	"io/fs"
	"path"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const tombstoneFormat = "tacho.tombstone/1"

// Purged reports whether a session was erased for good.
func (s *Store) Purged(id string) (bool, error) {
	return s.blobs.Exists(tombstonePath(id))
}

// Purge writes a permanent tombstone, and then erases all else that the store
// holds of a session. It can run again, to finish after a crash.
func (s *Store) Purge(id string) error {
	tombstone := map[string]string{"format": tombstoneFormat, "id": id}
	err := s.blobs.SaveJSON(tombstonePath(id), tombstone, blob.Create)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	refused, err := s.Refused(id)
	if err != nil {
		return err
	}
	for _, name := range refused {
		if err := s.blobs.Remove(path.Join(refusedDir, name)); err != nil {
			return err
		}
	}
	// The session's folder goes last. While it is there, a sweep comes back to it.
	return s.blobs.Remove(sessionPath(id))
}
