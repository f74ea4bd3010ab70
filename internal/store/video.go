package store

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// A video is named by its content, so a new upload never harms an earlier one.
func videoPath(id string, v journal.Video) string {
	return sessionPath(id, "videos", path.Base(v.SHA256)+"."+path.Base(v.MediaType))
}

// Upload is a video that is on disk but in no session yet.
type Upload struct {
	disk.Draft
	Size   int64
	SHA256 string
}

// Receive copies a video to a temporary file. The caller discards or keeps it.
func (s *Store) Receive(r io.Reader) (u Upload, err error) {
	hash := sha256.New()
	u.Draft, err = disk.WriteDraft(s.fsys, s.Path(draftsDir), func(w io.Writer) (err error) {
		u.Size, err = io.Copy(io.MultiWriter(w, hash), r)
		return err
	})
	u.SHA256 = fmt.Sprintf("%x", hash.Sum(nil))
	return u, err
}

// KeepVideo makes an upload the file that v links.
func (s *Store) KeepVideo(id string, v journal.Video, u Upload) error {
	return s.place(u.Draft, videoPath(id, v), Replace)
}

// OpenVideo opens the file that v links.
func (s *Store) OpenVideo(id string, v journal.Video) (*os.File, error) {
	f, err := os.Open(s.Path(videoPath(id, v)))
	if err != nil {
		return nil, &FileError{videoPath(id, v), fmt.Errorf("cannot be read: %w", err)}
	}
	return f, nil
}

// CheckVideo compares a stored video with the checksum in its link.
func (s *Store) CheckVideo(id string, v journal.Video) error {
	f, err := s.OpenVideo(id, v)
	if err != nil {
		return err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return damaged(videoPath(id, v), err)
	} else if fmt.Sprintf("%x", hash.Sum(nil)) != v.SHA256 {
		return damaged(videoPath(id, v), badChecksum)
	}
	return nil
}
