package store

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/replay"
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

var indexFormat = binaryFormat{"TIDX", 1}

func indexPath(id string, v journal.Video) string { return videoPath(id, v) + ".index" }

// SaveIndex keeps a video's index, which is derived from it.
func (s *Store) SaveIndex(id string, v journal.Video, index *replay.Index) error {
	data := bytes.NewBuffer(indexFormat.start())
	zipped := gzip.NewWriter(data)
	if err := errors.Join(json.NewEncoder(zipped).Encode(index), zipped.Close()); err != nil {
		return err
	}
	return s.saveNow(indexPath(id, v), finish(data.Bytes()), Replace)
}

// ReadIndex returns what SaveIndex kept.
func (s *Store) ReadIndex(id string, v journal.Video) (index *replay.Index, err error) {
	rel := indexPath(id, v)
	data, err := s.read(rel)
	if err == nil {
		data, err = indexFormat.open(rel, data)
	}
	if err != nil {
		return nil, err
	}
	zipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil || json.NewDecoder(zipped).Decode(&index) != nil || index == nil {
		return nil, damaged(rel, "it is malformed")
	}
	return index, nil
}
