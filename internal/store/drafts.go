package store

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// draftPatience is how long a save that is under way may leave its temporary file untouched.
const draftPatience = 3 * time.Second

// RemoveAbandonedDrafts removes the temporary files that a crash has left of saves on this
// machine, however lately. It tells them from those in use by waiting: a save that is
// slower than draftPatience fails, and its batch comes again. It leaves uploads alone.
func (s *Store) RemoveAbandonedDrafts() error {
	drafts, err := s.blobs.Drafts()
	if err != nil {
		return err
	}
	var files disk.OS
	var errs []error
	deadline := time.Now().Add(draftPatience)
	for _, draft := range drafts {
		for isFresh(draft) && time.Now().Before(deadline) {
			time.Sleep(draftPatience / 100)
		}
		errs = append(errs, files.RemoveAll(draft), files.SyncDir(filepath.Dir(draft)))
	}
	return errors.Join(errs...)
}

func isFresh(draft string) bool {
	info, err := os.Stat(draft)
	return err == nil && time.Since(info.ModTime()) < draftPatience
}
