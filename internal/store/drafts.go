package store

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// draftPatience is how long a save that is under way is given to finish with its temporary file.
const draftPatience = 3 * time.Second

// RemoveAbandonedDrafts removes the temporary files that a crash has left of saves on this
// machine, however lately. It tells them from those in use by waiting: a save that is
// slower than draftPatience fails, and its batch comes again. It leaves uploads alone.
func (s *Store) RemoveAbandonedDrafts() error {
	drafts, err := s.blobs.Drafts()
	if err != nil {
		return err
	}
	for began := time.Now(); len(drafts) > 0 && time.Since(began) < draftPatience; {
		time.Sleep(draftPatience / 100)
		left, err := s.blobs.Drafts()
		if err != nil {
			return err
		}
		drafts = slices.DeleteFunc(drafts, func(draft string) bool { return !slices.Contains(left, draft) })
	}
	var errs []error
	for _, draft := range drafts {
		errs = append(errs, disk.OS{}.RemoveAll(draft), disk.OS{}.SyncDir(filepath.Dir(draft)))
	}
	return errors.Join(errs...)
}
