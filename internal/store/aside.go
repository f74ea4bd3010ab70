package store

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// This file is what is not part of any session: refused batches, and the
// tombstones of purged sessions.

// The oldest refused batches make way beyond these.
const (
	maxRefusedBytes = 256 << 20
	maxRefusedFiles = 1000
)

// Refusal is a message that was not stored, with the reason.
type Refusal struct {
	Format  string              `json:"format"`
	At      time.Time           `json:"at"`
	Reason  string              `json:"reason"`
	Subject string              `json:"subject"`
	Header  map[string][]string `json:"header,omitempty"`
	Body    []byte              `json:"body"`
}

// KeepRefused sets a message aside under the id that it was sent to.
func (s *Store) KeepRefused(id string, r Refusal) error {
	if tacho.CheckID(id) != nil {
		id = "_invalid"
	}
	r.Format = "tacho.refused/1"
	err := s.saveJSON(path.Join(refusedDir, id+"."+digest(r.Body)[:16]+".json"), r, Create)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	files, err := s.files.stat(refusedDir)
	slices.SortFunc(files, func(a, b entry) int { return b.modified.Compare(a.modified) })
	var total int64
	for i, f := range files {
		if total += f.size; total > s.refusedCap || i >= maxRefusedFiles {
			err = cmp.Or(err, s.remove(path.Join(refusedDir, f.name)))
		}
	}
	return err
}

// Refused returns the names of the batches that are set aside under an id.
func (s *Store) Refused(id string) ([]string, error) {
	names, err := s.list(refusedDir)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, id+".") }), err
}

func tombstonePath(id string) string { return path.Join(purgedDir, id+".json") }

// Purged reports whether a session was erased for good.
func (s *Store) Purged(id string) (bool, error) {
	_, err := s.files.read(tombstonePath(id), whole)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Purge writes a permanent tombstone, and then erases all else that the store
// holds of a session. It can run again, to finish after a crash.
func (s *Store) Purge(id string) error {
	err := s.saveJSON(tombstonePath(id), map[string]string{"format": "tacho.tombstone/1", "id": id}, Create)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	names, err := s.Refused(id)
	for _, name := range names {
		err = errors.Join(err, s.remove(path.Join(refusedDir, name)))
	}
	if err != nil {
		return err // the session's folder stays, so that a sweep comes back
	}
	return s.remove(sessionPath(id))
}
