package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"

	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/replay"
)

var indexFormat = binaryFormat{"TIDX", 1}

func indexPath(id string, v journal.Video) string { return VideoPath(id, v) + ".index" }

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
