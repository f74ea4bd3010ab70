package store

import (
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

const editFormat = "tacho.edit/2"

type editFile struct {
	Format string `json:"format"`
	journal.Edit
}

// CreateEdit writes edit number n, counted from 1. It returns fs.ErrExist if
// that number is taken.
func (s *Store) CreateEdit(id string, n int, edit journal.Edit) error {
	return s.blobs.SaveJSON(editPath(id, n), editFile{Format: editFormat, Edit: edit}, blob.Create)
}

// ReadEdit returns edit number n.
func (s *Store) ReadEdit(id string, n int) (journal.Edit, error) {
	var file editFile
	if err := s.blobs.ReadJSON(editPath(id, n), editFormat, &file); err != nil {
		return journal.Edit{}, err
	}
	return file.Edit, nil
}
