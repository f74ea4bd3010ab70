// Package wire holds what samplers and ingesters agree on: the codecs of the
// batch that proto/batch.proto describes, the subject names and the notice.
//
// The decoders walk a message field by field instead of filling a generated
// type, so that each limit is enforced before memory is spent on it.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Format is the version of the batch that this program writes and reads.
const Format = 1

// MaxDecoded is the largest that a message may be, in bytes, once it is decompressed.
const MaxDecoded = 32 << 20

var errTooLarge = errors.New("the batch is over the limit of 32 MiB decoded")

// Message is a batch as it travels.
type Message struct {
	Body []byte
	// Protobuf says that the body is Protocol Buffers, and not JSON.
	Protobuf bool
	// Zstd says that the body is compressed.
	Zstd bool
}

// Parse reads how a body is encoded from its NATS headers. With an error, the
// message still has the body and what the other header says.
func Parse(header map[string][]string, body []byte) (Message, error) {
	m := Message{Body: body}
	var err error
	for key, values := range header {
		value := headerValue(values)
		switch strings.ToLower(key) {
		case "content-type":
			m.Protobuf = value == "application/protobuf" || value == "application/x-protobuf"
			if !m.Protobuf && value != "application/json" && value != "" {
				err = fmt.Errorf("the Content-Type %.80q is neither application/protobuf nor application/json", value)
			}
		case "content-encoding":
			m.Zstd = value == "zstd"
			if !m.Zstd && value != "identity" && value != "" {
				err = fmt.Errorf("the Content-Encoding %.80q is not zstd", value)
			}
		}
	}
	return m, err
}

// headerValue returns a header in lower case, without its parameters.
func headerValue(values []string) string {
	value, _, _ := strings.Cut(strings.Join(values, ","), ";")
	return strings.ToLower(strings.TrimSpace(value))
}

// Header returns the NATS headers that describe the body.
func (m Message) Header() map[string][]string {
	h := map[string][]string{}
	if m.Protobuf {
		h["Content-Type"] = []string{"application/protobuf"}
	}
	if m.Zstd {
		h["Content-Encoding"] = []string{"zstd"}
	}
	return h
}

// All goroutines share one zstd encoder and one decoder, each made when it is first needed.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true)))
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxDecoded)))
	})
)

// must is for constructors that fail only on wrong options.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Compressed returns the same message in its smallest form: in zstd, and for
// Protocol Buffers with its times and values packed. Fields that this release
// does not know stay as they are.
func (m Message) Compressed() Message {
	s := takeScratch()
	defer s.release()
	if packed, ok := m.packedBody(s); ok {
		m.Body = packed
		m.Zstd = false
	}
	if !m.Zstd {
		m.Body = s.compress(m.Body)
		m.Zstd = true
	}
	return m
}

// compress returns a body in zstd, in memory of its own.
func (s *scratch) compress(body []byte) []byte {
	s.zstd = zstdEncoder().EncodeAll(body, s.zstd[:0])
	return bytes.Clone(s.zstd)
}

// decompressedBody returns the body out of zstd, which may be in s. It is at most
// MaxDecoded bytes long.
func (m Message) decompressedBody(s *scratch) ([]byte, error) {
	if !m.Zstd {
		if len(m.Body) > MaxDecoded {
			return nil, errTooLarge
		}
		return m.Body, nil
	}
	body, err := zstdDecoder().DecodeAll(m.Body, s.body[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("the body is not zstd: %w", err)
	}
	s.body = body
	return body, nil
}
