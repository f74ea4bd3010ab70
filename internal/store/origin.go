package store

import (
	"errors"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// This file is a fork's own copy of the drive that it continues.

const originFormat = "tacho.origin/1"

// Origin is written once the copy is whole, and before the fork's first batch.
type Origin struct {
	Format string `json:"format"`
	// Sessions are those that the samples came from, the nearest first.
	Sessions []string `json:"sessions"`
	// Batches are the numbers of the copies. One that is left out is a gap.
	Batches []int `json:"batches"`
}

func originPath(id string) string { return sessionPath(id, "origin.json") }

func copyPath(id string, seq int) string {
	return sessionPath(id, "origin", fmt.Sprintf("%08d.batch", seq))
}

// ErrCopyTooLarge is for a JSON batch whose copy, with 8 bytes a value, could not be read.
var ErrCopyTooLarge = errors.New("one of its batches is over 32 MiB as Protocol Buffers")

// SaveCopy stores one batch of the copy, and waits.
func (s *Store) SaveCopy(b *tacho.Batch) error {
	m, err := wire.Encode(b)
	if err != nil {
		return err
	} else if len(m.Body) > wire.MaxDecoded {
		return ErrCopyTooLarge
	}
	return s.saveNow(copyPath(b.Session.ID, b.Seq), encodeBatch(b, m), Replace)
}

// ReadCopy returns one batch of the copy.
func (s *Store) ReadCopy(id string, seq int) (*tacho.Batch, error) {
	return s.readBatch(copyPath(id, seq), id, seq)
}

// SaveOrigin completes the copy.
func (s *Store) SaveOrigin(id string, o Origin) error {
	o.Format = originFormat
	return s.saveJSON(originPath(id), o, Replace)
}

// ReadOrigin returns what SaveOrigin wrote. If that is lost, it returns the
// error with the batches that there are.
func (s *Store) ReadOrigin(id string) (o Origin, err error) {
	if err = s.readJSON(originPath(id), originFormat, &o); Lost(err) {
		names, listErr := s.list(sessionPath(id, "origin"))
		if o = (Origin{Batches: numbers(names, ".batch")}); errors.Is(listErr, ErrUnreachable) {
			err = listErr // any other says no more than the first
		}
	}
	return o, err
}
