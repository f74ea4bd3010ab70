package store

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// ErrWouldChange says that a batch cannot lose its driver without some other change to it.
var ErrWouldChange = errors.New("cannot be written again as it is")

// RemoveDriver writes a stored batch again with no driver, if it has one that matches.
// It first checks that the new file reads as the old one does in all else.
func (s *Store) RemoveDriver(id string, seq int, matches func(driver string) bool) error {
	file, err := s.ReadBatchFile(id, seq)
	if err != nil {
		return err
	}
	batch, err := file.Decode()
	if err != nil || !matches(batch.Session.Driver) {
		return err
	}
	flags := file.body[0]
	message, err := messageIn(file.body).WithoutDriver()
	if err != nil {
		return fmt.Errorf("%s %w: %w", file.rel, ErrWouldChange, err)
	}
	body := append([]byte{flags | flagZstd}, file.body[1:headSize]...)
	body = append(body, message.Compressed().Body...)

	batch.Session.Driver = ""
	rewritten, err := decodeBatch(file.rel, body, wire.Message.Decode)
	if err != nil || !sameBatch(batch, rewritten) {
		return fmt.Errorf("%s %w", file.rel, ErrWouldChange)
	}
	return s.blobs.SaveAndWait(file.rel, batchFormat.Wrap(body), blob.Replace)
}

// sameBatch compares encodings, in which NaN equals itself.
func sameBatch(a, b *tacho.Batch) bool {
	first, firstErr := wire.Encode(a)
	second, secondErr := wire.Encode(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first.Body, second.Body)
}
