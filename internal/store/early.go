package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

const earlyFormat = "tacho.early/1"

// EarlyEdit is an edit to a session that has no batch yet, such as a video's link or a note.
type EarlyEdit struct {
	// Drive is the token of the drive that it is for. If it is empty, any drive will do.
	Drive string `json:"drive"`
	// MayReplace says that its author may replace a file that has its name.
	MayReplace bool `json:"may_replace,omitempty"`
	// VideoStart, if set, gives the video's offset once the session's start is known.
	VideoStart time.Time    `json:"video_start,omitzero"`
	Edit       journal.Edit `json:"edit"`
	// Names is the edit that Edit names by its number, as an undo does. That number is not
	// certain until both are in the journal.
	Names *journal.Edit `json:"names,omitempty"`
}

type earlyFile struct {
	Format string `json:"format"`
	EarlyEdit
}

// SaveEarly writes an early edit, and waits until it is durable.
func (s *Store) SaveEarly(id string, early EarlyEdit) error {
	// The names sort by time, and two ingesters never choose the same one.
	name := fmt.Sprintf("%020d.%.8s.json", time.Now().UnixNano(), rand.Text())
	file := earlyFile{Format: earlyFormat, EarlyEdit: early}
	return s.blobs.SaveJSON(sessionPath(id, earlyDir, name), file, blob.Create)
}

// ListEarly returns the names of the early edits under an id, oldest first.
func (s *Store) ListEarly(id string) ([]string, error) {
	return s.blobs.List(sessionPath(id, earlyDir))
}

// ReadEarly returns the early edit with a name.
func (s *Store) ReadEarly(id, name string) (EarlyEdit, error) {
	var file earlyFile
	if err := s.blobs.ReadJSON(sessionPath(id, earlyDir, name), earlyFormat, &file); err != nil {
		return EarlyEdit{}, err
	}
	return file.EarlyEdit, nil
}

// RemoveEarly removes an early edit, and leaves the file that it links.
func (s *Store) RemoveEarly(id, name string) error {
	return s.blobs.Remove(sessionPath(id, earlyDir, name))
}

// UploadPaths returns the paths of the files that were stored for an edit.
func UploadPaths(id string, edit journal.Edit) []string {
	switch {
	case edit.Video != nil && edit.Video.SHA256 != "":
		return []string{VideoPath(id, *edit.Video), indexPath(id, *edit.Video)}
	case edit.Attachment != nil && edit.Attachment.Stored():
		return []string{AttachmentPath(id, *edit.Attachment)}
	default:
		return nil
	}
}

// StaleUploads returns the paths of the early edits under an id, and of the uploaded
// files. It returns none if any of them was written after a time.
func (s *Store) StaleUploads(id string, before time.Time) (edits, files []string, err error) {
	for _, dir := range []string{earlyDir, videosDir, attachmentsDir} {
		entries, err := s.blobs.Stat(sessionPath(id, dir))
		if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(entries, func(e blob.Entry) bool { return e.Modified.After(before) }) {
			return nil, nil, nil
		}
		for _, entry := range entries {
			if dir == earlyDir {
				edits = append(edits, sessionPath(id, dir, entry.Name))
			} else {
				files = append(files, sessionPath(id, dir, entry.Name))
			}
		}
	}
	return edits, files, nil
}

// RemoveEmptyFolders removes the folders that uploads made for an id, and then the
// id's own. One that is not empty stays, so a drive that has just come is safe.
func (s *Store) RemoveEmptyFolders(id string) {
	for _, dir := range []string{earlyDir, videosDir, attachmentsDir, "."} {
		_ = os.Remove(s.blobs.LocalPath(path.Join(sessionPath(id), dir))) // A bucket has no folders.
	}
}
