package blob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// Upload is a file of any size that is on this machine's disk, and has no path
// in the store yet.
type Upload struct {
	disk.Draft
	Size   int64
	SHA256 string
}

// Receive copies content to a temporary file. The caller keeps or discards it.
func (s *Store) Receive(content io.Reader) (Upload, error) {
	hash := sha256.New()
	var size int64
	draft, err := disk.WriteDraft(s.fsys, s.LocalPath(draftsDir), func(w io.Writer) error {
		var err error
		size, err = io.Copy(io.MultiWriter(w, hash), content)
		return err
	})
	if err != nil {
		return Upload{}, err
	}
	return Upload{Draft: draft, Size: size, SHA256: fmt.Sprintf("%x", hash.Sum(nil))}, nil
}

// Keep gives an upload its path, in place of any file that has it.
func (s *Store) Keep(rel string, upload Upload) error {
	return s.backend.putUpload(rel, upload)
}

// OpenFile opens a file that may be too large to read at once.
func (s *Store) OpenFile(rel string) (File, error) {
	file, err := s.backend.open(rel)
	if err != nil {
		return nil, unreadable(rel, err)
	}
	return file, nil
}

// VerifyFile compares a file with its SHA-256, given in hexadecimal.
func (s *Store) VerifyFile(rel, sum string) error {
	file, err := s.OpenFile(rel)
	if err != nil {
		return err
	}
	defer file.Close()

	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if errors.Is(err, ErrUnreachable) {
		return unreadable(rel, err)
	}
	if err != nil {
		return Damaged(rel, "%v", err)
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != sum {
		return badChecksum(rel)
	}
	return nil
}

// RemoveDrafts deletes the temporary files that crashes left behind. It spares
// those that were written to lately, which may belong to another process.
func (s *Store) RemoveDrafts(olderThan time.Time) error {
	names, err := namesIn(s.LocalPath(draftsDir))
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		draft := s.LocalPath(path.Join(draftsDir, name))
		info, err := os.Stat(draft)
		if err != nil {
			continue // Its writer has published it since the listing.
		}
		if strings.HasSuffix(name, ".tmp") && info.ModTime().Before(olderThan) {
			errs = append(errs, s.fsys.RemoveAll(draft))
		}
	}
	return errors.Join(errs...)
}
