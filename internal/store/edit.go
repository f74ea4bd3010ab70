package store

import (
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// An edit is written in the oldest format that has all of it. An older release then
// still opens the sessions that it can read rightly, and refuses the others.
const (
	editFormat      = "tacho.edit/3"
	editFormatOlder = "tacho.edit/2"
)

type editFile struct {
	Format string `json:"format"`
	journal.Edit
}

// CreateEdit writes edit number n, counted from 1. It returns fs.ErrExist if
// that number is taken.
func (s *Store) CreateEdit(id string, n int, edit journal.Edit) error {
	return s.saveEdit(id, n, edit, blob.Create)
}

// ReplaceEdit writes edit number n again. Only the erasure of a person may change an edit.
func (s *Store) ReplaceEdit(id string, n int, edit journal.Edit) error {
	return s.saveEdit(id, n, edit, blob.Replace)
}

func (s *Store) saveEdit(id string, n int, edit journal.Edit, mode blob.Mode) error {
	file := editFile{Format: editFormatOlder, Edit: edit}
	if edit.ChangesMetadata() || edit.Rules.HasDefinitions() {
		file.Format = editFormat
	}
	return s.blobs.SaveJSON(editPath(id, n), file, mode)
}

// ReadEdit returns edit number n.
func (s *Store) ReadEdit(id string, n int) (journal.Edit, error) {
	var file editFile
	if err := s.blobs.ReadJSON(editPath(id, n), editFormat, &file); err != nil {
		return journal.Edit{}, err
	}
	return file.Edit, nil
}
