package store

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const refusedFormat = "tacho.refused/1"

// Beyond these limits, the oldest refused batches are removed.
const (
	maxRefusedBytes = 256 << 20
	maxRefusedFiles = 1000
)

// Refusal is a message that was not stored, with the reason.
type Refusal struct {
	At      time.Time           `json:"at"`
	Reason  string              `json:"reason"`
	Subject string              `json:"subject"`
	Header  map[string][]string `json:"header,omitempty"`
	Body    []byte              `json:"body"`
}

// Message returns the message as it was sent. Headers that were refused count as absent.
func (r Refusal) Message() wire.Message {
	message, _ := wire.Parse(r.Header, r.Body)
	return message
}

// KeepRefused sets a message aside under the id that it was sent to.
func (s *Store) KeepRefused(id string, refusal Refusal) error {
	if tacho.CheckID(id) != nil {
		id = "_invalid"
	}
	name := id + "." + blob.Digest(refusal.Body)[:16] + ".json"
	file := struct {
		Format string `json:"format"`
		Refusal
	}{Format: refusedFormat, Refusal: refusal}

	err := s.blobs.SaveJSON(path.Join(refusedDir, name), file, blob.Create)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.removeOldRefused()
}

// removeOldRefused keeps the newest files that fit within the limits.
func (s *Store) removeOldRefused() error {
	files, err := s.blobs.Stat(refusedDir)
	if err != nil {
		return err
	}
	slices.SortFunc(files, func(a, b blob.Entry) int { return b.Modified.Compare(a.Modified) })
	var total int64
	var errs []error
	for i, file := range files {
		total += file.Size
		if total > s.refusedCap || i >= maxRefusedFiles {
			errs = append(errs, s.blobs.Remove(path.Join(refusedDir, file.Name)))
		}
	}
	return errors.Join(errs...)
}

// AllRefused returns the names of all the batches that are set aside.
func (s *Store) AllRefused() ([]string, error) {
	return s.blobs.List(refusedDir)
}

// ReadRefused returns the batch that is set aside with a name.
func (s *Store) ReadRefused(name string) (Refusal, error) {
	var refusal Refusal
	err := s.blobs.ReadJSON(path.Join(refusedDir, name), refusedFormat, &refusal)
	return refusal, err
}

// RemoveRefused erases the batch that is set aside with a name, if it is there.
func (s *Store) RemoveRefused(name string) error {
	return s.blobs.Remove(path.Join(refusedDir, name))
}

// Refused returns the names of the batches that are set aside under an id.
func (s *Store) Refused(id string) ([]string, error) {
	names, err := s.blobs.List(refusedDir)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, id+".") }), nil
}
