package store

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

const (
	tombstoneFormat       = "tacho.tombstone/1"
	hiddenTombstoneFormat = "tacho.hidden-tombstone/1"
)

// Purged reports whether a session was erased for good.
func (s *Store) Purged(id string) (bool, error) {
	// In this order, one of the two is found even while HideTombstone runs.
	purged, err := s.blobs.Exists(tombstonePath(id))
	if err != nil || purged {
		return purged, err
	}
	return s.blobs.Exists(hiddenTombstonePath(id))
}

// HideTombstone replaces a purged session's tombstone by one that has only a digest of the id.
func (s *Store) HideTombstone(id string) error {
	tombstone := map[string]string{"format": hiddenTombstoneFormat}
	if err := s.blobs.SaveJSON(hiddenTombstonePath(id), tombstone, blob.Replace); err != nil {
		return err
	}
	return s.blobs.Remove(tombstonePath(id))
}

// PurgedIDs returns the id of every session that was erased for good, unless its tombstone is hidden.
func (s *Store) PurgedIDs() ([]string, error) {
	ids, err := s.blobs.List(purgedDir)
	ids = slices.DeleteFunc(ids, func(name string) bool { return strings.HasSuffix(name, hiddenSuffix) })
	for i, name := range ids {
		ids[i] = strings.TrimSuffix(name, ".json")
	}
	return ids, err
}

// Purge writes a permanent tombstone, and then erases all else that the store
// holds of a session. It can run again, to finish after a crash.
func (s *Store) Purge(id string) error {
	if err := s.saveTombstone(id); err != nil {
		return err
	}
	if err := s.blobs.RemoveUploads(id); err != nil {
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

// saveTombstone makes sure of a durable tombstone. It does not write one again,
// since each late batch purges anew, and a bucket may throttle the writes to a key.
func (s *Store) saveTombstone(id string) error {
	purged, err := s.Purged(id)
	if err != nil {
		return err
	}
	if purged {
		return s.blobs.Sync(purgedDir)
	}
	tombstone := map[string]string{"format": tombstoneFormat, "id": id}
	err = s.blobs.SaveJSON(tombstonePath(id), tombstone, blob.Create)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
