package store

import (
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const originFormat = "tacho.origin/1"

// ErrCopyTooLarge is for a JSON batch whose copy, with 8 bytes a value, could not be read.
var ErrCopyTooLarge = errors.New("one of its batches is over 32 MiB as Protocol Buffers")

// Origin lists a fork's own copy of the drive that it continues. It is written
// once the copy is whole, and before the fork's first batch.
type Origin struct {
	// Sessions are those that the samples came from, the nearest first.
	Sessions []string `json:"sessions"`
	// Batches are the numbers of the copies. A number that is left out is a gap.
	Batches []int `json:"batches"`
}

type originContent struct {
	Format string `json:"format"`
	Origin
}

// SaveCopy stores one batch of the copy, and waits until it is durable.
func (s *Store) SaveCopy(batch *tacho.Batch) error {
	message, err := wire.Encode(batch)
	if err != nil {
		return fmt.Errorf("encoding the copy of a batch: %w", err)
	}
	if len(message.Body) > wire.MaxDecoded {
		return ErrCopyTooLarge
	}
	return s.blobs.SaveAndWait(copyPath(batch.Session.ID, batch.Seq), encodeBatch(batch, message), blob.Replace)
}

// ReadCopy returns one batch of the copy.
func (s *Store) ReadCopy(id string, seq int) (*tacho.Batch, error) {
	return s.readBatch(copyPath(id, seq), id, seq)
}

// SaveOrigin completes the copy.
func (s *Store) SaveOrigin(id string, origin Origin) error {
	content := originContent{Format: originFormat, Origin: origin}
	return s.blobs.SaveJSON(sessionPath(id, originFile), content, blob.Replace)
}

// ReadOrigin returns what SaveOrigin wrote. If that file is lost, it returns the
// error together with the batches that it can find.
func (s *Store) ReadOrigin(id string) (Origin, error) {
	var content originContent
	err := s.blobs.ReadJSON(sessionPath(id, originFile), originFormat, &content)
	if !blob.IsLost(err) {
		return content.Origin, err
	}
	names, listErr := s.blobs.List(sessionPath(id, originDir))
	if errors.Is(listErr, blob.ErrUnreachable) {
		return Origin{}, listErr
	}
	// Any other error from the listing says no more than the first one does.
	return Origin{Batches: fileNumbers(names, batchSuffix)}, err
}
