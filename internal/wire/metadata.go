package wire

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tacho-telemetry/tacho"
)

// maxEncodedMetadata is the most bytes of metadata that are parsed at all. The
// real limit is on the canonical form, which may be six times shorter: an escape
// in JSON takes up to six bytes for one, and a small number takes up to six times
// the room in Protocol Buffers that it does in JSON.
const maxEncodedMetadata = 6 * tacho.MaxMetadata

var errMetadataSize = errors.New("is over the limit of 64 KiB")

// Metadata returns JSON text as it is after a trip in a batch.
func Metadata(text []byte) (json.RawMessage, error) {
	if len(text) > maxEncodedMetadata {
		return nil, errMetadataSize
	}
	var parsed any
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	return canonicalMetadata(parsed)
}

// canonicalMetadata writes metadata in the one form that both decoders give:
// compact, with sorted keys. Null is the same as none.
func canonicalMetadata(v any) (json.RawMessage, error) {
	if v == nil {
		return nil, nil
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	text := bytes.TrimSpace(buf.Bytes())
	if len(text) > tacho.MaxMetadata {
		return nil, errMetadataSize
	}
	return text, nil
}
