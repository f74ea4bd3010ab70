package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// This file is what users upload. Each is named by its content, so a new upload
// never harms an earlier one, and an undo finds it still there.

// VideoPath returns the path of a stored video within the store.
func VideoPath(id string, v journal.Video) string {
	return sessionPath(id, "videos", path.Base(v.SHA256)+"."+path.Base(v.MediaType))
}

// AttachmentPath returns the path of a stored attachment within the store.
func AttachmentPath(id string, a journal.Attachment) string {
	return sessionPath(id, "attachments", path.Base(a.SHA256))
}

// Upload is a file that is on disk but in no session yet.
type Upload struct {
	disk.Draft
	Size   int64
	SHA256 string
}

// Receive copies an upload to a temporary file. The caller discards or keeps it.
func (s *Store) Receive(r io.Reader) (u Upload, err error) {
	hash := sha256.New()
	u.Draft, err = disk.WriteDraft(s.fsys, s.Path(draftsDir), func(w io.Writer) (err error) {
		u.Size, err = io.Copy(io.MultiWriter(w, hash), r)
		return err
	})
	u.SHA256 = fmt.Sprintf("%x", hash.Sum(nil))
	return u, err
}

// KeepUpload gives an upload its path.
func (s *Store) KeepUpload(rel string, u Upload) error { return s.files.putUpload(rel, u) }

// OpenUpload opens what was kept at a path.
func (s *Store) OpenUpload(rel string) (File, error) {
	f, err := s.files.open(rel)
	if err != nil {
		return nil, &FileError{rel, fmt.Errorf("cannot be read: %w", err)}
	}
	return f, nil
}

// CheckUpload compares what was kept at a path with its SHA-256.
func (s *Store) CheckUpload(rel, sum string) error {
	f, err := s.OpenUpload(rel)
	if err != nil {
		return err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); errors.Is(err, ErrUnreachable) {
		return &FileError{rel, fmt.Errorf("cannot be read: %w", err)}
	} else if err != nil {
		return damaged(rel, err)
	} else if fmt.Sprintf("%x", hash.Sum(nil)) != sum {
		return damaged(rel, badChecksum)
	}
	return nil
}
