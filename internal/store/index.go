package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/replay"
)

// The body of a video's index is JSON in gzip.
var indexFormat = blob.BinaryFormat{Magic: "TIDX", Version: 1}

// SaveIndex keeps a video's index, which is derived from the video.
func (s *Store) SaveIndex(id string, video journal.Video, index *replay.Index) error {
	var body bytes.Buffer
	compressor := gzip.NewWriter(&body)
	if err := json.NewEncoder(compressor).Encode(index); err != nil {
		return fmt.Errorf("encoding a video's index: %w", err)
	}
	if err := compressor.Close(); err != nil {
		return fmt.Errorf("compressing a video's index: %w", err)
	}
	return s.blobs.SaveAndWait(indexPath(id, video), indexFormat.Wrap(body.Bytes()), blob.Replace)
}

// ReadIndex returns what SaveIndex kept.
func (s *Store) ReadIndex(id string, video journal.Video) (*replay.Index, error) {
	rel := indexPath(id, video)
	data, err := s.blobs.Read(rel)
	if err != nil {
		return nil, err
	}
	body, err := indexFormat.Unwrap(rel, data)
	if err != nil {
		return nil, err
	}
	decompressor, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, blob.Damaged(rel, "it is malformed")
	}
	var index *replay.Index
	err = json.NewDecoder(decompressor).Decode(&index)
	if err != nil || index == nil {
		return nil, blob.Damaged(rel, "it is malformed")
	}
	return index, nil
}
